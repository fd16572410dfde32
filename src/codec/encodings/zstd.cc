// A Zstandard frame, for text. It is slow to decode, and only decodes whole.
#include <zstd.h>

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
  const size_t size =
      ZSTD_compressCCtx(ContextIn(planner.scratch.zstd_compressor, ZSTD_createCCtx, ZSTD_freeCCtx),
                        room.data(), room.size(), values.data(), values.size(), kLevel);
  if (ZSTD_isError(size) != 0) throw std::bad_alloc();  // with that much room, nothing else fails
  return LeafPlan(EncodingId::kZstd, 8 * (VarintSize(size) + size),
                  [frame = room.first(size)](Buffer& out) { AppendSized(frame, out); });
}

void DecodeZstd(ListDecoder& decoder, const ListSlice& part) {
  const ByteSpan frame = decoder.in.Sized("a zstd frame");
  const size_t size = part.count * part.value_size;
  const bool in_place = part.wanted.size() == part.count;
  std::byte* whole = in_place ? part.out : decoder.scratch.Take<std::byte>(size).data();
  const size_t found = ZSTD_decompressDCtx(
      ContextIn(decoder.scratch.zstd_decompressor, ZSTD_createDCtx, ZSTD_freeDCtx), whole, size,
      frame.data(), frame.size());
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

const Encoding kZstdEncoding{EncodingId::kZstd, "zstd", 3, PlanZstd, DecodeZstd};

}  // namespace headrace
