// Parses the text of one row of JSON Lines.
#pragma once

#include <simdjson.h>

#include <string>
#include <string_view>
#include <vector>

#include "column/choice.h"

namespace headrace {

// Only the values that become columns are parsed, so no other can be a fault. Python's NaN and
// Infinity come out as float tags. A parser is not thread-safe.
class JsonParser {
 public:
  // `choice` must outlive the parser.
  explicit JsonParser(const ColumnChoice& choice) : choice_(choice) {}

  // Returns the row, which lasts until the next call. A field that is not wanted may be null in it,
  // and one that is read as JSON is a number for TextOf(). Buffer::kSlack readable bytes must
  // follow `line`. Throws DataError.
  simdjson::dom::object Parse(std::string_view line);
  [[nodiscard]] std::string_view TextOf(simdjson::dom::element stand_in) const {
    return texts_[uint64_t(stand_in)];
  }

 private:
  // Appends to `simplified_` the object or array `json`, whose members are named `prefix` and their
  // keys. Returns whether it is valid.
  bool Simplify(std::string_view json, const std::string& prefix, bool is_in_list);
  void SimplifyMember(const std::string& name, std::string_view value, bool is_in_list);
  std::string NameOf(std::string_view key);
  [[noreturn]] void BlameColumn();

  const ColumnChoice& choice_;
  simdjson::dom::parser parser_;
  std::string simplified_;
  std::vector<std::string_view> texts_;
};

}  // namespace headrace
