#include "formats/spool/findings.h"

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/spelling.h"
#include "base/text.h"
#include "column/builder.h"
#include "column/loose_rows.h"
#include "column/serialize.h"
#include "column/summary.h"
#include "table/classes.h"

namespace headrace {
namespace {

bool FitsDouble(uint64_t magnitude) {
  return BitWidth(magnitude) <= 53U + static_cast<unsigned>(std::countr_zero(magnitude));
}

// Returns whether the column has an integer below 0, and whether it has one that float64 rounds.
std::pair<bool, bool> FindExtremes(const Column& column) {
  const DType dtype = column.type.dtype;
  if (dtype != DType::kInt64 && dtype != DType::kUInt64) return {};
  const std::span<const uint64_t> values = column.Values<uint64_t>();
  uint64_t all_bits = 0;
  for (const uint64_t value : values) all_bits |= value;
  const auto is_negative = [&](uint64_t value) { return IsSigned(dtype) && value >> 63 != 0; };
  const auto fits = [&](uint64_t value) { return FitsDouble(is_negative(value) ? -value : value); };
  return {is_negative(all_bits), all_bits >> 53 != 0 && !std::ranges::all_of(values, fits)};
}

// A single value counts as a list of one, but rows with no values fit any depth.
std::vector<int64_t> WiderShape(const ColumnSummary& a, const ColumnSummary& b) {
  std::vector<int64_t> shape(std::max(a.type.shape.size(), b.type.shape.size()));
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    const auto length = [&](const ColumnSummary& column, const ColumnSummary& other) {
      if (dim < column.type.shape.size()) return column.type.shape[dim];
      return column.values > 0 ? 1 : other.type.shape[dim];
    };
    shape[dim] = length(a, b) == length(b, a) ? length(a, b) : kRagged;
  }
  return shape;
}

}  // namespace

Findings::Findings(const LooseBatch& empty, uint64_t rows)
    : rows_(rows), units_(empty.units), damage_(empty.damage), has_schema_(empty.has_schema) {
  if (empty.classes) classes_.insert(*empty.classes);
  for (size_t i = 0; i < empty.rows.schema->size(); ++i) {
    const auto& [name, type] = (*empty.rows.schema)[i];
    Found column{{name, type, rows, type.dtype == DType::kNull ? 0 : rows}};
    if (!empty.origins.empty()) column.origin = empty.origins[i];
    if (column.origin.field.empty()) column.origin.field = name;
    Add(std::move(column));
  }
}

Findings::Findings(const LooseBatch& batch, const ColumnChoice& choice, bool skips_types)
    : Findings(batch, batch.rows.num_rows) {
  json_ = choice.nesting.json;
  std::map<std::string_view, std::vector<bool>> struct_rows;
  for (size_t i = 0; i < columns_.size(); ++i) {
    Found& found = columns_[i];
    const Feature narrowest = {found.type.dtype, found.type.shape};
    const std::shared_ptr<Column>& column = batch.rows.columns[i];
    ColumnSummary& summary = found;
    const bool is_read = column && choice.Wants(found.name);
    summary = is_read ? Summarize(found.name, *column) : ColumnSummary{found.name};
    if (!is_read) continue;
    found.stored_bytes = SizeInMemory(*column);
    found.type = skips_types ? Feature() : narrowest;
    while (found.present > 0 && !column->IsValid(found.first_row)) ++found.first_row;
    if (!choice.can_reread) continue;

    std::tie(found.has_negative, found.has_wide) = FindExtremes(*column);
    if (found.origin.field == found.name) continue;
    std::vector<bool>& has_struct =
        struct_rows.try_emplace(found.origin.field, rows_).first->second;
    for (size_t row = found.first_row; row < rows_; ++row) {
      if (column->IsValid(row)) has_struct[row] = true;
    }
  }
  for (const auto& [field, rows] : struct_rows)
    field_rows_.emplace(field, std::ranges::count(rows, true));
  RefuseKeysAsData(choice);
}

