// Image files as rows of `label`, `id` and `image`, listed as im2rec lists them: by a .lst file or
// by a folder for each class.
#pragma once

#include "formats/format.h"

namespace headrace {

extern const Format kImageFilesFormat;

}  // namespace headrace
