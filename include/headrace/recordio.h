// Reading dmlc RecordIO in parallel, cut exactly as dmlc cuts it. RecordWriter writes it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "headrace/buffer.h"

namespace headrace {

// Reads one part of a block of memory that holds whole records. With `step` the block's size
// divided by `num_parts` and rounded up to a multiple of 4, a record belongs to part `offset /
// step`. Use one reader on each thread; the block is never changed, and must outlive them.
class RecordIOChunkReader {
 public:
  // Throws UsageError for a part out of range, and DataError unless the size is a multiple of 4.
  explicit RecordIOChunkReader(ByteSpan chunk, unsigned part_index = 0, unsigned num_parts = 1);

  // Returns false after the last record. `record` points into the chunk, except that one stored in
  // several parts is joined in the reader and lasts until the next call. Throws DataError.
  bool NextRecord(ByteSpan* record);

 private:
  ByteSpan chunk_;
  size_t position_;
  size_t end_;
  Buffer joined_;
};

// Reads one part of several files laid end to end, as dmlc's InputSplit does. Records are assigned
// to parts by RecordIOChunkReader's rule. For one thread.
class RecordIOSplit {
 public:
  // Throws UsageError for a part out of range, DataError unless each file's size is a multiple of
  // 4, and IoError.
  RecordIOSplit(const std::vector<std::filesystem::path>& files, unsigned part_index,
                unsigned num_parts);
  RecordIOSplit(RecordIOSplit&&) noexcept;
  RecordIOSplit& operator=(RecordIOSplit&&) noexcept;
  ~RecordIOSplit();

  // Sets `chunk` to the next few whole records, for a RecordIOChunkReader. They are valid until the
  // next call. Returns false at the end. Throws IoError or DataError.
  bool NextChunk(ByteSpan* chunk);

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace headrace
