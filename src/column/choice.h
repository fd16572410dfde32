#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "headrace/schema.h"

namespace headrace {

// The column of an array that has no name.
inline constexpr std::string_view kArrayColumn = "array";

// Which columns to take from rows whose own are not known yet. The fields of a struct or an object
// are columns with dotted names.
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

  // kNull unless a schema gives it.
  [[nodiscard]] DType DTypeOf(std::string_view name) const {
    return names && Wants(name) ? names->find(name)->second : DType::kNull;
  }

  std::optional<std::map<std::string, DType, std::less<>>> names;  // all, if there are none
  // What numbers that were written with a decimal point become, where no schema says.
  DType decimals = DType::kFloat64;
};

}  // namespace headrace
