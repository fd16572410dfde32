// Examples to columns, a block of records at a time and in two steps. The first notes where each
// wanted feature lies, in whatever order the record has them. The second fills one column at a
// time, so each of its loops deals with a single type.
#include <algorithm>
#include <array>
#include <optional>
#include <vector>

#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"
#include "payload/example_values.h"
#include "payload/key_table.h"
#include "payload/known_entries.h"
#include "payload/parser.h"

namespace headrace {
namespace {

// A cell is one feature of one record. These limits let a block's cells and its records fit in the
// L1 and L2 caches together.
constexpr size_t kCellsPerBlock = 2560;
constexpr size_t kBytesPerBlock = 64 << 10;
constexpr int64_t kMostCredit = 400'000;

// The fast path for a column of single int64s or floats: whether it applies, and what a missing row
// holds if one is allowed.
struct ScalarPlan {
  bool applies = false;
  bool may_be_missing = false;
  bool missing_is_valid = false;
  uint64_t fill = 0;
};

ScalarPlan PlanScalars(const Feature& type) {
  if ((type.dtype != DType::kInt64 && type.dtype != DType::kFloat32) || !type.shape.empty())
    return {};
  if (!type.default_value) return {true, type.nullable, false, 0};
  ScalarPlan plan{true, true, true, 0};
  const Buffer fill = DefaultRow(type).values;
  std::memcpy(&plan.fill, fill.data(), fill.size());
  return plan;
}

// Appends all the cells and returns true, or appends nothing if any is not a single value of kKind.
// Missing cells are common and random, so they take no branch.
template <Kind kKind, class T>
bool TryAppendScalars(std::span<const ValueList> cells, const ScalarPlan& plan, Column& column) {
  T* values = column.values.Extend<T>(cells.size());
  const uint64_t fill = plan.fill;
  uint64_t misfit = 0;
  if (plan.may_be_missing) {
#pragma GCC unroll 4
    for (const ValueList cell : cells) {
      const uint64_t missing = 0 - uint64_t{cell.is_missing()};
      misfit |= cell.UnlikeSingle(kKind) & ~missing;
      *values++ = static_cast<T>(cell.number() | (fill & missing));
    }
  } else {
#pragma GCC unroll 4
    for (const ValueList cell : cells) {
      misfit |= cell.UnlikeSingle(kKind);
      *values++ = static_cast<T>(cell.number());
    }
  }
  if (misfit != 0) {
    column.values.Resize(column.rows * sizeof(T));
    return false;
  }
  if (column.type.nullable) {
    auto* valid = column.validity.Extend<uint8_t>(cells.size());
    const uint8_t always = plan.missing_is_valid ? 1 : 0;
#pragma GCC unroll 4
    for (const ValueList cell : cells) *valid++ = always | (cell.is_missing() ? 0 : 1);
  }
  column.rows += cells.size();
  return true;
}

class ExampleParser final : public PayloadParser {
 public:
  ExampleParser(const Schema& schema, bool with_lists, const Declarations& declarations)
      : with_lists_(with_lists) {
    for (const Field& field : schema) {
      Plan& plan = plans_.emplace_back(Plan{field.name});
      const auto declared = declarations.find(field.name);
      if (declared == declarations.end() || declared->second.is_plain()) {
        plan.keys = {KeyFor(field.name)};
        plan.scalars = PlanScalars(field.type);
        continue;
      }
      plan.declared = declared->second;
      for (const std::string& key : plan.declared->Keys()) plan.keys.push_back(KeyFor(key));
    }
    block_rows_ = std::clamp<size_t>(kCellsPerBlock / (keys_.size() + 1), 1, 255) | 1;
    cells_.resize(block_rows_ * (keys_.size() + 1));
  }

  void Parse(std::span<const ByteSpan> payloads,
             std::span<const std::shared_ptr<Column>> columns) override {
    for (size_t first = 0; first < payloads.size();) {
      scanner_.Reset();
      size_t rows = 0;
      for (size_t bytes = 0;
           rows < block_rows_ && bytes < kBytesPerBlock && first + rows < payloads.size(); ++rows) {
        bytes += payloads[first + rows].size();
      }
      for (size_t key = 0; key < keys_.size(); ++key) std::fill_n(Cells(key), rows, ValueList());
      for (size_t row = 0; row < rows; ++row) {
        try {
          Scan(payloads[first + row], row);
        } catch (const DataError& error) {
          throw DataError({.record = first + row}, NotAnExample(with_lists_, error.problem()));
        }
      }
      for (uint32_t field = 0; field < columns.size(); ++field) {
        Fill(plans_[field], {first, first + rows}, *columns[field]);
      }
      first += rows;
    }
  }

