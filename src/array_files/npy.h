// NumPy's .npy file: a header that is a Python literal, then one array. Its first axis is the rows.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "headrace/batch.h"
#include "io/source.h"

namespace headrace {

// Reads rows from an .npy file. Methods throw DataError.
class NpyFile {
 public:
  static constexpr std::string_view kMagic = "\x93NUMPY";

  // Reads the header, and checks it against the size of `source`, which must outlive this object.
  explicit NpyFile(const Source& source);

  [[nodiscard]] uint64_t rows() const { return rows_; }
  // Returns the bytes that one row takes in the file, which is never 0.
  [[nodiscard]] uint64_t row_size() const { return row_items_ * item_size_; }
  // The schema has one column, or one for each field of a structured array.
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const { return schema_; }
  // Returns a warning about what the column's type loses, such as a time unit, or else "".
  [[nodiscard]] std::string WarningFor(size_t column) const { return parts_[column].warning; }

  // Reads `rows` as a batch. Many threads may call it at once.
  [[nodiscard]] Batch Read(std::span<const uint64_t> rows) const;
  // Returns where a row lies, or an empty range if its values are spread over the file.
  [[nodiscard]] Range BytesOf(uint64_t row) const;
  // Returns where the values start.
  [[nodiscard]] uint64_t start() const { return start_; }
  // Returns whether the file is one plain list of numbers, just as a Column would hold them.
  [[nodiscard]] bool IsPlainList() const;

  // Where a column lies in each item of the array.
  struct Part {
    Field field;
    char kind;  // NumPy's kind code, such as 'f' or 'U'
    bool is_big_endian = false;
    uint64_t offset = 0;
    uint64_t value_size = 0;
    uint64_t count = 1;
    std::string warning{};
  };

 private:
  void AppendItems(Range rows, Buffer& items) const;

  const Source& source_;
  uint64_t start_ = 0;
  uint64_t rows_ = 1;
  std::vector<int64_t> row_shape_;
  uint64_t row_items_ = 1;
  uint64_t item_size_ = 0;
  bool is_fortran_ = false;
  std::vector<Part> parts_;
  std::shared_ptr<const Schema> schema_;
};

}  // namespace headrace
