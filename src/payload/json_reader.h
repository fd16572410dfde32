// Reads JSON objects as rows, whether json_writer.h or any other program wrote them.
#pragma once

#include <memory>
#include <string_view>

#include "column/loose_rows.h"

namespace headrace {

// The members of an inner object become columns with dotted names, and the members of a list of
// objects become columns of lists. An empty list does not say which members it would have. So it
// becomes an empty row of each column within it that `choice` knows, and otherwise a column of its
// own. A reader is not thread-safe.
class JsonReader {
 public:
  // `choice` and `rows` must outlive the reader.
  JsonReader(const ColumnChoice& choice, LooseRows& rows);
  ~JsonReader();

  // Parses a row, and changes nothing else. `line` must last until AddRow() has returned, and
  // Buffer::kSlack readable bytes must follow it. Throws DataError.
  void Parse(std::string_view line);
  // Adds the row that was parsed. Throws DataError or NeedsJson, after which the rows are unusable.
  void AddRow();

 private:
  class Impl;

  std::unique_ptr<Impl> impl_;
};

}  // namespace headrace
