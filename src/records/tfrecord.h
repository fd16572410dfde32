// TFRecord framing: a length, its CRC, the payload, its CRC. See docs/formats/tfrecord.md.
#pragma once

#include "io/source.h"
#include "records/framing.h"

namespace headrace::tfrecord {

inline constexpr size_t kHeaderSize = 12;
inline constexpr size_t kFooterSize = 4;
inline constexpr uint64_t kMaxPayload = (uint64_t{1} << 31) - 2;

void StoreHeader(ByteSpan payload, std::byte* header);
void StoreFooter(ByteSpan payload, std::byte* footer);

// Whether `bytes` start with a header whose CRC holds.
bool StartsWithHeader(ByteSpan bytes);

// Returns the offset of the first header with a valid CRC within a megabyte from `offset`, or else
// the file's size. That header may be part of another record's payload.
uint64_t GuessRecord(const Source& file, uint64_t offset);

uint32_t MaskedCrc(ByteSpan bytes);

// Checks the payload's CRC, and returns the payload. `record` is exactly one record, whose header
// has been checked. Throws DataError.
Payload CheckPayload(ByteSpan record);

// kFraming's measure_intact and pass_damage, which tfrecord_salvage.cc defines.
uint64_t MeasureIntact(Lookahead& in);
void PassDamage(Lookahead& in);

extern const Framing kFraming;

}  // namespace headrace::tfrecord
