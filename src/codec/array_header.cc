#include "codec/array_header.h"

#include <algorithm>

#include "base/crc.h"
#include "base/text.h"
#include "headrace/error.h"

namespace headrace {

ArrayHeader ArrayHeader::For(uint64_t values, size_t value_size, size_t chunk_values) {
  ArrayHeader header{values, 0, static_cast<uint16_t>(chunk_values)};
  const uint64_t most = values * value_size + header.chunks() * kMaxChunkOverhead;
  header.entry_size = static_cast<uint8_t>(CeilDiv(BitWidth(most | 1), 8));
  return header;
}

ArrayHeader ArrayHeader::Read(ByteCursor& in, bool may_be_aligned) {
  constexpr uint64_t kTooLarge = uint64_t{1} << 56;
  ByteCursor fields(in.Take(kSize, "an array's header"));
  ArrayHeader header;
  header.values = fields.Read<uint64_t>("");
  header.chunks_size = fields.Read<uint64_t>("");
  header.chunk_values = fields.Read<uint16_t>("");
  header.entry_size = fields.Read<uint8_t>("");
  const auto dictionaries = fields.Read<uint8_t>("");
  header.has_dictionary = dictionaries > 0;
  header.is_dictionary_zstd = dictionaries == 2;
  if (header.chunk_values == 0 || (header.is_aligned() && !may_be_aligned) ||
      header.entry_size > 8 || dictionaries > (may_be_aligned && !header.is_aligned() ? 2 : 1) ||
      std::max(header.values, header.chunks_size) >= kTooLarge ||
      header.chunks() > header.chunks_size / (kChecksumSize + 1)) {
    throw DataError(fmt::format("the header of an array of {} in {} makes no sense",
                                Counted(header.values, "value"),
                                Counted(header.chunks_size, "byte")));
  }
  return header;
}

void ArrayHeader::AppendTo(Buffer& out) const {
  out.AppendValue(values);
  out.AppendValue(chunks_size);
  out.AppendValue(chunk_values);
  out.AppendValue(entry_size);
  out.AppendValue<uint8_t>(is_dictionary_zstd ? 2 : has_dictionary ? 1 : 0);
}

}  // namespace headrace
