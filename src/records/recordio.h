// dmlc's RecordIO framing: parts of a magic word, a length and padded data. See docs/recordio.md.
#pragma once

#include <optional>

#include "io/source.h"
#include "records/framing.h"

namespace headrace::recordio {

// Those of kFraming that recordio_salvage.cc defines.
uint64_t MeasureIntact(Lookahead& in);
void PassDamage(Lookahead& in);

extern const Framing kFraming;

bool StartsWithMagic(ByteSpan bytes);

// Where the part `index` of `count` begins, by dmlc's rule, before it moves up to a record.
uint64_t NominalStart(uint64_t size, uint64_t index, uint64_t count);

// The first record that starts at or after `offset`, or the file's size.
uint64_t FindRecord(const Source& file, uint64_t offset);

// About `size` bytes of whole records from the front of `range`, which is not empty and ends where
// a record does. Those that are not walked are left for the caller to check.
ByteSpan ReadRecords(const Source& file, Range range, uint64_t size, Buffer& bytes);

// The payload of the record at `offset`, which moves past it, or nothing at the end of the file.
std::optional<ByteSpan> ReadRecordAt(const Source& file, uint64_t& offset, Buffer& scratch);

}  // namespace headrace::recordio
