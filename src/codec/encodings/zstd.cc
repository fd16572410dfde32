// A Zstandard frame, for text. It is slow to decode, and only decodes whole.
#include "codec/encodings/zstd.h"

#include <zstd.h>

#include <algorithm>
#include <new>

#include "base/text.h"
#include "codec/decoder.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr int kLevel = 3;

template <class Context>
Context* ContextIn(std::shared_ptr<void>& slot, Context* (*create)(), size_t (*free)(Context*)) {
  if (!slot) slot = std::shared_ptr<Context>(create(), free);
  if (!slot) throw std::bad_alloc();
  return static_cast<Context*>(slot.get());
}

Plan PlanZstd(ListStatistics& stats, EncodingSet /*allowed*/, uint64_t /*to_beat*/,
              Planner& planner) {
  const ByteSpan values = stats.list.bytes;
  const std::span<std::byte> room =
      planner.scratch.Take<std::byte>(ZSTD_compressBound(values.size()));
  ZSTD_CCtx* context = ContextIn(planner.scratch.zstd_compressor, ZSTD_createCCtx, ZSTD_freeCCtx);
  size_t size = 0;
  if (planner.zstd_dictionary == nullptr) {
    size =
        ZSTD_compressCCtx(context, room.data(), room.size(), values.data(), values.size(), kLevel);
  } else {
    ZSTD_CCtx_setParameter(context, ZSTD_c_dictIDFlag, 0);
    ZSTD_CCtx_refCDict(context, planner.zstd_dictionary->compressing.get());
    size = ZSTD_compress2(context, room.data(), room.size(), values.data(), values.size());
  }
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // with that much room, nothing else fails
  return LeafPlan(EncodingId::kZstd, 8 * (VarintSize(size) + size),
                  [frame = room.first(size)](Buffer& out) { AppendSized(frame, out); });
}

void DecodeZstd(ListDecoder& decoder, const ListSlice& part) {
  const ByteSpan frame = decoder.in.Sized("a zstd frame");
  const size_t size = part.count * part.value_size;
  const bool in_place = part.wanted.size() == part.count;
  std::byte* whole = in_place ? part.out : decoder.scratch.Take<std::byte>(size).data();
  const size_t found = ZSTD_decompress_usingDDict(
      ContextIn(decoder.scratch.zstd_decompressor, ZSTD_createDCtx, ZSTD_freeDCtx), whole, size,
      frame.data(), frame.size(),
      decoder.zstd_dictionary != nullptr ? decoder.zstd_dictionary->decompressing.get() : nullptr);
  if (ZSTD_isError(found) != 0) {
    throw DataError(fmt::format("a zstd frame does not decode: {}", ZSTD_getErrorName(found)));
  }
  if (found != size) {
    throw DataError(
        fmt::format("a zstd frame holds {}, expected {}", Counted(found, "byte"), size));
  }
  if (in_place) return;
  std::memcpy(part.out, whole + part.wanted.begin * part.value_size,
              part.wanted.size() * part.value_size);
}

}  // namespace

// Pieces from all over the samples do nearly as well as a search for the best ones, in a small
// part of its time.
Buffer TrainZstdDictionary(std::span<const ByteSpan> samples, size_t size) {
  constexpr size_t kFewestSamples = 8;
  constexpr size_t kSmallest = 512;
  size = std::min<size_t>(size, 64 << 10);
  if (samples.size() < kFewestSamples || size < kSmallest) return {};
  // zstd takes the bytes as plain content unless they start with its magic number, which the
  // leading zero rules out.
  Buffer content;
  AppendVarint(0, content);
  for (const ByteSpan sample : samples)
    content.Append(sample.first(std::min(sample.size(), size / samples.size())));
  return content;
}

ZstdDictionary ZstdDictionary::ForCompressing(ByteSpan bytes) {
  ZSTD_CDict* prepared = ZSTD_createCDict(bytes.data(), bytes.size(), kLevel);
  if (prepared == nullptr) throw std::bad_alloc();
  return {.compressing = {prepared, ZSTD_freeCDict}};
}

ZstdDictionary ZstdDictionary::ForDecompressing(ByteSpan bytes) {
  ZSTD_DDict* prepared = ZSTD_createDDict(bytes.data(), bytes.size());
  if (prepared == nullptr) throw DataError("a zstd dictionary does not load");
  return {.decompressing = {prepared, ZSTD_freeDDict}};
}

const Encoding kZstdEncoding{EncodingId::kZstd, "zstd", 3, PlanZstd, DecodeZstd};

}  // namespace headrace
