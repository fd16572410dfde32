// Rows of any length, end to end, in RAM or in a mapped file. See docs/varlen-array.md.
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
  // Room to set aside at once. Neither is a limit.
  uint64_t rows = 0;
  uint64_t capacity_bytes = 0;  // of the values of all rows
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

// Every method may run on many threads at once. A file has one writer, which a forked child is not,
// and any number of readers. An Append() or Set() that throws has changed no row.
class VarLenArray {
 public:
  // `dtype` is numeric or kBytes. Throws IoError if the path exists or the room cannot be had.
  explicit VarLenArray(DType dtype, const VarLenOptions& options = {});
  // The rows up to the file's last Flush(). Throws DataError if it is damaged or of another kind,
  // and IoError with EBUSY if `writable` is asked of a file that has a writer.
  static VarLenArray Open(const std::filesystem::path& path, bool writable = false);

  VarLenArray(VarLenArray&&) noexcept;
  VarLenArray& operator=(VarLenArray&&) noexcept;
  // Closes the array, but cannot say if that failed.
  ~VarLenArray();

  [[nodiscard]] DType dtype() const;
  [[nodiscard]] uint64_t size() const;
  [[nodiscard]] bool closed() const;

  // Throws IndexError, or DataError if the row in a file is damaged.
  [[nodiscard]] VarLenRow operator[](uint64_t row) const;
  // How many values precede the row. `row` may be size().
  [[nodiscard]] uint64_t Offset(uint64_t row) const;

  // Copies values of the array's dtype, and returns the new row's number. Throws IoError if the
  // disk is full.
  uint64_t Append(ByteSpan values);
  // Appends if `row` is size(). Otherwise overwrites that row, which must be of the same length.
  void Set(uint64_t row, ByteSpan values);

  // Waits for the disk, and then lets others open the rows so far.
  void Flush();
  // Flushes, and lets go of the memory that no view holds. Reading or writing is then a UsageError.
  void Close();

 private:
  class State;
  explicit VarLenArray(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace headrace
