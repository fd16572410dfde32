// Long strings and lists that repeat or overlap, such as system prompts, embeddings and sliding
// histories, are stored once for a row group. Each then says where its items start.
#pragma once

#include <optional>
#include <vector>

#include "headrace/batch.h"

namespace headrace {

// A column's values without their repeats. A *list* is here one string, one innermost list, or one
// row of a fixed shape.
struct SharedLists {
  // Returns nothing unless sharing saves enough to make up for reading each list by itself.
  static std::optional<SharedLists> Of(const Column& column);

  std::vector<int64_t> starts;  // of every list, in items
  Buffer values;
};

}  // namespace headrace
