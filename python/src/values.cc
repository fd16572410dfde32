#include "python/src/values.h"

#include <array>
#include <bit>

#include "base/text.h"
#include "column/cast.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace::python {
namespace {

[[noreturn]] void ThrowUnsupported(nb::handle value) {
  throw nb::type_error(
      fmt::format("expected a number, bytes, a str, an array or a flat list of those, got {}",
                  nb::inst_name(value).c_str())
          .c_str());
}

// Returns the dtype of a Python buffer, or kNull unless it holds numbers in native byte order.
DType DTypeOf(const Py_buffer& view) {
  std::string_view code = view.format;
  if (code.size() == 2 && std::string_view("@=<").find(code[0]) != std::string_view::npos)
    code.remove_prefix(1);
  const auto is_one_of = [&](std::string_view codes) {
    return code.size() == 1 && codes.find(code[0]) != std::string_view::npos;
  };
  const auto size = static_cast<size_t>(std::countr_zero(static_cast<size_t>(view.itemsize)));
  using enum DType;
  if (is_one_of("?")) return kBool;
  if (is_one_of("bhilq")) return std::array{kInt8, kInt16, kInt32, kInt64}.at(size);
  if (is_one_of("BHILQ")) return std::array{kUInt8, kUInt16, kUInt32, kUInt64}.at(size);
  if (is_one_of("efd")) return std::array{kFloat16, kFloat32, kFloat64}.at(size - 1);
  return kNull;
}

// Whether `value` is one of our own Masked columns, or one of NumPy's masked arrays.
bool IsMasked(nb::handle value) {
  // Only a class that was made at run time can be either, and looking a name up takes time.
  if ((PyType_GetFlags(Py_TYPE(value.ptr())) & Py_TPFLAGS_HEAPTYPE) == 0) return false;
  return std::string_view(nb::str(value.type().attr("__name__")).c_str()).starts_with("Masked");
}

}  // namespace

void Values::Release() {
  if (view_.obj != nullptr) PyBuffer_Release(&view_);
  kept_.clear();
}

void Values::Read(nb::handle value, std::optional<DType> float_dtype) {
  Release();
  float_dtype_ = float_dtype;
  integers_.clear();
  floats_.clear();
  strings_.clear();
  if (TryAddItem(value)) return Settle();
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr())) return ReadItems(value);
  // A masked array's buffer would not say which values are masked.
  if (IsMasked(value)) ThrowUnsupported(value);
  if (TryReadArray(value)) return;

  // Strided or byte-swapped arrays, tensors, ranges, and arrays of text.
  const nb::object array = nb::module_::import_("numpy").attr("ravel")(value);
  const nb::object dtype = array.attr("dtype");
  if (nb::cast<bool>(dtype.attr("isnative"))
          ? TryReadArray(array)
          : TryReadArray(array.attr("astype")(dtype.attr("newbyteorder")())))
    return;
  const char kind = nb::str(dtype.attr("kind")).c_str()[0];
  if (!nb::hasattr(value, "dtype") || std::string_view("SUTO").find(kind) == std::string_view::npos)
    ThrowUnsupported(value);
  ReadItems(kept_.emplace_back(array.attr("tolist")()));
  if (dtype_ == DType::kNull && kind != 'O') dtype_ = DType::kBytes;
}

bool Values::TryAddItem(nb::handle item) {
  PyObject* object = item.ptr();
  if (PyLong_Check(object)) {
    int overflow = 0;
    const int64_t value = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow != 0) throw DataError(fmt::format("int64 cannot hold {}", nb::repr(item).c_str()));
    if (floats_.empty()) {
      integers_.push_back(value);
    } else {
      AddAmongFloats(value);
    }
  } else if (PyFloat_Check(object)) {
    for (const int64_t earlier : integers_) AddAmongFloats(earlier);
    integers_.clear();
    floats_.push_back(RoundTo(float_dtype_.value_or(DType::kFloat64), PyFloat_AsDouble(object)));
  } else if (PyBytes_Check(object)) {
    strings_.emplace_back(PyBytes_AsString(object), PyBytes_Size(object));
  } else if (PyUnicode_Check(object)) {
    Py_ssize_t size = 0;
    const char* text = PyUnicode_AsUTF8AndSize(object, &size);
    if (text == nullptr) throw nb::python_error();
    strings_.emplace_back(text, size);
  } else if (PyByteArray_Check(object) ||
             (PyMemoryView_Check(object) && nb::cast<int>(item.attr("itemsize")) == 1)) {
    return TryAddItem(kept_.emplace_back(nb::bytes(item)));
  } else {
    return false;
  }
  return true;
}

