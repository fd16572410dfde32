#pragma once

#include "base/progress.h"

namespace headrace::python {

// Shows progress in a terminal or a notebook, as headrace._progress decides.
extern const ProgressDisplay kPythonProgress;

}  // namespace headrace::python
