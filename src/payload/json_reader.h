// Reads JSON objects as rows, whether json_writer.h or any other program wrote them.
#pragma once

#include <memory>
#include <string_view>

#include "column/loose_rows.h"

namespace headrace {

// The members of an inner object become columns with dotted names, and the members of a list of
// objects become columns of lists. An empty list does not say which members it would have. So it
// becomes an empty row of each column within it that `choice` names, and otherwise a column of its
// own. A reader is not thread-safe.
class JsonReader {
 public:
  // `choice` and `rows` must outlive the reader.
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
