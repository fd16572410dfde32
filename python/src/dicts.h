#pragma once

#include "column/loose_rows.h"
#include "python/src/values.h"

namespace headrace::python {

// Turns dicts into rows, keeping the dtypes and shapes of their values. An inner dict's items are
// columns with dotted names, and each dict within a list is one value of dtype json.
class DictReader {
 public:
  // `choice` and `rows` must outlive the reader.
  DictReader(const ColumnChoice& choice, LooseRows& rows) : choice_(choice), rows_(rows) {}

  // Appends one dict as a row. Throws TypeError or DataError, after which the rows are unusable.
  void Read(nb::handle row);
  // Appends a row that has only the item `name`, and throws as Read() does.
  void ReadItem(std::string_view name, nb::handle value);

 private:
  void AddItems(nb::handle mapping, const std::string& prefix);
  void AddItem(std::string_view name, nb::handle value);
  void AddValue(nb::handle value, size_t depth, LooseColumn& column);
  void AddArray(nb::handle value, size_t depth, LooseColumn& column);
  [[nodiscard]] bool IsMapping(nb::handle value) const;

  const ColumnChoice& choice_;
  LooseRows& rows_;
  Values values_;
  nb::object mapping_type_ = nb::module_::import_("collections.abc").attr("Mapping");
};

// Returns a batch with a column for each item of `columns`: a list of rows, a plain array of
// numbers, or a Masked, Ragged or Bytes, whose memory it shares. The batch has as many rows as its
// first column, and the caller checks the others. Throws TypeError or UsageError.
Batch BatchOfColumns(const nb::dict& columns);

}  // namespace headrace::python
