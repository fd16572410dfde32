// dmlc's RecordIO framing: parts of a magic word, a length and padded data. See
// docs/formats/recordio.md.
#pragma once

#include <optional>

#include "io/source.h"
#include "records/framing.h"

namespace headrace::recordio {

// kFraming's measure_intact and pass_damage, which recordio_salvage.cc defines.
uint64_t MeasureIntact(Lookahead& in);
void PassDamage(Lookahead& in);

extern const Framing kFraming;

bool StartsWithMagic(ByteSpan bytes);

// Returns where part `index` of `count` begins by dmlc's rule for splitting `size` bytes. The
// caller then moves forward to the next record.
uint64_t NominalStart(uint64_t size, uint64_t index, uint64_t count);

// Returns the offset of the first record that starts at or after `offset`, or the file's size.
uint64_t FindRecord(const Source& file, uint64_t offset);

// Reads about `size` bytes of whole records from the front of `range` into `bytes`. `range` is not
// empty, and ends where a record does. Headers may go unchecked here, so the caller must check
// them.
ByteSpan ReadRecords(const Source& file, Range range, uint64_t size, Buffer& bytes);

// Returns the payload of the record at `offset`, and moves `offset` past the record. Returns
// nothing at the end of the file.
std::optional<ByteSpan> ReadRecordAt(const Source& file, uint64_t& offset, Buffer& scratch);

}  // namespace headrace::recordio
