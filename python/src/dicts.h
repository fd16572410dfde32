#pragma once

#include "column/loose_rows.h"
#include "python/src/values.h"

namespace headrace::python {

// Turns dicts into rows, keeping the dtypes and shapes of their values. An inner dict's items are
// columns with dotted names.
class DictReader {
 public:
  // `rows` must outlive the reader.
  explicit DictReader(LooseRows& rows) : rows_(rows) {}

  // Appends one dict as a row. Throws TypeError or DataError, after which the rows are unusable.
  void Read(nb::handle row);

 private:
  void AddItems(nb::handle mapping, const std::string& prefix);
  void AddValue(nb::handle value, size_t depth, LooseColumn& column);
  void AddArray(nb::handle value, size_t depth, LooseColumn& column);
  [[nodiscard]] bool IsMapping(nb::handle value) const;

  LooseRows& rows_;
  Values values_;
  nb::object mapping_type_ = nb::module_::import_("collections.abc").attr("Mapping");
};

}  // namespace headrace::python
