#pragma once

#include "dataset/table.h"
#include "dataset/window_map.h"

namespace headrace {

// The columns that windows read, by their numbers in the base's schema.
struct WindowFields {
  size_t values = 0;
  std::optional<size_t> document{};  // without it, each row is a document
};

// Implements Dataset::Windows(). Throws UsageError.
std::shared_ptr<const Table> WindowRows(std::shared_ptr<const Table> base, WindowFields fields,
                                        const WindowOptions& options);

}  // namespace headrace
