#include "headrace/batch.h"

#include <algorithm>

#include "base/permutation.h"
#include "base/text.h"
#include "column/builder.h"
#include "column/padding.h"
#include "headrace/error.h"

namespace headrace {

Column FillRow(Feature type, const Default& fill) {
  type.default_value = fill;
  try {
    return DefaultRow(type);
  } catch (const DataError& error) {
    throw UsageError("the fill value does not fit: " + error.problem());
  }
}

std::vector<uint64_t> Step::Seeds() const {
  std::vector<uint64_t> seeds = indices;
  for (uint64_t& row : seeds) row = RowSeed(seed, epoch, row);
  return seeds;
}

Column::Column(Feature feature) : type(std::move(feature)), offsets(Layout(type).levels) {
  Clear();
}

void Column::Clear() {
  rows = 0;
  validity.Resize(0);
  values.Resize(0);
  for (Buffer& level : offsets) {
    level.Clear();
    level.AppendValue(int64_t{0});
  }
}

std::string_view Column::String(size_t index) const {
  const Range characters = ItemsBelow(*this, offsets.size() - 1, {index, index + 1});
  return AsText(values.bytes().subspan(characters.begin, characters.size()));
}

const Column& Batch::operator[](std::string_view name) const {
  if (!device_columns.empty()) throw UsageError("the batch is on a GPU; use its device_columns");
  return *columns[FindField(*schema, name)];
}

Feature PaddedType(const Column& column, const PadOptions& options) {
  if (!IsNumber(column.type.dtype) || column.offsets.size() != 1) {
    throw UsageError(
        fmt::format("only lists of numbers with one ragged level can be padded, not {}",
                    ToString(column.type)));
  }
  uint64_t longest = 0;
  for (size_t row = 0; row < column.rows; ++row) {
    longest = std::max(longest, ItemsBelow(column, 0, {row, row + 1}).size());
  }
  const uint64_t length = options.length.value_or(longest);
  if (length < longest) {
    throw UsageError(fmt::format("cannot pad to {}: the longest row has {}", length, longest));
  }
  Feature type{column.type.dtype, column.type.shape};
  type.shape[0] = static_cast<int64_t>(std::min(length, kMaxFixedValues + 1));
  if (const std::string_view problem = TypeProblem(type); !problem.empty()) {
    throw UsageError(std::string(problem));
  }
  return type;
}

Column Padded(const Column& column, const PadOptions& options) {
  const Feature type = PaddedType(column, options);
  const Buffer value = FillRow({type.dtype}, options.fill).values;
  Buffer blank;
  VisitUnsigned(value.size(), [&]<class T>(T) {
    const uint64_t count = Layout(type).width;
    std::fill_n(blank.Extend<T>(count), count, Load<T>(value.data()));
  });
  Column padded(type);
  padded.rows = column.rows;
  std::byte* out = padded.values.Extend(column.rows * blank.size());
  for (size_t row = 0; row < column.rows; ++row) {
    const Range own = ValuesBelow(column, 0, {row, row + 1});
    const ByteSpan kept =
        column.values.bytes().subspan(own.begin * value.size(), own.size() * value.size());
    const ByteSpan filler = blank.bytes().subspan(kept.size());
    out = std::ranges::copy(options.left ? filler : kept, out).out;
    out = std::ranges::copy(options.left ? kept : filler, out).out;
  }
  return padded;
}

Column Mask(const Column& column, const PadOptions& options) {
  const int64_t length = PaddedType(column, options).shape[0];
  Column mask({DType::kBool, {length}});
  mask.rows = column.rows;
  for (size_t row = 0; row < column.rows; ++row) {
    const size_t own = ItemsBelow(column, 0, {row, row + 1}).size();
    bool* flags = mask.values.Extend<bool>(length);
    std::fill_n(flags, length, false);
    std::fill_n(options.left ? flags + length - own : flags, own, true);
  }
  return mask;
}

uint64_t SizeInMemory(const Column& column) {
  uint64_t size = column.validity.size() + column.values.size();
  for (const Buffer& level : column.offsets) size += level.size() - sizeof(int64_t);
  return size;
}

Column Filled(const Column& column, const Default& fill) {
  const DType dtype = column.type.dtype;
  Column filled = FillRow({dtype == DType::kNull ? DTypeOf(fill) : dtype, column.type.shape}, fill);
  filled.Clear();
  ColumnBuilder(filled).AppendColumn(column);
  return filled;
}

}  // namespace headrace
