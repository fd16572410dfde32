#pragma once

#include "base/progress.h"

namespace headrace::python {

// Shows progress where headrace._progress says.
extern const ProgressDisplay kPythonProgress;

}  // namespace headrace::python
