// The table of views, by which a recipe's entries become views again.
#pragma once

#include "views/view.h"

namespace headrace {

// Reads the rest of a view's entry from `in`, and replaces the view's bases at the end of `stack`
// with the view. Throws DataError for an unknown kind.
void RestoreView(ViewKind kind, ByteCursor& in, Tables& stack);

}  // namespace headrace
