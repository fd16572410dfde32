// The view that replaces a column of images with their pixels.
#pragma once

#include "headrace/image_options.h"
#include "views/view.h"

namespace headrace {

// Implements Dataset::Images(), on column number `field`. Throws UsageError.
TablePtr DecodeImages(TablePtr base, size_t field, ImageOptions options);

TablePtr RestoreImages(const SavedView& saved);

}  // namespace headrace
