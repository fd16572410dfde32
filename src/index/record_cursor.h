#pragma once

#include "index/record_index.h"
#include "io/read_plan.h"
#include "io/scattered_read.h"

namespace headrace {

// Reads records by their numbers across the files of a set, on one thread. Methods throw DataError.
class RecordCursor {
 public:
  // `records` must outlive the cursor.
  explicit RecordCursor(const RecordSet& records);

  // Looks up `rows`, which must outlive the calls of Next() that read them.
  void Seek(std::span<const uint64_t> rows);

  // What the index holds for each of the rows sought.
  [[nodiscard]] std::span<const uint32_t> sizes() const {
    return entries_.columns[FileIndex::kSize]->Values<uint32_t>();
  }

  [[nodiscard]] std::span<const uint64_t> offsets() const {
    return entries_.columns[FileIndex::kOffset]->Values<uint64_t>();
  }
  [[nodiscard]] std::span<const uint32_t> checks() const {
    return entries_.columns[FileIndex::kCheck]->Values<uint32_t>();
  }

  // Reads the next few of the rows sought, checked and unwrapped. Returns null after the last.
  const RecordBlock* Next();

  // Locate(), BytesOf() and SeekPointOf() each end the reading of the rows last sought.
  Location Locate(uint64_t row);
  // Returns where the record lies within its file.
  Range BytesOf(uint64_t row);
  // Returns the last seek point that is not past the record's start.
  SeekPoint SeekPointOf(uint64_t row);

 private:
  // Records that follow one another in a file, and so take one read.
  struct Run {
    uint64_t row;
    size_t file;
    uint64_t offset;
    Range in_block;
  };

  void ReadEntries(bool of_seeks, std::span<const uint64_t> rows, Batch& batch);
  void FetchAhead();
  void PlanRuns();
  void ReadRuns();
  void Inflate(const Run& run, std::span<std::byte> out);
  void CheckBlock(size_t first);

  const RecordSet& records_;
  const RecordIndex* index_;
  std::array<std::unique_ptr<PackCursor>, 2> cursors_;  // of the entries, and of the seek points
  Batch entries_;
  std::span<const uint64_t> rows_;
  size_t next_ = 0;
  std::vector<Run> runs_;
  std::vector<FilePiece> pieces_;  // those runs that are not compressed
  SeekingReader compressed_;
  RecordBlock block_;
  bool is_remote_;    // whether any file is in an object store
  ReadPlan fetched_;  // the bytes of `rows_`, asked for ahead
};

}  // namespace headrace
