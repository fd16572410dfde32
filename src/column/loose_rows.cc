#include "column/loose_rows.h"

#include <algorithm>

#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// Expands `dense`, which has an item of `size` bytes for each row that is present, to an item for
// every row. A missing row gets zeros, or, if the items are offsets, a copy of the offset before
// it.
Buffer Spread(const Buffer& dense, size_t size, ByteSpan present, bool are_offsets) {
  Buffer spread;
  const std::byte* from = dense.data() + (are_offsets ? size : 0);
  if (are_offsets) spread.AppendValue(int64_t{0});
  std::byte* to = spread.Extend(present.size() * size);
  for (const std::byte flag : present) {
    if (flag != std::byte{0}) from += size;
    if (flag != std::byte{0} || are_offsets) {
      std::memcpy(to, from - size, size);
    } else {
      std::memset(to, 0, size);
    }
    to += size;
  }
  return spread;
}

}  // namespace

std::optional<DType> WiderDType(DType a, DType b) {
  if (a == b || b == DType::kNull) return a;
  if (a == DType::kNull) return b;
  if (a == DType::kJson || b == DType::kJson) return std::nullopt;
  if (IsText(a) && IsText(b)) return DType::kBytes;
  if (IsText(a) || IsText(b) || a == DType::kBool || b == DType::kBool) return std::nullopt;
  if (IsFloat(a) && IsFloat(b)) return std::max({a, b, DType::kFloat32});
  if (IsFloat(a) || IsFloat(b)) return DType::kFloat64;
  if (IsSigned(a) == IsSigned(b) || std::max(a, b) == DType::kUInt64) return std::max(a, b);
  return DType::kInt64;
}

void ThrowUnlike(DType found, DType earlier) {
  if (found == DType::kNull || earlier == DType::kNull) throw NullItemError();
  throw DataError(
      fmt::format("found {}, but earlier values are {}; make them alike, read the field with "
                  "as_json (--as-json), or leave the column out",
                  DTypeName(found), DTypeName(earlier)));
}

void ThrowUnlikeDepths() {
  throw DataError(
      "its lists are not all nested equally deep; read the whole field with as_json (--as-json)");
}

void LooseColumn::Level::Add(uint64_t count, uint64_t length) {
  if (lists == 0) first_length = length;
  if (!varies && count > 0 && length != first_length) {
    WriteOffsets();
    varies = true;
  }
  lists += count;
  for (; varies && count > 0; --count) offsets.AppendValue(offsets.As<uint64_t>().back() + length);
}

void LooseColumn::Level::WriteOffsets() {
  for (uint64_t i = 0; !varies && i <= lists; ++i) offsets.AppendValue(i * first_length);
}

LooseColumn::LooseColumn(std::string_view name, const ColumnChoice& choice)
    : given_(choice.DTypeOf(name)),
      decimals_(IsNumber(given_) ? given_ : choice.decimals),
      deepens_lists_(!choice.can_reread) {}

void LooseColumn::AddLists(size_t depth, uint64_t count, uint64_t length) {
  if (depth == levels_.size()) {
    if (depth == kMaxRank) throw DataError("lists are nested more than 8 deep");
    if (dtype_ == DType::kNull && count_ > 0) throw NullItemError();
    if (depth == 0) singles_ = count_;
    if (count_ > singles_ && (!deepens_lists_ || dtype_ == DType::kJson)) ThrowUnlikeDepths();
    levels_.emplace_back().Add(count_, 1);
  }
  levels_[depth].Add(count, length);
}

void LooseColumn::Admit(size_t depth, DType dtype, uint64_t count) {
  if (dtype != dtype_) {
    const std::optional<DType> wider = WiderDType(dtype_, dtype);
    if (!wider || dtype == DType::kNull || (dtype_ == DType::kNull && count_ > 0))
      ThrowUnlike(dtype, dtype_);
    if (IsNumber(dtype_) && *wider != dtype_) {
      Buffer widened;
      CastNumbers({dtype_, values_.data(), count_}, *wider,
                  widened.Extend(count_ * SizeOf(*wider)));
      values_ = std::move(widened);
    }
    dtype_ = *wider;
  }
  if (depth == 0) singles_ += count;
  if (depth > 0 && depth < levels_.size() && (!deepens_lists_ || dtype == DType::kJson))
    ThrowUnlikeDepths();
  for (; depth < levels_.size(); ++depth) levels_[depth].Add(count, 1);
  count_ += count;
}

void LooseColumn::AddNumbers(size_t depth, Numbers numbers) {
  Admit(depth, IsNumber(given_) ? given_ : numbers.dtype, numbers.count);
  CastNumbers(numbers, dtype_, values_.Extend(numbers.count * SizeOf(dtype_)));
}

