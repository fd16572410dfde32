// The comparison operators of columns. Python's own would give one bool for a whole column, which
// np.flatnonzero() and `if` accept in silence.
#include <nanobind/stl/string_view.h>

#include <array>

#include "python/src/level.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// Returns the text of a bytes or str object, which must outlive the result. A str gives its UTF-8.
std::optional<std::string_view> TextOf(nb::handle value) {
  if (nb::isinstance<nb::bytes>(value)) return AsText(FromBytes(nb::borrow<nb::bytes>(value)));
  if (nb::isinstance<nb::str>(value)) return nb::cast<std::string_view>(value);
  return std::nullopt;
}

[[noreturn]] void RefuseOperand(std::string_view kind, std::string_view expected,
                                nb::handle other) {
  throw nb::type_error(
      fmt::format(
          "a headrace.{} compares with {}, not with {}; `valid` tells which rows are missing", kind,
          expected, nb::inst_name(other).c_str())
          .c_str());
}

nb::object EqualBytes(const Bytes& column, nb::handle other) {
  constexpr std::string_view kExpected = "bytes or a str, or with one of those for each row";
  const std::optional<std::string_view> one = TextOf(other);
  if (!one && !nb::hasattr(other, "__len__")) RefuseOperand("Bytes", kExpected, other);
  const nb::list each = one ? nb::list() : nb::list(other);
  if (!one && each.size() != column.size()) {
    throw UsageError(fmt::format("cannot compare {} with {}", Counted(column.size(), "row"),
                                 Counted(each.size(), "value")));
  }
  const auto equal = std::make_shared<Buffer>();
  for (size_t row = 0; row < column.size(); ++row) {
    const std::optional<std::string_view> text = one ? one : TextOf(each[row]);
    if (!text && !each[row].is_none()) RefuseOperand("Bytes", kExpected, each[row]);
    equal->AppendValue(text && text == column.Text(row));
  }
  return Array(equal, *equal, DType::kBool, {column.size()});
}

// Applies NumPy's function `name` to the values. The result is false in the rows that are missing
// on either side, as it is for a NaN.
nb::object CompareMasked(const char* name, const Masked& column, nb::handle other) {
  if (other.is_none()) RefuseOperand("Masked", "numbers", other);
  const nb::module_ numpy = nb::module_::import_("numpy");
  const auto valid = [&](const Masked& side) {
    const nb::tuple axes(numpy.attr("arange")(1, side.Numbers().attr("ndim")));
    return numpy.attr("expand_dims")(side.Valid(), axes);
  };
  if (!nb::isinstance<Masked>(other))
    return numpy.attr(name)(column.Numbers(), other) & valid(column);
  const auto& right = nb::cast<const Masked&>(other);
  return numpy.attr(name)(column.Numbers(), right.Numbers()) & valid(column) & valid(right);
}

template <class T, class Equal>
nb::class_<T> BindEquality(nb::handle type, Equal equal) {
  // This priority makes a NumPy array on the left of an operator defer to the column.
  type.attr("__array_priority__") = 1;
  return nb::borrow<nb::class_<T>>(type)
      .def("__eq__", equal, "other"_a.none(), "A bool array. A missing row equals nothing.")
      .def(
          "__ne__", [equal](const T& column, nb::handle other) { return ~equal(column, other); },
          "other"_a.none(), "A bool array: the opposite of ==.");
}

void RefuseEquality(nb::handle type, const char* advice) {
  for (const char* name : {"__eq__", "__ne__"}) {
    nb::cpp_function_def(
        [advice](nb::handle self, nb::handle /*other*/) {
          throw nb::type_error(
              fmt::format("a {} cannot be compared; {}", nb::inst_name(self).c_str(), advice)
                  .c_str());
        },
        nb::scope(type), nb::name(name), nb::is_method(), "other"_a.none(), "Raises TypeError.");
  }
}

}  // namespace

void BindComparisons(nb::module_& module) {
  BindEquality<Bytes>(module.attr("Bytes"), EqualBytes);
  nb::class_<Masked> masked = BindEquality<Masked>(
      module.attr("Masked"),
      [](const Masked& column, nb::handle other) { return CompareMasked("equal", column, other); });
  constexpr std::array<std::pair<const char*, const char*>, 4> kOrders = {
      {{"__lt__", "less"},
       {"__le__", "less_equal"},
       {"__gt__", "greater"},
       {"__ge__", "greater_equal"}}};
  for (const auto& [method, function] : kOrders) {
    masked.def(
        method,
        [name = function](const Masked& column, nb::handle other) {
          return CompareMasked(name, column, other);
        },
        "other"_a.none(), "A bool array, False where a row is missing.");
  }
  RefuseEquality(module.attr("Ragged"), "compare its lengths, values, padded() or tolist()");
  for (const char* name : {"DeviceArray", "DeviceMasked", "DeviceRagged"})
    RefuseEquality(module.attr(name), "compare it as a tensor, or after to_host()");
}

}  // namespace headrace::python
