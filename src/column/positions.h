#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>

namespace headrace {

// An index from `name` to position in a list, for callers whose repeated searches would take
// quadratic time. The list must outlive the index. If two items share a name, the first is found.
class Positions {
 public:
  template <class Items>
  explicit Positions(const Items& items) {
    for (size_t i = 0; i < items.size(); ++i) positions_.try_emplace(items[i].name, i);
  }

  [[nodiscard]] std::optional<size_t> Find(std::string_view name) const {
    const auto found = positions_.find(name);
    return found == positions_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::unordered_map<std::string_view, size_t> positions_;
};

}  // namespace headrace
