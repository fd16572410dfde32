// Which columns to make of a source whose fields may be nested, and are not known yet.
#pragma once

#include <exception>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/schema.h"

namespace headrace {

// The column name given to an array that has no name of its own.
inline constexpr std::string_view kArrayColumn = "array";

// Returns whether the column `name` is a field of the struct `outer`, at any depth.
inline bool IsWithin(std::string_view name, std::string_view outer) {
  return name.size() > outer.size() && name[outer.size()] == '.' && name.starts_with(outer);
}

// Where in its source a column comes from.
struct ColumnOrigin {
  std::string field{};            // the top-level field that holds it, or "" if that is the column
  bool was_empty_object = false;  // in some row
};

// How nested fields are read, beyond the rule that a struct's fields are columns with dotted names.
struct Nesting {
  bool operator==(const Nesting&) const = default;

  // The fields that are each one column of dtype json.
  std::set<std::string, std::less<>> json{};
  // For each list of structs that is empty in some row, the columns that it then stands for.
  std::map<std::string, std::vector<std::string>, std::less<>> lists{};
};

// Thrown to a caller that can read its source again: a field does not fit flat columns, and must
// be added to Nesting::json. It is no Error, so that handlers of bad data let it pass.
struct NeedsJson : std::exception {
  explicit NeedsJson(std::string_view name) : field(name) {}

  std::string field;
};

struct ColumnChoice {
  [[nodiscard]] bool Wants(std::string_view name) const;
  // Returns whether the column `name` is wanted, or any column within it.
  [[nodiscard]] bool WantsAnyOf(std::string_view name) const;
  [[nodiscard]] bool ReadsAsJson(std::string_view name) const {
    return nesting.json.contains(name);
  }
  // Returns whether any field within the struct `outer` is read as JSON.
  [[nodiscard]] bool HasJsonWithin(std::string_view outer) const;

  // Calls `visit` with each column that is known to lie within the struct `outer`.
  void ForEachWithin(std::string_view outer,
                     const std::function<void(const std::string&)>& visit) const;

  // Returns the dtype that the caller's schema gives the column, or kNull if it gives none.
  [[nodiscard]] DType DTypeOf(std::string_view name) const;

  // Returns whether NeedsJson may be thrown for `field`.
  [[nodiscard]] bool MayBecomeJson(std::string_view field) const {
    return can_reread && (Wants(field) || nesting.lists.contains(field)) && !ReadsAsJson(field);
  }

  // The wanted columns and their dtypes. If this is unset, every column is wanted.
  std::optional<std::map<std::string, DType, std::less<>>> names{};
  // Whether the name of a struct in `names` stands for all its columns.
  bool takes_structs = false;
  Nesting nesting{};
  // Whether the caller handles NeedsJson. Otherwise a field that does not fit is a DataError.
  bool can_reread = false;
  // Whether Arrow's JSON extension type gives the dtype json unasked, and not string.
  bool takes_json_type = false;
  // The dtypes that columns are cast to later, by a cast that may round.
  std::map<std::string, DType> casts{};
  // The dtype of numbers written with a decimal point, in columns that no schema gives a dtype.
  DType decimals = DType::kFloat64;
};

}  // namespace headrace
