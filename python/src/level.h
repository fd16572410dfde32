// The C++ side of Python's Masked, Ragged and Bytes.
#pragma once

#include "base/text.h"
#include "column/builder.h"
#include "column/whole.h"
#include "headrace/error.h"
#include "python/src/bindings.h"

namespace headrace::python {

inline nb::object FullArray(size_t size, bool value) {
  return nb::module_::import_("numpy").attr("full")(size, value);
}

// The items of a column at one depth: its rows, or the items of their lists.
class Level {
 public:
  Level(std::shared_ptr<Column> column, size_t depth)
      : column_(std::move(column)), depth_(depth), layout_(column_->type) {}

  [[nodiscard]] const Column& column() const { return *column_; }
  [[nodiscard]] const std::shared_ptr<Column>& shared_column() const { return column_; }
  [[nodiscard]] size_t depth() const { return depth_; }
  [[nodiscard]] size_t size() const { return SizeAt(depth_); }

  // Returns an array, a Masked, a Ragged or a Bytes, whichever fits the items.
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

  // Returns the innermost items of a numeric column, as an array.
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

  // Returns item `index` of a level whose items are single strings, or nullopt if it is missing.
  [[nodiscard]] std::optional<std::string_view> Text(uint64_t index) const {
    if (depth_ == 0 && !column_->IsValid(index)) return std::nullopt;
    (void)Children(depth_, index);
    return column_->String(index);
  }

  // Returns the items as a list. With `plain`, arrays become lists, and NumPy scalars Python ones.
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

  // Returns the numbers, or for JSON the function that parses it.
  [[nodiscard]] nb::object Leaves(bool plain) const {
    if (column_->type.dtype == DType::kJson) return nb::module_::import_("json").attr("loads");
    if (IsText(column_->type.dtype)) return nb::none();
    return plain ? Numbers().attr("tolist")() : Numbers();
  }

  // Returns an item of the null dtype: None, nested in lists for the fixed dimensions from `dim`
  // on.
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
      // A NumPy scalar would drop the dtype's bfloat16 tag, which a 0-dimensional array keeps.
      if (dtype == DType::kBFloat16 && !nb::isinstance<nb::list>(leaves))
        return leaves[nb::make_tuple(index, nb::ellipsis())];
      return dtype == DType::kNull ? Nulls(depth) : nb::object(leaves[nb::int_(index)]);
    }
    const Range items = Children(depth, index);
    if (depth + 1 == layout_.levels && dtype != DType::kNull) {
      if (!IsText(dtype)) return leaves[nb::slice(items.begin, items.end)];
      const std::string_view text = column_->String(index);
      if (dtype == DType::kString) return nb::str(text.data(), text.size());
      if (dtype == DType::kJson) return leaves(nb::str(text.data(), text.size()));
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

}  // namespace headrace::python
