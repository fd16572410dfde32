#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "column/serialize.h"
#include "python/src/level.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// Throws UsageError if a row is missing. An array would need None for it, and so the object dtype.
void RefuseMissingRows(const Masked& level) {
  const std::span<const uint8_t> valid = level.column().validity.As<uint8_t>();
  if (const auto missing = std::ranges::find(valid, 0); missing != valid.end()) {
    throw UsageError(fmt::format(
        "row {} of this headrace.Masked is missing, which an array cannot show; use filled(value), "
        "or values and valid",
        missing - valid.begin()));
  }
}

// Returns whether the calling Python code is NumPy's. np.stack and similar functions iterate over
// their argument, and never call its __array__.
bool IsCalledByNumpy() {
  const nb::handle globals = PyEval_GetGlobals();
  std::string_view module;
  return globals.is_valid() && nb::try_cast(globals.attr("get")("__name__"), module) &&
         module.starts_with("numpy.");
}

nb::object AsArray(const Masked& level, nb::handle dtype, nb::handle copy) {
  const nb::module_ numpy = nb::module_::import_("numpy");
  if (!dtype.is_none() && nb::cast<bool>(numpy.attr("dtype")(dtype).attr("hasobject")))
    return numpy.attr("array")(level.Items(false), dtype);
  RefuseMissingRows(level);
  return numpy.attr(copy.is(nb::bool_(false)) ? "asarray" : "array")(level.Numbers(), dtype);
}

template <class Transform>
nb::object Transformed(const Level& level, const Transform& transform) {
  if (level.depth() > 0) throw UsageError("this works on a whole column, not on its inner values");
  CheckNotOverwritten(level.column());
  std::shared_ptr<Column> result;
  {
    const ReleaseGil release;
    result = std::make_shared<Column>(transform(level.column()));
  }
  return WrapColumn(result);
}

template <class T>
nb::class_<T> BindLevel(nb::module_& module, const char* name, const char* doc) {
  nb::class_<T> type(module, name, doc);
  type.attr("__module__") = "headrace";
  type.def("__len__", &T::size)
      .def("__getitem__",
           [](const T& level, nb::handle index) {
             const Py_ssize_t number = PyNumber_AsSsize_t(index.ptr(), PyExc_IndexError);
             if (PyErr_Occurred() != nullptr) throw nb::python_error();
             return level.Item(number);
           })
      .def("__iter__",
           [](const T& level) {
             if constexpr (std::is_same_v<T, Masked>) {
               if (IsCalledByNumpy()) RefuseMissingRows(level);
             }
             return nb::iter(level.Items(false));
           })
      .def(
          "tolist", [](const T& level) { return level.Items(true); },
          "The rows as plain Python values, with None for a missing one.")
      .def_prop_ro("valid", &T::Valid, "A bool array: False where a row is missing.")
      .def("__repr__",
           [name](const T& level) {
             Feature item = level.column().type;
             item.shape.erase(item.shape.begin(),
                              item.shape.begin() + static_cast<ptrdiff_t>(level.depth()));
             item.nullable = item.nullable && level.depth() == 0;
             return fmt::format("<headrace.{}: {} of {}>", name, Counted(level.size(), "row"),
                                ToString(item));
           })
      .def("__getstate__",
           [](const T& level) {
             Buffer state;
             AppendVarint(level.depth(), state);
             AppendColumn(level.column(), state);
             return ToBytes(state.bytes());
           })
      .def("__setstate__", [](T& level, const nb::bytes& state) {
        ByteCursor in(FromBytes(state));
        const size_t depth = in.Varint("a depth");
        auto column = std::make_shared<Column>(ReadColumn(in));
        if (depth + (std::is_same_v<T, Masked> ? 0 : 1) > column->offsets.size())
          throw DataError("a pickled column has too few levels");
        new (&level) T{{std::move(column), depth}};
      });
  if constexpr (!std::is_same_v<T, Masked>) {
    type.def_prop_ro("offsets", &T::Offsets, "int64: row i is `values[offsets[i]:offsets[i + 1]]`.")
        .def_prop_ro(
            "lengths",
            [](const T& level) {
              return nb::module_::import_("numpy").attr("diff")(level.Offsets());
            },
            "int64: the length of each row, 0 for a missing one.");
  }
  return type;
}

}  // namespace

nb::object Level::Wrap() const {
  if (depth_ < layout_.list_levels) return nb::cast(Ragged{*this});
  if (IsText(column_->type.dtype)) return nb::cast(Bytes{*this});
  return depth_ == 0 && column_->type.nullable ? nb::cast(Masked{*this}) : Numbers();
}

nb::object WrapColumn(const std::shared_ptr<Column>& column) { return Level(column, 0).Wrap(); }

PadOptions ToPadOptions(std::optional<int64_t> length, nb::handle fill, std::string_view side) {
  if (side != "left" && side != "right") throw UsageError(R"(side must be "left" or "right")");
  if (length.value_or(0) < 0) throw UsageError("length cannot be negative");
  return {length, ToDefault(fill), side == "left"};
}

nb::list RowsOf(const std::shared_ptr<Column>& column) { return Level(column, 0).Items(false); }

void BindColumns(nb::module_& module) {
  BindLevel<Masked>(module, "Masked",
                    "Numbers of a fixed shape, some rows of which may be missing.")
      .def_prop_ro("values", &Masked::Numbers,
                   "An array of (rows, *shape), with zeros where a row is missing.")
      .def("__array__", AsArray, "dtype"_a = nb::none(), "copy"_a = nb::none(),
           "The values, if no row is missing. Otherwise it raises ValueError.")
      .def(
          "filled",
          [](const Masked& level, nb::handle value) {
            return Transformed(level, [fill = ToDefault(value)](const Column& column) {
              return Filled(column, fill);
            });
          },
          "value"_a, kFilledDoc);

  BindLevel<Bytes>(module, "Bytes",
                   "One byte string or text a row. JSON is parsed as it is taken out.")
      .def_prop_ro("values", &Bytes::Characters, "uint8: the bytes of all rows, end to end.");

  BindLevel<Ragged>(module, "Ragged", "One list a row.")
      .def_prop_ro(
          "values", [](const Ragged& level) { return level.Below().Wrap(); },
          "The items of all rows, end to end, as a column.")
      .def(
          "padded",
          [](const Ragged& level, std::optional<int64_t> length, nb::handle fill,
             std::string_view side) {
            const PadOptions options = ToPadOptions(length, fill, side);
            return Transformed(level,
                               [&](const Column& column) { return Padded(column, options); });
          },
          "length"_a = nb::none(), "fill"_a = 0, "side"_a = "right", kPaddedDoc)
      .def(
          "mask",
          [](const Ragged& level, std::optional<int64_t> length, std::string_view side) {
            const PadOptions options = ToPadOptions(length, nb::int_(0), side);
            return Transformed(level, [&](const Column& column) { return Mask(column, options); });
          },
          "length"_a = nb::none(), "side"_a = "right", kMaskDoc);
}

}  // namespace headrace::python
