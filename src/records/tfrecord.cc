#include "records/tfrecord.h"

#include <algorithm>
#include <array>
#include <bit>

#include "base/crc.h"
#include "base/text.h"
#include "headrace/error.h"

namespace headrace::tfrecord {
namespace {

constexpr size_t kLengthSize = 8;

uint64_t Measure(ByteSpan bytes, Place /*place*/ = {}) {
  if (bytes.size() < kHeaderSize) return kHeaderSize;
  CheckCrc(MaskedCrc(bytes.first(kLengthSize)), Load<uint32_t>(bytes.data() + kLengthSize),
           "length");
  const auto length = Load<uint64_t>(bytes.data());
  if (length > kMaxPayload) {
    throw DataError(fmt::format("the record claims {} bytes, over the limit of 2 GiB", length));
  }
  return kHeaderSize + length + kFooterSize;
}

Payload Unwrap(std::span<std::byte> record) {
  if (const uint64_t size = Measure(record); size != record.size()) {
    throw DataError(fmt::format("the record takes {} bytes, expected {}", size, record.size()));
  }
  return CheckPayload(record);
}

uint64_t Write(ByteSpan payload, Sink& sink) {
  if (payload.size() > kMaxPayload) {
    throw DataError(fmt::format("a record of {} bytes is over the limit of 2 GiB", payload.size()));
  }
  std::array<std::byte, kHeaderSize> header{};
  std::array<std::byte, kFooterSize> footer{};
  StoreHeader(payload, header.data());
  StoreFooter(payload, footer.data());
  for (const ByteSpan piece : {ByteSpan(header), payload, ByteSpan(footer)}) sink.Write(piece);
  return kHeaderSize + payload.size() + kFooterSize;
}

}  // namespace

uint32_t MaskedCrc(ByteSpan bytes) { return std::rotr(Crc32c(bytes), 15) + 0xa282ead8; }

Payload CheckPayload(ByteSpan record) {
  const ByteSpan payload = record.subspan(kHeaderSize, record.size() - kHeaderSize - kFooterSize);
  const auto stored = Load<uint32_t>(record.last(kFooterSize).data());
  CheckCrc(MaskedCrc(payload), stored, "payload");
  return {payload, stored};
}

void StoreHeader(ByteSpan payload, std::byte* header) {
  Store<uint64_t>(payload.size(), header);
  Store(MaskedCrc({header, kLengthSize}), header + kLengthSize);
}

void StoreFooter(ByteSpan payload, std::byte* footer) { Store(MaskedCrc(payload), footer); }

bool StartsWithHeader(ByteSpan bytes) {
  return bytes.size() >= kHeaderSize &&
         MaskedCrc(bytes.first(kLengthSize)) == Load<uint32_t>(bytes.data() + kLengthSize);
}

uint64_t GuessRecord(const Source& file, uint64_t offset) {
  constexpr uint64_t kStep = 32 << 10;
  Buffer scratch;
  for (const uint64_t end = std::min(file.size(), offset + (1 << 20)); offset < end;
       offset += kStep) {
    const ByteSpan bytes =
        file.View(offset, std::min(kStep + kHeaderSize, file.size() - offset), scratch);
    // A length's upper four bytes are zeros, so one nonzero byte rules out four starting places.
    for (size_t at = 0; at + kHeaderSize <= bytes.size(); at += 4) {
      if (bytes[at + kLengthSize - 1] != std::byte{0}) continue;
      for (size_t start = at; start < at + 4; ++start) {
        if (StartsWithHeader(bytes.subspan(start))) return offset + start;
      }
    }
  }
  return file.size();
}

const Framing kFraming = {.name = "tfrecord",
                          .alignment = 1,
                          .has_checksums = true,
                          .compressions = Compressions::kAny,
                          .contents = Contents::kExamples,
                          .text_index = TextIndex::kDali,
                          .measure = Measure,
                          .unwrap = Unwrap,
                          .write = Write,
                          .guess_start = GuessRecord,
                          .measure_intact = MeasureIntact,
                          .pass_damage = PassDamage};

}  // namespace headrace::tfrecord
