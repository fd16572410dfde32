#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "headrace/varlen_array.h"
#include "io/mapped_file.h"
#include "varlen/segment.h"

namespace headrace {

// The file of a VarLenArray, as docs/varlen-array.md lays it out: what is committed, and how a row
// survives a kill while it is overwritten. Read() may run beside any other method.
class VarLenFile {
 public:
  static constexpr uint64_t kHeaderSize = 4096;
  static constexpr uint64_t kMostRows = LowBits(40);

  struct Content {
    uint64_t rows = 0;
    std::vector<VarLenSegment> segments;
  };

  // A new file. It is removed if this fails.
  VarLenFile(const std::filesystem::path& path, DType dtype);
  VarLenFile(const std::filesystem::path& path, bool writable);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] bool IsWriter() const { return file_.IsWriter(); }

  // Maps what was committed. A writer also clears up after a killed one.
  Content Load();
  // Gives memory and a header to `segment`, which is the file's segment `number`.
  void Add(VarLenSegment& segment, uint64_t number);
  void Commit(uint64_t segments, uint64_t rows);

  // Checks the row, whose offsets are `range`.
  [[nodiscard]] VarLenRow Read(const VarLenSegment& segment, uint64_t row, Range range) const;
  // `spare` is a copy of the new values, at `spare_position` in the file.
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

// The segment that holds the row, or that would get it if it is the next.
const VarLenSegment& SegmentOf(const std::vector<VarLenSegment>& segments, uint64_t row);

}  // namespace headrace
