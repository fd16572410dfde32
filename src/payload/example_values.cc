#include "payload/example_values.h"

#include <algorithm>

#include "base/text.h"
#include "headrace/error.h"
#include "payload/varints.h"

namespace headrace {
namespace {

using Counts = std::span<const uint64_t>;

Counts TakeCounts(Counts& counts, size_t size) {
  if (size > counts.size()) throw DataError("it has too few lengths for its values");
  return std::exchange(counts, counts.subspan(size)).first(size);
}

// Appends nested lists, the outermost of `length` items, and calls `leaf` for each innermost item.
// lengths[d] holds the lengths yet to be used along dimension d + 1.
template <class Leaf>
void AppendNested(size_t dim, uint64_t length, std::span<Counts> lengths, ColumnBuilder& builder,
                  const Leaf& leaf) {
  builder.AppendList(dim, length);
  for (uint64_t i = 0; i < length; ++i) {
    if (dim == lengths.size()) {
      leaf(dim + 1);
    } else {
      AppendNested(dim + 1, TakeCounts(lengths[dim], 1)[0], lengths, builder, leaf);
    }
  }
}

}  // namespace

Numbers ValueAppender::NumbersOf(const ValueList& list, Buffer& scratch) {
  scratch.Clear();
  if (list.count() == 1) {
    scratch.AppendValue(list.number());
  } else if (list.kind() == Kind::kInt64) {
    DecodeVarints(list.bytes(), scratch.Extend<uint64_t>(list.count()));
  } else {
    return {DTypeOf(list.kind()), list.bytes().data(), list.count()};
  }
  return {DTypeOf(list.kind()), scratch.data(), list.count()};
}

void ValueAppender::AppendRow(const ValueList& feature, ColumnBuilder& builder) {
  if (feature.is_missing()) return builder.AppendMissing();
  budget_ = {};
  builder.BeginRow();
  if (!feature.is_sequence()) return AppendItem(feature, 0, builder);
  const auto is_one = [](const ValueList& step) { return step.count() == 1; };
  if (builder.type().shape.size() == 1 && !std::ranges::all_of(feature.steps(), is_one)) {
    uint64_t count = 0;  // a type with one dimension joins the steps
    for (const ValueList& step : feature.steps()) count += step.count();
    builder.AppendFlat(0, count);
    for (const ValueList& step : feature.steps()) AppendValues(step, builder);
    return;
  }
  builder.AppendList(0, feature.count());
  for (const ValueList& step : feature.steps()) AppendItem(step, 1, builder);
}

void ValueAppender::AppendItem(const ValueList& list, size_t dim, ColumnBuilder& builder) {
  if (list.kind() == Kind::kBytes && list.count() > 0 && IsNumber(builder.type().dtype)) {
    // Bytes in a numeric column are serialized tensors, and several of them add a dimension.
    if (list.count() > 1) builder.AppendList(dim++, list.count());
    wire::ForEachField(list.bytes(), [&](const wire::Field& value) {
      AppendTensorProto(value.bytes, dim, budget_, builder);
    });
    return;
  }
  builder.AppendFlat(dim, list.count());
  AppendValues(list, builder);
}

void ValueAppender::AppendValues(const ValueList& list, ColumnBuilder& builder) {
  if (list.count() == 0) return;
  if (list.kind() == Kind::kBytes) {
    wire::ForEachField(
        list.bytes(), [&](const wire::Field& value) { builder.AppendString(AsText(value.bytes)); });
  } else if (list.kind() == Kind::kInt64 && list.count() > 1 &&
             builder.type().dtype == DType::kInt64) {
    DecodeVarints(list.bytes(), builder.ExtendValues<uint64_t>(list.count()));
  } else {
    builder.AppendNumbers(NumbersOf(list, decoded_));
  }
}

void ValueAppender::AppendDeclared(const Declared& declared, std::span<const ValueList> features,
                                   ColumnBuilder& builder) {
  const ValueList& values = features[0];
  if (values.is_missing()) return builder.AppendMissing();
  const bool is_raw = declared.encoding != Declared::Encoding::kList;
  if (values.is_sequence() || (is_raw && values.kind() != Kind::kBytes && values.count() > 0)) {
    throw DataError("it is not stored as features.json says");
  }
  counts_.resize(std::max(counts_.size(), features.size()));
  std::vector<Counts> lengths;
  for (size_t i = 1; i < features.size(); ++i) {
    if (features[i].kind() != Kind::kInt64) throw DataError("its lengths or shape are missing");
    const Numbers numbers = NumbersOf(features[i], counts_[i]);
    lengths.emplace_back(reinterpret_cast<const uint64_t*>(numbers.data), numbers.count);
  }
  Counts shapes;
  if (!declared.shape_key.empty()) {
    shapes = lengths.back();
    lengths.pop_back();
  }

  // Each innermost item is one raw array, or an equal share of a plain list.
  uint64_t items = declared.sequences == 0 ? 1 : values.count();
  const auto item_shape = std::span(declared.type.shape).subspan(declared.sequences);
  if (!lengths.empty()) {
    items = 0;
    for (const uint64_t length : lengths.back())
      items += std::min(length, uint64_t{values.count()} + 1);
  }
  const bool shares_evenly = items == values.count() ||
                             (items > 0 && items < values.count() && values.count() % items == 0);
  if (is_raw ? items != values.count() : !lengths.empty() && !shares_evenly) {
    throw DataError(
        fmt::format("{} do not fit {}", Counted(values.count(), "value"), Counted(items, "item")));
  }
  ByteCursor arrays(is_raw ? values.bytes() : ByteSpan());
  const auto leaf = [&](size_t dim) {
    if (!is_raw) return builder.AppendFlat(dim, values.count() / items);
    ByteSpan bytes = wire::ReadField(arrays).bytes;
    if (declared.encoding == Declared::Encoding::kZlib)
      bytes = InflateTensor(bytes, budget_, inflated_);
    const Numbers numbers = RawNumbers(bytes, declared.type.dtype);
    if (!declared.shape_key.empty())
      return AppendShaped(numbers, TakeCounts(shapes, item_shape.size()), dim, budget_, builder);
    builder.AppendFlat(dim, numbers.count);
    builder.AppendNumbers(numbers);
  };
  budget_ = {};
  builder.BeginRow();
  if (!lengths.empty() || (is_raw && declared.sequences > 0)) {
    AppendNested(0, lengths.empty() ? items : lengths[0].size(), lengths, builder, leaf);
    if (!std::ranges::all_of(lengths, &Counts::empty))
      throw DataError("it has more lengths than lists");
  } else if (is_raw) {
    leaf(0);
  } else {
    builder.AppendFlat(0, values.count());
  }
  if (is_raw) return;
  if (declared.type.dtype != DType::kUInt64 || values.kind() != Kind::kInt64)
    return AppendValues(values, builder);
  const Numbers bits = NumbersOf(values, decoded_);  // TFDS stores uint64 by its bit pattern
  builder.AppendNumbers({DType::kUInt64, bits.data, bits.count});
}

}  // namespace headrace
