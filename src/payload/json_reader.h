// JSON objects as rows: those that json_writer.h describes, and anyone else's.
#pragma once

#include <memory>
#include <string_view>

#include "column/loose_rows.h"

namespace headrace {

// The members of an inner object are columns with dotted names, and those of a list of objects are
// lists. An empty list does not say which members it would have: it is an empty row of each column
// within it that `choice` names, and otherwise a column of its own. For one thread.
class JsonReader {
 public:
  // Both must outlive the reader.
  JsonReader(const ColumnChoice& choice, LooseRows& rows);
  ~JsonReader();

  // Adds a row. Buffer::kSlack readable bytes must follow `line`. Throws DataError, after which the
  // rows are of no use.
  void Read(std::string_view line);

 private:
  class Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace headrace