void Findings::Add(Found column) {
  if (columns_.size() == kMaxColumns) throw DataError("there are more than 100,000 columns");
  positions_.emplace(column.name, columns_.size());
  columns_.push_back(std::move(column));
}

void Findings::Append(const Findings& later, const ColumnChoice& choice) {
  for (const auto& [column, warning] : later.units_) {
    const std::string& earlier = units_.try_emplace(column, warning).first->second;
    if (earlier != warning) {
      throw DataError(
          fmt::format("{}, but in earlier rows {}; cast them to one unit", warning, earlier));
    }
  }
  const size_t known = columns_.size();
  for (const Found& column : later.columns_) try {
      const auto position = positions_.find(column.name);
      if (position == positions_.end()) {
        Add(column);
      } else {
        Widen(column, columns_[position->second], choice.can_reread);
      }
    } catch (const DataError& error) {
      if (choice.MayBecomeJson(column.origin.field)) throw NeedsJson(column.origin.field);
      throw DataError({.record = column.first_row},
                      fmt::format("column {}: {}", Quoted(column.name), error.problem()));
    }
  rows_ += later.rows_;
  for (const auto& [field, rows] : later.field_rows_) field_rows_[field] += rows;
  classes_.insert(later.classes_.begin(), later.classes_.end());
  damage_.insert(damage_.end(), later.damage_.begin(), later.damage_.end());
  json_.insert(later.json_.begin(), later.json_.end());
  has_schema_ |= later.has_schema_;
  if (columns_.size() > known) RefuseKeysAsData(choice);
}

// With `is_strict`, a list is never taken for a list of lists.
void Findings::Widen(const Found& part, Found& total, bool is_strict) {
  const auto has_nulls = [](const Found& column, const Found& other) {
    return column.type.dtype == DType::kNull && column.values > 0 &&
           other.type.dtype != DType::kNull;
  };
  const auto is_shallower = [](const Found& column, const Found& other) {
    const size_t depth = column.type.shape.size();
    return depth > 0 && depth < other.type.shape.size() && column.values > 0;
  };
  const std::optional<DType> dtype = WiderDType(total.type.dtype, part.type.dtype);
  if (!dtype || has_nulls(part, total) || has_nulls(total, part))
    ThrowUnlike(part.type.dtype, total.type.dtype);
  if (is_strict && (is_shallower(part, total) || is_shallower(total, part))) ThrowUnlikeDepths();
  total.has_negative |= part.has_negative;
  total.has_wide |= part.has_wide;
  if (IsFloat(*dtype) ? total.has_wide : *dtype == DType::kUInt64 && total.has_negative)
    throw DataError(fmt::format("{} cannot hold all its integers exactly", DTypeName(*dtype)));

  total.type = {*dtype, WiderShape(total, part), total.type.nullable || part.type.nullable};
  total.origin.was_empty_object |= part.origin.was_empty_object;
  AddCounts(part, total);
}

// Where rows use their own keys, a column for each would take room that grows with the square.
void Findings::RefuseKeysAsData(const ColumnChoice& choice) const {
  constexpr uint64_t kManyColumns = 100;
  constexpr uint64_t kMostCellsPerValue = 16;
  struct Cells {
    uint64_t columns = 0;
    uint64_t filled = 0;
  };
  if (field_rows_.empty() || has_schema_ || columns_.size() <= kManyColumns) return;
  std::map<std::string_view, Cells> structs;
  for (const Found& column : columns_) {
    Cells& cells = structs[column.origin.field];
    cells.columns += column.present > 0 ? 1 : 0;
    cells.filled += column.present;
  }
  for (const auto& [field, rows] : field_rows_) {
    const auto [columns, filled] = structs[field];
    if (columns > kManyColumns && columns * rows > kMostCellsPerValue * filled &&
        choice.MayBecomeJson(field))
      throw NeedsJson(field);
  }
}

