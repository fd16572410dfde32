#pragma once

#include "base/lazy.h"
#include "base/partition.h"
#include "table/table.h"

namespace headrace {

// One column of numbers, whose rows can be read in part. A scalar counts as a list of one, and a
// missing row as empty. Where a table cannot read parts itself, whole rows of that column are read.
class ListColumn {
 public:
  ListColumn(TablePtr table, size_t field) : table_(std::move(table)), field_(field) {}

  // Returns a part for each row, as long as that row's list.
  [[nodiscard]] Partition MeasureRows() const;

  // Holds one thread's working memory. It must not outlive its column.
  class Reader {
   public:
    Reader(const ListColumn& column, uint64_t epoch);

    // Appends the values of `parts`, which are not empty. `lengths` is what MeasureRows() gave.
    void Read(std::span<const RowPart> parts, const Partition& lengths, Buffer& out);

    // The reader of all the table's columns.
    [[nodiscard]] TableReader& table() const { return *in_parts_; }
    [[nodiscard]] size_t field() const { return column_.field_; }

   private:
    // Reads the rows of the first few parts.
    void Fetch(std::span<const RowPart> parts, const Partition& lengths);

    const ListColumn& column_;
    uint64_t epoch_;
    std::unique_ptr<TableReader> in_parts_;
    std::unique_ptr<TableReader> whole_;
    std::shared_ptr<Column> fetched_;
    std::vector<uint64_t> fetched_rows_;  // sorted
  };

 private:
  [[nodiscard]] std::optional<Partition> MeasureWithoutValues() const;
  // The table with no other column.
  [[nodiscard]] const Table& alone() const;

  TablePtr table_;
  size_t field_;
  Lazy<TablePtr> alone_;
};

}  // namespace headrace
