// Hints for names that were mistyped.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

// Returns the one of `names` that `typed` most resembles, if any does.
std::optional<std::string_view> ClosestName(std::string_view typed,
                                            std::span<const std::string_view> names);

// Returns `typed` in quotes, with the closest of `names` as a hint if there is one:
// "lable" (did you mean "label"?)
std::string QuotedWithHint(std::string_view typed, std::span<const std::string_view> names);

// Returns the `name` of each item.
template <class Items>
std::vector<std::string_view> NamesOf(const Items& items) {
  std::vector<std::string_view> names;
  for (const auto& item : items) names.emplace_back(item.name);
  return names;
}

}  // namespace headrace
