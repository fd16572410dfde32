#pragma once

#include "headrace/batch.h"

namespace headrace {

// Whether its buffers agree with each other and with its type, so that its offsets may be followed.
bool IsWhole(const Column& column);

// For a column that was lent to Python, which can write to it. Throws UsageError unless it is
// whole.
void CheckNotOverwritten(const Column& column);
[[noreturn]] void ThrowOverwritten();

}  // namespace headrace
