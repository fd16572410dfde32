// Telling TFRecords from damage, and from records that are only part of another's payload.
#include <array>

#include "records/salvage.h"
#include "records/tfrecord.h"

namespace headrace::tfrecord {
namespace {

constexpr uint64_t kFrameSize = kHeaderSize + kFooterSize;

// Returns the record size that the header at `at` claims, or 0 if there is no valid header.
uint64_t ClaimedSize(Lookahead& in, uint64_t at) {
  const ByteSpan bytes = in.From(at, kHeaderSize);
  if (bytes.size() < kHeaderSize) return 0;
  const auto length = Load<uint64_t>(bytes.data());
  return length <= kMaxPayload && StartsWithHeader(bytes) ? length + kFrameSize : 0;
}

// Returns whether the payload's CRC holds for a record of `size` bytes at `at`. The header is
// ignored.
bool HasGoodPayload(Lookahead& in, uint64_t at, uint64_t size) {
  const ByteSpan bytes = in.From(at, size);
  return size > 0 && bytes.size() >= size &&
         MaskedCrc(bytes.subspan(kHeaderSize, size - kFrameSize)) ==
             Load<uint32_t>(bytes.data() + size - kFooterSize);
}

// Returns where the file goes on after the record at the front, whose header is good and whose
// payload is not. That is `size`, unless bytes are missing from the record. Records inside it count
// as part of its payload unless they lead, one after another, out of that payload.
uint64_t FindEnd(Lookahead& in, uint64_t size, bool is_surely_a_record) {
  const uint64_t payload_end = size - kFooterSize;
  for (uint64_t start = 1; start < size && in.Has(start + kFrameSize);) {
    Range last{start, start};
    do {
      const uint64_t next = ClaimedSize(in, last.end);
      if (!HasGoodPayload(in, last.end, next)) break;
      last = {last.end, last.end + next};
    } while (last.end <= payload_end);
    if (last.size() > 0 && last.end > payload_end) {
      const bool payload_is_a_file = is_surely_a_record && start == kHeaderSize;
      return payload_is_a_file ? last.begin : start;
    }
    start = last.end + 1;
  }
  return size;
}

// Returns the size of the record at the front, if its only damage is to one byte of its length or
// to the length's CRC. Otherwise returns 0.
uint64_t SizeDespiteHeader(Lookahead& in) {
  if (!in.Has(kFrameSize)) return 0;
  auto header = Load<std::array<std::byte, kHeaderSize>>(in.From(0, kHeaderSize).data());
  auto length = Load<uint64_t>(header.data());
  for (std::byte& byte : std::span(header).first(sizeof(length))) {
    const std::byte stored = byte;
    for (unsigned value = 0; value < 256; ++value) {
      byte = static_cast<std::byte>(value);
      if (StartsWithHeader(header)) length = Load<uint64_t>(header.data());
    }
    byte = stored;
  }
  return length <= kMaxPayload && HasGoodPayload(in, 0, length + kFrameSize) ? length + kFrameSize
                                                                             : 0;
}

}  // namespace

uint64_t MeasureIntact(Lookahead& in) {
  const uint64_t size = MeasureWhole(kFraming, in);
  CheckPayload(in.From(0, size).first(size));
  return size;
}

void PassDamage(Lookahead& in) {
  if (const uint64_t size = ClaimedSize(in, 0)) return in.Advance(FindEnd(in, size, true));
  if (const uint64_t size = SizeDespiteHeader(in)) return in.Advance(size);
  for (in.Advance(1); in.Has(1); in.Advance(1)) {
    const uint64_t size = ClaimedSize(in, 0);
    if (size == 0) continue;
    if (HasGoodPayload(in, 0, size)) return;
    // A payload of eight bytes and its CRC look just like a header, so this header is trusted only
    // if a second one follows its record.
    if (ClaimedSize(in, size) > 0) return in.Advance(FindEnd(in, size, false));
  }
}

}  // namespace headrace::tfrecord
