// The interruption of long work.
#pragma once

#include <atomic>

namespace headrace {

// Returns the kernel's id of the calling thread. glibc has gettid() only from 2.30 on.
int ThreadId();

// Throws if the calling thread's work is no longer wanted. Long work calls this between steps.
void CheckInterrupt();

// Lets the host program stop long work by throwing from `check`, as Python does on Ctrl-C. `check`
// is called often, but never on a worker thread.
void SetInterruptCheck(void (*check)());

// Returns how often the host program's check has thrown on the calling thread.
unsigned InterruptCount();

// Marks the calling thread as a worker, on which CheckInterrupt() throws once `stop` is set.
void BecomeWorker(const std::atomic<bool>& stop);

}  // namespace headrace