void LooseColumn::AddDecimal(size_t depth, double value) {
  if (!IsFloat(decimals_) || decimals_ == DType::kFloat64)
    return AddNumber(depth, DType::kFloat64, value);
  const double rounded = RoundTo(decimals_, value);
  Admit(depth, decimals_, 1);
  CastNumbers({DType::kFloat64, reinterpret_cast<const std::byte*>(&rounded), 1}, dtype_,
              values_.Extend(SizeOf(dtype_)));
}

void LooseColumn::AddText(size_t depth, DType dtype, std::string_view text) {
  Admit(depth, dtype, 1);
  characters_.Add(1, text.size());
  values_.Append(AsBytes(text));
}

void LooseColumn::AddNull(size_t depth) {
  if (depth < levels_.size()) throw NullItemError();
  Admit(depth, DType::kNull, 1);
}

Feature LooseColumn::type() const {
  Feature type{dtype_, {}, true};
  for (const Level& level : levels_) {
    const bool is_fixed = !level.varies && level.first_length > 0;
    type.shape.push_back(is_fixed ? static_cast<int64_t>(level.first_length) : kRagged);
  }
  if (const std::string_view problem = TypeProblem(type); !problem.empty())
    throw DataError(problem);
  return type;
}

uint64_t LooseColumn::size() const {
  uint64_t size = values_.size() + characters_.lists * sizeof(int64_t);
  for (const Level& level : levels_) size += level.offsets.size();
  return size;
}

void LooseColumn::PadTo(size_t rows) {
  const size_t missing = rows - present_.size();
  std::fill_n(present_.Extend(missing), missing, std::byte{0});
}

Column LooseColumn::Finish(size_t rows) {
  PadTo(rows);
  Feature stored = type();
  const bool has_gaps = std::ranges::count(present_.bytes(), std::byte{0}) > 0;
  stored.nullable = has_gaps || dtype_ == DType::kNull;
  // With a fixed shape, each missing row would take the shape's full size, and nothing here bounds
  // that memory. So the first dimension is stored as ragged.
  if (has_gaps && !stored.shape.empty()) stored.shape[0] = kRagged;
  Column column(stored);
  column.rows = rows;
  for (size_t depth = 0; depth < column.offsets.size(); ++depth) {
    Level& level = depth < levels_.size() ? levels_[depth] : characters_;
    level.WriteOffsets();
    column.offsets[depth] = std::move(level.offsets);
  }
  if (!values_.empty()) column.values = std::move(values_);
  if (has_gaps && dtype_ != DType::kNull && column.offsets.empty())
    column.values = Spread(column.values, SizeOf(dtype_), present_.bytes(), false);
  if (has_gaps && !column.offsets.empty())
    column.offsets[0] = Spread(column.offsets[0], sizeof(int64_t), present_.bytes(), true);
  if (stored.nullable) column.validity = std::move(present_);
  return column;
}

LooseRows::Entry& LooseRows::Find(std::string_view name) {
  if (next_ >= entries_.size() || entries_[next_].name != name) {
    const auto known = positions_.find(name);
    next_ = known != positions_.end() ? known->second : entries_.size();
  }
  if (next_ == entries_.size()) {
    if (next_ == kMaxColumns) throw DataError("there are more than 100,000 columns");
    Entry& entry = entries_.emplace_back(Entry{std::string(name), {}, {std::string(field_)}});
    if (choice_.Wants(name)) entry.column.emplace(name, choice_);
    positions_[entry.name] = next_;
  }
  return entries_[next_++];
}

LooseColumn* LooseRows::Begin(std::string_view name) {
  std::optional<LooseColumn>& column = Find(name).column;
  if (!column) return nullptr;
  if (column->present_.size() > rows_) throw DataError("this row has it twice");
  column->PadTo(rows_);
  column->present_.AppendValue(uint8_t{1});
  return &*column;
}

void LooseRows::EndRow() {
  ++rows_;
  field_ = {};
  next_ = 0;
}

bool LooseRows::Reach(uint64_t bytes) const {
  uint64_t size = rows_ * (1 + entries_.size() * sizeof(int64_t));
  for (const Entry& entry : entries_) size += entry.column ? entry.column->size() : 0;
  return size >= bytes;
}

std::vector<ColumnOrigin> LooseRows::origins() const {
  std::vector<ColumnOrigin> origins;
  for (const Entry& entry : entries_) origins.push_back(entry.origin);
  return origins;
}

Batch LooseRows::Take() {
  Schema schema;
  Batch batch{nullptr, {}, std::exchange(rows_, 0)};
  for (auto& [name, column, origin] : entries_) {
    schema.push_back({name, column ? column->type() : Feature{DType::kNull, {}, true}});
    batch.columns.push_back(column ? std::make_shared<Column>(column->Finish(batch.num_rows))
                                   : nullptr);
  }
  batch.schema = std::make_shared<const Schema>(std::move(schema));
  positions_.clear();
  entries_.clear();
  return batch;
}

}  // namespace headrace
