#include "headrace/varlen_array.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string_view.h>

#include "base/text.h"
#include "column/cast.h"
#include "column/types.h"
#include "python/src/bindings.h"
#include "python/src/values.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// Returns the numbers as `dtype`. If they need a cast, the result is stored in `cast`.
ByteSpan NumbersAs(const Values& values, DType dtype, Buffer& cast) {
  if (values.dtype() == dtype || values.numbers().empty()) return values.numbers();
  const Numbers numbers{values.dtype(), values.numbers().data(),
                        values.numbers().size() / SizeOf(values.dtype())};
  CastNumbers(numbers, dtype, cast.Extend(numbers.count * SizeOf(dtype)));
  return cast.bytes();
}

// Sets the row, or appends one if `row` is nullopt. Returns the row's number.
uint64_t SetRow(VarLenArray& array, std::optional<uint64_t> row, nb::handle object) {
  Values values;
  values.Read(object, IsFloat(array.dtype()) ? array.dtype() : DType::kFloat64);
  if (IsText(values.dtype())) throw nb::type_error("expected numbers, got text");
  const ReleaseGil release;
  Buffer cast;
  const ByteSpan bytes =
      NumbersAs(values, IsText(array.dtype()) ? DType::kUInt8 : array.dtype(), cast);
  if (!row) return array.Append(bytes);
  array.Set(*row, bytes);
  return *row;
}

nb::object GetRow(const VarLenArray& array, uint64_t number) {
  VarLenRow row;
  {
    const ReleaseGil release;
    row = array[number];
  }
  return ReadOnlyView(std::move(row.owner), row.bytes, array.dtype());
}

}  // namespace

void BindVarLenArray(nb::module_& module) {
  nb::class_<VarLenArray>(module, "VarLenArray")
      .def_static(
          "create",
          [](std::string_view dtype, const std::optional<std::filesystem::path>& path,
             uint64_t rows, uint64_t capacity_bytes) {
            return VarLenArray(ParseDType(dtype), {path.value_or(""), rows, capacity_bytes});
          },
          "dtype"_a, "path"_a.none(), "rows"_a, "capacity_bytes"_a, WithoutGil())
      .def_static("open", &VarLenArray::Open, WithoutGil())
      .def_prop_ro("dtype", [](const VarLenArray& array) { return DTypeName(array.dtype()); })
      .def_prop_ro("closed", &VarLenArray::closed)
      .def("__len__", &VarLenArray::size)
      .def("get", GetRow)
      .def("set", SetRow, "row"_a.none(), "values"_a)
      .def("offset", &VarLenArray::Offset)
      .def("flush", &VarLenArray::Flush, WithoutGil())
      .def("close", &VarLenArray::Close, WithoutGil());
}

}  // namespace headrace::python