 private:
  // Says which features a column is read from, and how.
  struct Plan {
    std::string name;
    std::vector<uint32_t> keys{};
    ScalarPlan scalars{};
    std::optional<Declared> declared{};
  };

  uint32_t KeyFor(const std::string& name) {
    const uint32_t key = keys_.FindUnpadded(name);
    return key != KeyTable::kAbsent ? key : keys_.Add(name);
  }

  ValueList* Cells(size_t key) { return &cells_[key * block_rows_]; }

  // Fills the cells of one row from `record`.
  void Scan(ByteSpan record, size_t row) {
    if (TryScanKnown(record, cells_.data() + row)) return;
    const std::span<const ExampleScanner::Entry> entries = scanner_.ScanFeatures(record);
    found_.resize(entries.size());
    keys_.FindEach(entries, found_.data());
    for (size_t i = 0; i < entries.size(); ++i)
      cells_[FirstCellOf(found_[i], entries[i].name) + row] = entries[i].values;
    if (with_lists_) ScanLists(row);
  }

  // Does the same more quickly for a record that is one map of features, as long as most entries
  // have known heads. `row` is the row's cell of the first key.
  bool TryScanKnown(ByteSpan record, ValueList* row) {
    constexpr int64_t kMissCost = 200;  // as bytes of known entries, which save that much time
    if (credit_ < 0 || record.empty()) return false;
    ByteCursor in(record);
    const wire::Field map = wire::ReadField(in);
    if (map.tag != wire::Tag(1) || !in.empty()) return false;
    credit_ = std::min(credit_ + std::ssize(record), kMostCredit);
    for (ByteSpan rest = map.bytes; !(rest = known_.Take(rest, row)).empty(); rest = in.rest()) {
      in = ByteCursor(rest);
      const wire::Field field = wire::ReadField(in);
      if (field.tag != wire::Tag(1)) continue;
      const auto [name, values] = scanner_.ReadEntry(field.bytes);
      const uint32_t cell = FirstCellOf(keys_.Find(name), name);
      row[cell] = values;
      if (known_.Learn(rest.first(rest.size() - in.rest().size()), cell)) credit_ -= kMissCost;
    }
    return true;
  }

  // Returns where the cells of a key start. Features that no column wants share some spare ones.
  [[nodiscard]] uint32_t FirstCellOf(uint32_t key, ByteSpan name) const {
    if (key == KeyTable::kAbsent) CheckFeatureName(name);
    return static_cast<uint32_t>(std::min<size_t>(key, keys_.size()) * block_rows_);
  }

  void ScanLists(size_t row) {
    for (const auto& [name, steps] : scanner_.ScanFeatureLists()) {
      const uint32_t field = keys_.Find(name);
      if (field == KeyTable::kAbsent) {
        CheckFeatureName(name);
        continue;
      }
      ValueList& cell = Cells(field)[row];
      if (!cell.is_missing() && !cell.is_sequence()) {
        throw DataError(fmt::format("{} names both a feature and a list", Quoted(AsText(name))));
      }
      cell = steps;
    }
  }

  void Fill(const Plan& plan, Range rows, Column& column) {
    const std::span<const ValueList> cells(Cells(plan.keys[0]), rows.size());
    if (plan.scalars.applies &&
        (column.type.dtype == DType::kInt64
             ? TryAppendScalars<Kind::kInt64, uint64_t>(cells, plan.scalars, column)
             : TryAppendScalars<Kind::kFloat, uint32_t>(cells, plan.scalars, column))) {
      return;
    }
    ColumnBuilder builder(column);
    std::vector<ValueList> features;
    for (size_t row = 0; row < cells.size(); ++row) {
      try {
        if (!plan.declared) {
          appender_.AppendRow(cells[row], builder);
          continue;
        }
        features.clear();
        for (const uint32_t key : plan.keys) features.push_back(Cells(key)[row]);
        appender_.AppendDeclared(*plan.declared, features, builder);
      } catch (const DataError& error) {
        throw DataError({.record = rows.begin + row},
                        fmt::format("feature {}: {}", Quoted(plan.name), error.problem()));
      }
    }
  }

  bool with_lists_;
  size_t block_rows_ = 1;  // odd, so that the cells of one row do not compete for a few cache sets
  std::vector<ValueList> cells_;
  std::vector<Plan> plans_;
  KeyTable keys_;
  std::vector<uint32_t> found_;  // the key of each of one record's entries
  KnownEntries known_;
  int64_t credit_ = kMostCredit;  // known_ is given up once its misses have used this up
  ExampleScanner scanner_;
  ValueAppender appender_;
};

}  // namespace

std::unique_ptr<PayloadParser> MakeExampleParser(const Schema& schema, bool with_lists,
                                                 const Declarations& declarations) {
  return std::make_unique<ExampleParser>(schema, with_lists, declarations);
}

}  // namespace headrace
