// Rows of any length, end to end, in RAM or in a mapped file. See docs/reference/varlen-array.md.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

struct VarLenOptions {
  std::filesystem::path path{};  // of a new file; the rows are in RAM if it is empty
  // How much room to reserve at the start. The array may grow past both numbers.
  uint64_t rows = 0;
  uint64_t capacity_bytes = 0;  // for the values of all rows
};

// A view of one row. It keeps its memory alive, whatever becomes of the array.
struct VarLenRow {
  // `T` is the C++ type of the array's dtype.
  template <class T>
  [[nodiscard]] std::span<const T> As() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  ByteSpan bytes;
  std::shared_ptr<const void> owner;
};

// Every method may run on many threads at once. A file has one writer and any number of readers; a
// forked child of the writer may not write. An Append() or Set() that throws has changed no row.
class VarLenArray {
 public:
  // Creates an empty array. `dtype` is numeric or kBytes. Throws IoError if the path exists or the
  // room cannot be reserved.
  explicit VarLenArray(DType dtype, const VarLenOptions& options = {});
  // Opens a file, with the rows up to its last Flush(). Throws DataError if it is damaged or of
  // another kind, and IoError with EBUSY if `writable` is set and the file already has a writer.
  static VarLenArray Open(const std::filesystem::path& path, bool writable = false);

  VarLenArray(VarLenArray&&) noexcept;
  VarLenArray& operator=(VarLenArray&&) noexcept;
  // Closes the array and ignores any failure. Call Close() first to learn of one.
  ~VarLenArray();

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] bool closed() const;

  // Returns a view of the row. Throws IndexError, or DataError if the row in a file is damaged.
  [[nodiscard]] VarLenRow operator[](uint64_t row) const;
  // Returns how many values precede the row. `row` may be size().
  [[nodiscard]] uint64_t Offset(uint64_t row) const;

  // Copies values of the array's dtype, and returns the new row's number. Throws IoError if the
  // disk is full.
  uint64_t Append(ByteSpan values);
  // Appends if `row` is size(). Otherwise overwrites that row, which must be of the same length.
  void Set(uint64_t row, ByteSpan values);

  // Syncs the rows so far to the disk, and then makes them visible to Open().
  void Flush();
  // Flushes, and frees the memory that no view holds. Reading or writing is then a UsageError.
  void Close();

 private:
  class State;
  explicit VarLenArray(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace headrace