std::vector<std::string> Findings::InnerColumns(const std::string& name) const {
  std::vector<std::string> names;
  for (auto inner = positions_.lower_bound(name + '.');
       !has_schema_ && inner != positions_.end() && IsWithin(inner->first, name); ++inner)
    names.push_back(inner->first);
  return names;
}

bool Findings::Refine(ColumnChoice& choice) const {
  const Nesting before = choice.nesting;
  const auto make_json = [&](const std::string& name) {
    if (choice.MayBecomeJson(name)) choice.nesting.json.insert(name);
  };
  const auto is_struct = [&](const Found& column) {
    return column.type.dtype == DType::kNull && !InnerColumns(column.name).empty();
  };
  for (const Found& column : columns_) {
    // An empty object says no more than missing fields do, if other rows have any.
    if (column.origin.was_empty_object && !is_struct(column)) make_json(column.name);
    // The same key made a tag in some rows, and an ordinary object in others.
    const bool may_be_tag =
        !has_schema_ && (column.type.dtype == DType::kBytes || IsFloat(column.type.dtype));
    for (const char* key : {".bytes", ".base64", ".float"}) {
      if (may_be_tag && positions_.contains(column.name + key)) make_json(column.origin.field);
    }
    if (!choice.can_reread || column.type.shape.empty() || !is_struct(column)) continue;
    std::vector<std::string> inner = InnerColumns(column.name);
    std::erase_if(
        inner, [&](const std::string& name) { return is_struct(columns_[positions_.at(name)]); });
    choice.nesting.lists.try_emplace(column.name, std::move(inner));
  }
  // A field that is JSON has no columns to fill.
  std::erase_if(choice.nesting.lists, [&](const auto& list) {
    return std::ranges::any_of(choice.nesting.json, [&](const std::string& field) {
      return list.first == field || IsWithin(list.first, field);
    });
  });
  return choice.nesting != before;
}

void Findings::Forget(std::string_view name) {
  positions_.clear();
  field_rows_.erase(std::string(name));
  for (Found& column : std::exchange(columns_, {})) {
    if (column.name != name && !IsWithin(column.name, name)) Add(std::move(column));
  }
}

Nesting Findings::Affecting(const Nesting& nesting) const {
  Nesting own;
  for (const std::string& name : nesting.json) {
    const auto inner = positions_.lower_bound(name + '.');
    const bool is_here =
        positions_.contains(name) || (inner != positions_.end() && IsWithin(inner->first, name));
    if (is_here && !json_.contains(name)) own.json.insert(name);
  }
  for (const auto& list : nesting.lists) {
    const auto position = positions_.find(list.first);
    if (position != positions_.end() && !columns_[position->second].type.shape.empty())
      own.lists.insert(list);
  }
  return own;
}

std::vector<ColumnSummary> Findings::Columns(const ColumnChoice& choice) const {
  std::vector<ColumnSummary> columns;
  for (const Found& found : columns_) {
    const bool is_empty = found.type.dtype == DType::kNull && found.values == 0;
    const std::vector<std::string> inner =
        is_empty ? InnerColumns(found.name) : std::vector<std::string>();
    // A struct that is null in some row would otherwise pass for a column with no values.
    if (!inner.empty() && choice.names && !choice.takes_structs && choice.Wants(found.name)) {
      throw KeyError(
          fmt::format("{} is a struct; name its fields, such as {}, or give it the dtype json",
                      Quoted(found.name), Quoted(inner[0])));
    }
    // Where a struct is null its columns are missing, which says as much.
    if (!inner.empty() && found.type.shape.empty()) continue;
    Feature& type = columns.emplace_back(static_cast<const ColumnSummary&>(found)).type;
    type.nullable |= found.present < rows_ || type.dtype == DType::kNull;
    // A chat then has the same type whether its source has JSON for each message or for them all.
    if (type.dtype == DType::kJson) type.shape.clear();
  }
  for (const std::string& name : choice.nesting.json) {
    if (rows_ == 0 || positions_.contains(name) || !choice.Wants(name) ||
        choice.DTypeOf(name) != DType::kNull)
      continue;
    throw KeyError(fmt::format("as_json names no field {}; the columns are {}",
                               QuotedWithHint(name, NamesOf(columns)), ListNames(columns)));
  }
  return columns;
}

