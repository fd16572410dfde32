// Checks that a column's buffers are consistent.
#pragma once

#include "headrace/batch.h"

namespace headrace {

// Returns whether the column's buffers agree with each other and with its type, so that its offsets
// are safe to follow.
bool IsWhole(const Column& column);

// Throws UsageError unless IsWhole(column). Call it on a column that was lent to Python, which can
// write to its buffers.
void CheckNotOverwritten(const Column& column);
[[noreturn]] void ThrowOverwritten();

}  // namespace headrace
