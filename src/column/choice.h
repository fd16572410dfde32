#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "headrace/schema.h"

namespace headrace {

// The column name given to an array that has no name of its own.
inline constexpr std::string_view kArrayColumn = "array";

// Says which columns to read from a source whose columns are not known yet. The fields of a struct
// or an object are columns with dotted names.
struct ColumnChoice {
  [[nodiscard]] bool Wants(std::string_view name) const { return !names || names->contains(name); }

  // Calls `visit` with each name that was asked for and lies within the struct `outer`.
  template <class Visit>
  void ForEachWithin(std::string_view outer, Visit visit) const {
    if (!names) return;
    const std::string prefix = std::string(outer) + '.';
    for (auto entry = names->lower_bound(prefix);
         entry != names->end() && entry->first.starts_with(prefix); ++entry)
      visit(entry->first);
  }

  // Returns the dtype that the caller's schema gives the column, or kNull if it gives none.
  [[nodiscard]] DType DTypeOf(std::string_view name) const {
    return names && Wants(name) ? names->find(name)->second : DType::kNull;
  }

  // The wanted columns and their dtypes. If this is unset, every column is wanted.
  std::optional<std::map<std::string, DType, std::less<>>> names;
  // The dtype of numbers written with a decimal point, in columns that no schema gives a dtype.
  DType decimals = DType::kFloat64;
};

}  // namespace headrace
