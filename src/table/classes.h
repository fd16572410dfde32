// The names of the classes, for rows that come from several files or tables.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

namespace headrace {

// The rows have classes only if all their sources name the same ones.
class JoinedClasses {
 public:
  using Names = std::vector<std::string>;

  // Notes one source. `names` is empty if that source names no classes.
  void Add(Names names) { lists_.insert(std::move(names)); }

  // Returns the names, or null. Adds a warning if two sources name different classes.
  [[nodiscard]] std::shared_ptr<const Names> Agreed(std::vector<std::string>& warnings) const {
    const size_t named = lists_.size() - lists_.count({});
    if (named > 1) {
      warnings.emplace_back(
          "the sources have different lists of classes, so one label may stand for several "
          "classes");
    }
    return named == 1 && lists_.size() == 1 ? std::make_shared<Names>(*lists_.begin()) : nullptr;
  }

 private:
  std::set<Names> lists_;
};

}  // namespace headrace
