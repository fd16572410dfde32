#include "base/threads.h"

#include <sys/syscall.h>
#include <unistd.h>

#include "base/progress.h"
#include "headrace/error.h"

namespace headrace {
namespace {

std::atomic<void (*)()> host_check = nullptr;
thread_local const std::atomic<bool>* worker_stop = nullptr;
thread_local unsigned interrupt_count = 0;

}  // namespace

void CheckInterrupt() {
  if (worker_stop != nullptr) {
    if (*worker_stop) throw Error("the work was stopped");
    return;
  }
  try {
    if (const auto check = host_check.load()) check();
  } catch (...) {
    ++interrupt_count;
    throw;
  }
  ProgressMeter::Redraw();
}

void SetInterruptCheck(void (*check)()) { host_check = check; }

unsigned InterruptCount() { return interrupt_count; }

void BecomeWorker(const std::atomic<bool>& stop) { worker_stop = &stop; }

int ThreadId() { return static_cast<int>(syscall(SYS_gettid)); }

}  // namespace headrace
