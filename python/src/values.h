#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "python/src/bindings.h"

namespace headrace::python {

// The flat list of values in a Python object: a number, bytes, a str, an array, or a list or tuple
// of numbers or of text. They may point into the object, and last until the next Read().
class Values {
 public:
  Values() = default;
  Values(const Values&) = delete;
  Values& operator=(const Values&) = delete;
  ~Values() { Release(); }

  // Reads the values of `value`. Throws TypeError for an unsupported type, and DataError for an
  // integer that cannot be kept exactly. Python's own floats, whose 64-bit width is not a
  // deliberate choice, are rounded to `float_dtype` if it is given. Integers among floats must fit
  // `float_dtype`, or by default float32.
  void Read(nb::handle value, std::optional<DType> float_dtype = {});
  // Releases the object that was last read.
  void Release();

  // Returns kBytes for text, and kNull for an empty list, which has no type.
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] ByteSpan numbers() const { return numbers_; }
  [[nodiscard]] std::span<const std::string_view> strings() const { return strings_; }

 private:
  bool TryAddItem(nb::handle item);
  void ReadItems(nb::handle sequence);
  bool TryReadArray(nb::handle array);
  void Settle();
  void AddAmongFloats(int64_t integer);

  std::optional<DType> float_dtype_;
  DType dtype_ = DType::kNull;
  ByteSpan numbers_;
  std::vector<int64_t> integers_;
  std::vector<double> floats_;
  std::vector<std::string_view> strings_;
  std::vector<nb::object> kept_;
  Py_buffer view_{};
};

}  // namespace headrace::python
