#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "base/text.h"
#include "column/builder.h"
#include "column/serialize.h"
#include "column/whole.h"
#include "headrace/error.h"
#include "python/src/bindings.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

nb::object FullArray(size_t size, bool value) {
  return nb::module_::import_("numpy").attr("full")(size, value);
}

// The items of a column at one depth: its rows, or the items of their lists.
class Level {
 public:
  Level(std::shared_ptr<Column> column, size_t depth)
      : column_(std::move(column)), depth_(depth), layout_(column_->type) {}

  [[nodiscard]] const Column& column() const { return *column_; }
  [[nodiscard]] size_t depth() const { return depth_; }
  [[nodiscard]] size_t size() const { return SizeAt(depth_); }

  // As the Python object that fits.
  [[nodiscard]] nb::object Wrap() const;

  [[nodiscard]] nb::object Valid() const {
    if (depth_ > 0 || !column_->type.nullable) return FullArray(size(), true);
    return Array(column_, column_->validity, DType::kBool, {size()});
  }
  [[nodiscard]] nb::object Offsets() const {
    return Array(column_, column_->offsets[depth_], DType::kInt64, {size() + 1});
  }
  [[nodiscard]] nb::object Characters() const {
    return Array(column_, column_->values, DType::kUInt8, {column_->values.size()});
  }
  [[nodiscard]] Level Below() const { return {column_, depth_ + 1}; }

  // The innermost items of a numeric column.
  [[nodiscard]] nb::object Numbers() const {
    const Feature& type = column_->type;
    std::vector<size_t> shape = {SizeAt(layout_.list_levels)};
    if (type.dtype == DType::kNull) return FullArray(shape[0], false);
    shape.insert(shape.end(), type.shape.begin() + static_cast<ptrdiff_t>(layout_.list_levels),
                 type.shape.end());
    return Array(column_, column_->values, type.dtype, shape);
  }

  [[nodiscard]] nb::object Item(int64_t index) const {
    const auto count = static_cast<int64_t>(size());
    if (index < -count || index >= count) {
      throw IndexError(
          fmt::format("index {} is out of range for {}", index, Counted(size(), "row")));
    }
    return Item(depth_, static_cast<uint64_t>(index < 0 ? index + count : index), Leaves(false));
  }

  // With `plain`, arrays become lists and their scalars Python's own.
  [[nodiscard]] nb::list Items(bool plain) const {
    const nb::object leaves = Leaves(plain);
    nb::list items;
    for (size_t i = 0; i < size(); ++i) items.append(Item(depth_, i, leaves));
    return items;
  }

 private:
  [[nodiscard]] size_t SizeAt(size_t depth) const {
    if (depth == 0) return column_->rows;
    if (depth < layout_.levels) return column_->Offsets(depth).size() - 1;
    const size_t item_size = layout_.width * layout_.value_size;
    return item_size > 0 ? column_->values.size() / item_size
                         : static_cast<size_t>(column_->Offsets(depth - 1).back());
  }

  // Python can write to the offsets, so they are checked before they are followed.
  [[nodiscard]] Range Children(size_t depth, uint64_t index) const {
    const Range items = ItemsBelow(*column_, depth, {index, index + 1});
    if (items.begin > items.end || items.end > SizeAt(depth + 1)) ThrowOverwritten();
    return items;
  }

  [[nodiscard]] nb::object Leaves(bool plain) const {
    if (IsText(column_->type.dtype)) return nb::none();
    return plain ? Numbers().attr("tolist")() : Numbers();
  }

  // An item of the null dtype, whose dimensions from `dim` on are fixed.
  [[nodiscard]] nb::object Nulls(size_t dim) const {
    const std::vector<int64_t>& shape = column_->type.shape;
    if (dim == shape.size()) return nb::none();
    nb::list list;
    for (int64_t i = 0; i < shape[dim]; ++i) list.append(Nulls(dim + 1));
    return list;
  }

  [[nodiscard]] nb::object Item(size_t depth, uint64_t index, const nb::object& leaves) const {
    if (depth == 0 && !column_->IsValid(index)) return nb::none();
    const DType dtype = column_->type.dtype;
    if (depth == layout_.levels) {
      // A NumPy scalar would drop the tag, which an array of no dimensions keeps.
      if (dtype == DType::kBFloat16 && !nb::isinstance<nb::list>(leaves))
        return leaves[nb::make_tuple(index, nb::ellipsis())];
      return dtype == DType::kNull ? Nulls(depth) : nb::object(leaves[nb::int_(index)]);
    }
    const Range items = Children(depth, index);
    if (depth + 1 == layout_.levels && dtype != DType::kNull) {
      if (!IsText(dtype)) return leaves[nb::slice(items.begin, items.end)];
      const std::string_view text = column_->String(index);
      if (dtype == DType::kString) return nb::str(text.data(), text.size());
      return nb::bytes(text.data(), text.size());
    }
    nb::list list;
    for (uint64_t item = items.begin; item < items.end; ++item)
      list.append(Item(depth + 1, item, leaves));
    return list;
  }

  std::shared_ptr<Column> column_;
  size_t depth_;
  Layout layout_;
};

struct Masked : Level {};
struct Ragged : Level {};
struct Bytes : Level {};

nb::object Level::Wrap() const {
  if (depth_ < layout_.list_levels) return nb::cast(Ragged{*this});
  if (IsText(column_->type.dtype)) return nb::cast(Bytes{*this});
  return depth_ == 0 && column_->type.nullable ? nb::cast(Masked{*this}) : Numbers();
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
      .def("__iter__", [](const T& level) { return nb::iter(level.Items(false)); })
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
    type.def_prop_ro("offsets", &T::Offsets, "int64: row i is values[offsets[i]:offsets[i + 1]].")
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
      .def(
          "filled",
          [](const Masked& level, nb::handle value) {
            return Transformed(level, [fill = ToDefault(value)](const Column& column) {
              return Filled(column, fill);
            });
          },
          "value"_a, "A new array with `value` in the missing rows.");

  BindLevel<Bytes>(module, "Bytes", "One byte string or text a row.")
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
          "length"_a = nb::none(), "fill"_a = 0, "side"_a = "right",
          "A new array of (rows, length), filled on that side. `length` is the longest row's by "
          "default; a longer row raises ValueError.")
      .def(
          "mask",
          [](const Ragged& level, std::optional<int64_t> length, std::string_view side) {
            const PadOptions options = ToPadOptions(length, nb::int_(0), side);
            return Transformed(level, [&](const Column& column) { return Mask(column, options); });
          },
          "length"_a = nb::none(), "side"_a = "right",
          "A bool array of (rows, length): True where `padded` has a row's own items.");
}

}  // namespace headrace::python
