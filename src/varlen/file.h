#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "headrace/varlen_array.h"
#include "io/mapped_file.h"
#include "varlen/segment.h"

namespace headrace {

// The file of a VarLenArray, whose layout is in docs/reference/varlen-array.md. This class commits
// rows, and lets a row survive a process being killed while overwriting it. Read() may run
// concurrently with any other method.
class VarLenFile {
 public:
  static constexpr uint64_t kHeaderSize = 4096;
  static constexpr uint64_t kMostRows = LowBits(40);

  struct Content {
    uint64_t rows = 0;
    std::vector<VarLenSegment> segments;
  };

  // Creates a new file, and removes it again if that fails.
  VarLenFile(const std::filesystem::path& path, DType dtype);
  VarLenFile(const std::filesystem::path& path, bool writable);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] bool IsWriter() const { return file_.IsWriter(); }

  // Maps the committed segments. A writer also repairs what a killed writer left unfinished.
  Content Load();
  // Reserves and maps the space of `segment`, and writes its header. `number` is the segment's
  // place in the file.
  void Add(VarLenSegment& segment, uint64_t number);
  void Commit(uint64_t segments, uint64_t rows);

  // Returns the row whose values lie at the offsets `range`, after verifying its checksum.
  [[nodiscard]] VarLenRow Read(const VarLenSegment& segment, uint64_t row, Range range) const;
  // Overwrites the row that starts at `offset`. `spare` is a copy of the new values, which the
  // caller has already stored at `spare_position` in the file.
  void Replace(const VarLenSegment& segment, uint64_t row, uint64_t offset, ByteSpan spare,
               uint64_t spare_position);

 private:
  struct Words;

  [[nodiscard]] Words& words() const;
  [[nodiscard]] VarLenSegment ReadSegmentHeader(uint64_t position, uint64_t number) const;
  void Recover(const Content& content);

  MappedFile file_;
  DType dtype_ = DType::kNull;
  Mapping header_;
};

// Returns the segment that holds `row`, or that would receive it if it is the next row.
const VarLenSegment& SegmentOf(const std::vector<VarLenSegment>& segments, uint64_t row);

}  // namespace headrace