std::shared_ptr<const std::vector<std::string>> Findings::Conclude(
    const ColumnChoice& choice, std::vector<std::string>& warnings) const {
  for (const auto& [column, warning] : units_) {
    if (choice.DTypeOf(column) == DType::kNull) warnings.push_back(warning);
  }
  JoinedClasses classes;
  for (const std::vector<std::string>& names : classes_) classes.Add(names);
  return classes.Agreed(warnings);
}

void Findings::AppendTo(Buffer& out) const {
  const auto append_list = [&](const auto& items, auto append) {
    AppendVarint(items.size(), out);
    for (const auto& item : items) append(item);
  };
  const auto append_text = [&](const std::string& text) { AppendText(text, out); };
  AppendVarint(rows_, out);
  out.AppendValue(has_schema_);
  append_list(columns_, [&](const Found& column) {
    ColumnSummary summary = column;
    summary.type.nullable |= summary.type.dtype == DType::kNull;
    AppendSummary(summary, out);
    append_text(column.origin.field);
    AppendVarint(column.first_row, out);
    for (const bool flag : {column.origin.was_empty_object, column.has_negative, column.has_wide,
                            column.type.nullable})
      out.AppendValue(flag);
  });
  append_list(json_, append_text);
  append_list(field_rows_, [&](const auto& entry) {
    append_text(entry.first);
    AppendVarint(entry.second, out);
  });
  append_list(units_, [&](const auto& entry) {
    append_text(entry.first);
    append_text(entry.second);
  });
  append_list(classes_, [&](const auto& names) { append_list(names, append_text); });
  append_list(damage_, [&](const Damage& damage) {
    AppendVarint(damage.offset, out);
    AppendVarint(damage.size, out);
    append_text(damage.problem);
  });
}

Findings Findings::Read(ByteCursor& in, const std::string& file) {
  const auto read_list = [&](auto read) {
    for (size_t left = in.Count("a list's length"); left > 0; --left) read();
  };
  const auto text = [&] { return std::string(in.Text("a name")); };
  const auto number = [&] { return in.Varint("a count"); };
  const auto flag = [&] { return in.VarintUpTo(1, "a flag") == 1; };
  Findings found;
  found.rows_ = number();
  found.has_schema_ = flag();
  read_list([&] {
    Found column{ReadSummary(in), {text()}, number()};
    for (bool* each : {&column.origin.was_empty_object, &column.has_negative, &column.has_wide,
                       &column.type.nullable})
      *each = flag();
    found.Add(std::move(column));
  });
  read_list([&] { found.json_.insert(text()); });
  read_list([&] { found.field_rows_.insert({text(), number()}); });
  read_list([&] { found.units_.insert({text(), text()}); });
  read_list([&] {
    std::vector<std::string> names;
    read_list([&] { names.push_back(text()); });
    found.classes_.insert(std::move(names));
  });
  read_list([&] { found.damage_.push_back({file, number(), number(), text()}); });
  return found;
}

Findings JoinFindings(std::vector<Findings> files, ColumnChoice& choice,
                      const std::function<std::string(size_t file)>& name_of) {
  for (const Findings& each : files)
    choice.nesting.json.insert(each.json().begin(), each.json().end());
  while (true) {
    for (Findings& each : files) {
      for (const std::string& field : each.Affecting(choice.nesting).json) each.Forget(field);
    }
    Findings all;
    size_t file = 0;
    try {
      for (; file < files.size(); ++file) all.Append(files[file], choice);
      all.Refine(choice);
      return all;
    } catch (const NeedsJson& nested) {
      choice.nesting.json.insert(nested.field);
    } catch (const DataError& error) {
      throw DataError({name_of(file)}, error.problem());
    }
  }
}

}  // namespace headrace
