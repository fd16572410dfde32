#include "codec/decoder.h"

#include "base/text.h"
#include "headrace/error.h"

namespace headrace {

void ListDecoder::DecodeChunk(ByteSpan chunk, const ListSlice& part, const List& dictionary,
                              CodecScratch& scratch, bool is_padded,
                              const ZstdDictionary* zstd_dictionary) {
  scratch.Reset();
  ListDecoder decoder(chunk, dictionary, scratch);
  decoder.zstd_dictionary = zstd_dictionary;
  decoder.Decode(part, ~EncodingSet{0});
  if (!decoder.in.empty() && !is_padded) {
    throw DataError(
        fmt::format("a chunk has {} too many", Counted(decoder.in.rest().size(), "byte")));
  }
}

void ListDecoder::Inner(const ListSlice& part) {
  constexpr unsigned kDeepest = 16;
  if (part.count == 0) return;
  if (++depth_ > kDeepest) throw DataError("a chunk's lists are nested too deeply");
  Decode(part, ~SetOf({EncodingId::kZstd}));
}

size_t ListDecoder::Count(size_t most, std::string_view what) {
  const size_t count = in.Read<uint16_t>(what);
  if (count == 0 || count > most) ThrowOutOfRange(what, count, 1, most);
  return count;
}

void ListDecoder::ThrowOutOfRange(std::string_view what, size_t found, size_t least, size_t most) {
  throw DataError(fmt::format("{} is {}, expected {} to {}", what, found, least, most));
}

void ListDecoder::Decode(const ListSlice& part, EncodingSet allowed) {
  const auto id = in.Read<uint8_t>("a list's encoding");
  if (id >= Encodings().size()) {
    throw DataError(fmt::format("encoding {} is unknown; a newer headrace may read it", id));
  }
  const Encoding& encoding = *Encodings()[id];
  if ((allowed & SetOf({encoding.id})) == 0) {
    throw DataError(fmt::format("a chunk has a {} list where none may be", encoding.name));
  }
  encoding.decode(*this, part);
}

}  // namespace headrace
