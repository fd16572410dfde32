// Columns with a list in each row, whose items can be counted and read without the rest.
#pragma once

#include "base/lazy.h"
#include "table/table.h"

namespace headrace {

// Returns the items of one row's list. A scalar counts as a list of one, and a missing row as
// empty.
Range ItemsOfRow(const Column& column, size_t row);

// Some columns of a table. Where the table cannot read parts of their lists, whole rows are read.
class ListColumns {
 public:
  ListColumns(TablePtr table, std::vector<size_t> fields)
      : table_(std::move(table)), fields_(std::move(fields)) {}

  [[nodiscard]] const Table& table() const { return *table_; }
  [[nodiscard]] size_t size() const { return fields_.size(); }
  // The columns' numbers in the table's schema. Everywhere else a column is numbered by its place
  // in this list.
  [[nodiscard]] const std::vector<size_t>& fields() const { return fields_; }
  [[nodiscard]] const Field& field(size_t column) const {
    return (*table_->schema())[fields_[column]];
  }
  // Returns the table with only these columns.
  [[nodiscard]] const Table& alone() const;

  struct Request {
    size_t column;
    std::span<const RowPart> parts;  // none is empty
    Column* out;                     // gets their items, as AppendItems() appends them
  };

  // Holds one thread's working memory. It must not outlive its columns.
  class Reader {
   public:
    Reader(const ListColumns& lists, uint64_t epoch);

    // The reader of all the table's columns.
    [[nodiscard]] TableReader& table() const { return *in_place_; }

    // Writes the length of each row's list in `column`.
    void Measure(size_t column, std::span<const uint64_t> rows, uint64_t* lengths);

    // Serves the requests. If they go through the rows in the same order, no row is read twice.
    // `length_of(row)` is the length that was measured, and a DataError says if it has changed.
    void Read(std::span<const Request> requests,
              const std::function<uint64_t(uint64_t row)>& length_of);

   private:
    bool TryInPlace(const Request& request);
    // Reads the first few of `rows` whole.
    void Fetch(std::vector<uint64_t> rows);
    // Returns the place of `row` among those that were fetched.
    [[nodiscard]] std::optional<size_t> FindFetched(uint64_t row) const;
    // Serves the request's first parts, as far as their rows were fetched, and removes them.
    void ServeFetched(Request& request, const std::function<uint64_t(uint64_t)>& length_of) const;

    const ListColumns& lists_;
    uint64_t epoch_;
    std::unique_ptr<TableReader> in_place_;
    std::unique_ptr<TableReader> whole_;
    Batch fetched_;
    std::vector<uint64_t> fetched_rows_;  // sorted
  };

 private:
  TablePtr table_;
  std::vector<size_t> fields_;
  Lazy<TablePtr> alone_;
};

}  // namespace headrace
