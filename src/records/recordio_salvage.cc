// Telling RecordIO's records from damage. With no checksum, a record can only be judged by what
// follows it, and by the rule that no payload holds an aligned magic word.
#include <algorithm>

#include "records/recordio.h"
#include "records/recordio_part.h"
#include "records/salvage.h"

namespace headrace::recordio {
namespace {

bool StartsRecord(Lookahead& in, uint64_t at) {
  const ByteSpan bytes = in.From(at, kHeaderSize);
  return bytes.size() >= kHeaderSize && Part(bytes.data()).starts_record();
}

bool IsBoundary(Lookahead& in, uint64_t at) {
  return StartsRecord(in, at) || (in.Has(at) && !in.Has(at + 1));
}

// Returns whether `bytes` are a chain of parts that ends exactly at their end.
bool IsWholeParts(ByteSpan bytes) {
  uint64_t at = 0;
  while (at + kHeaderSize <= bytes.size() && StartsWithMagic(bytes.subspan(at)))
    at += Part(&bytes[at]).size();
  return at == bytes.size();
}

// Whether the damage at `end` seems to begin only there, and not in the record before it.
bool DamageBeginsAt(Lookahead& in, uint64_t end) {
  constexpr size_t kSector = 512;
  const ByteSpan around = in.From(end - 4, 4 + kSector);
  const ByteSpan next = around.subspan(4, std::min(around.size() - 4, kSector));
  if (std::ranges::all_of(next, [](std::byte byte) { return byte == std::byte{0}; }))
    return Load<uint32_t>(around.data()) != 0;

  const ByteSpan magic = std::as_bytes(std::span(&kMagic, 1));
  size_t wrong_bytes = 0;
  for (size_t i = 0; i < std::min(next.size(), magic.size()); ++i) {
    wrong_bytes += next[i] != magic[i] ? 1 : 0;
    // A file was cut within this word, and another follows.
    if (wrong_bytes == 0 && StartsWithMagic(next.subspan(i + 1))) return true;
  }
  if (next.size() < kHeaderSize) return wrong_bytes == 0;

  const Part part(next.data());
  // A valid part that continues a record may be the rest of one whose first flag was damaged.
  if (wrong_bytes == 0 && part.flag == kMiddle) return IsBoundary(in, end + part.size());
  if (wrong_bytes == 0 && part.flag == kLast) return !IsBoundary(in, end + part.size());
  return wrong_bytes <= 1;
}

}  // namespace

uint64_t MeasureIntact(Lookahead& in) {
  const uint64_t size = MeasureWhole(kFraming, in);
  const bool ends_well = IsBoundary(in, size);
  const ByteSpan content = in.From(0, size).subspan(kHeaderSize, size - kHeaderSize);
  // Some writers leave the magic word in payloads, so a magic word alone does not prove damage.
  if (const ByteSpan inner = content.subspan(FindStart(content));
      !inner.empty() && (!ends_well || IsWholeParts(inner))) {
    throw DataError("the record's length takes in the next record; the file is damaged");
  }
  if (!ends_well && !DamageBeginsAt(in, size))
    throw DataError("no record starts where this one ends; the file is damaged");
  return size;
}

// The search goes byte by byte: bytes may be missing, so the next record need not be aligned.
void PassDamage(Lookahead& in) {
  do {
    in.Advance(1);
  } while (in.Has(1) && !StartsRecord(in, 0));
}

}  // namespace headrace::recordio