void Values::AddAmongFloats(int64_t integer) {
  std::array<std::byte, sizeof(double)> fitted{};
  CastNumbers({DType::kInt64, reinterpret_cast<const std::byte*>(&integer), 1},
              float_dtype_.value_or(DType::kFloat32), fitted.data());
  floats_.push_back(static_cast<double>(integer));
}

void Values::ReadItems(nb::handle sequence) {
  const auto item_at = PyList_Check(sequence.ptr()) ? PyList_GetItem : PyTuple_GetItem;
  for (Py_ssize_t i = 0; i < Py_SIZE(sequence.ptr()); ++i) {
    const nb::handle item = item_at(sequence.ptr(), i);
    if (TryAddItem(item)) continue;
    const bool is_numpy_scalar =
        nb::hasattr(item, "item") && nb::getattr(item, "ndim", nb::none()).equal(nb::int_(0));
    if (!is_numpy_scalar || !TryAddItem(kept_.emplace_back(item.attr("item")()))) {
      throw nb::type_error(
          fmt::format("a list may hold numbers, bytes or str, not {}", nb::inst_name(item).c_str())
              .c_str());
    }
  }
  Settle();
}

bool Values::TryReadArray(nb::handle array) {
  if (PyObject_GetBuffer(array.ptr(), &view_, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT) != 0) {
    PyErr_Clear();
    return false;
  }
  dtype_ = DTypeOf(view_);
  numbers_ = {static_cast<const std::byte*>(view_.buf), static_cast<size_t>(view_.len)};
  // NumPy offers a date or another odd scalar as its raw bytes.
  const bool is_disguised =
      dtype_ == DType::kUInt8 && !nb::getattr(array, "itemsize", nb::int_(1)).equal(nb::int_(1));
  if (is_disguised) ThrowUnsupported(array);
  if (dtype_ == DType::kUInt16 && nb::hasattr(array, "dtype")) {
    const nb::object tag = nb::getattr(array.attr("dtype"), "metadata", nb::none());
    if (!tag.is_none() && tag.attr("get")("dtype").equal(nb::str("bfloat16")))
      dtype_ = DType::kBFloat16;
  }
  if (dtype_ == DType::kNull) PyBuffer_Release(&view_);
  return dtype_ != DType::kNull;
}

void Values::Settle() {
  numbers_ =
      floats_.empty() ? std::as_bytes(std::span(integers_)) : std::as_bytes(std::span(floats_));
  if (!strings_.empty() && !numbers_.empty()) throw nb::type_error("a list mixes numbers and text");
  dtype_ = DType::kNull;
  if (!integers_.empty()) dtype_ = DType::kInt64;
  if (!floats_.empty()) dtype_ = DType::kFloat64;
  if (!strings_.empty()) dtype_ = DType::kBytes;
}

Default ToDefault(nb::handle value) {
  Values values;
  const auto cast = [&]<class T>(std::vector<T> list, DType to) -> Default {
    list.resize(values.numbers().size() / SizeOf(values.dtype()));
    CastNumbers({values.dtype(), values.numbers().data(), list.size()}, to,
                reinterpret_cast<std::byte*>(list.data()));
    return list;
  };
  try {
    values.Read(value);
    if (values.dtype() == DType::kNull) return std::vector<int64_t>();
    if (IsText(values.dtype()))
      return std::vector<std::string>(values.strings().begin(), values.strings().end());
    return IsFloat(values.dtype()) ? cast(std::vector<double>(), DType::kFloat64)
                                   : cast(std::vector<int64_t>(), DType::kInt64);
  } catch (const DataError& error) {
    throw UsageError(error.problem());
  }
}

nb::list FromDefault(const Default& values) {
  nb::list list;
  std::visit(
      [&]<class T>(const std::vector<T>& items) {
        for (const T& item : items) {
          if constexpr (std::is_arithmetic_v<T>) {
            list.append(item);
          } else {
            list.append(nb::bytes(item.data(), item.size()));
          }
        }
      },
      values);
  return list;
}

}  // namespace headrace::python
