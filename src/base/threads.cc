#include "base/threads.h"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "base/progress.h"
#include "headrace/error.h"

namespace headrace {
namespace {

std::atomic<void (*)()> host_check = nullptr;
thread_local const std::atomic<bool>* worker_stop = nullptr;
thread_local unsigned interrupt_count = 0;

unsigned UsableCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return std::thread::hardware_concurrency();
  return static_cast<unsigned>(CPU_COUNT(&cores));
}

// Returns the number of training ranks on this machine, as torchrun or Open MPI announces it.
unsigned LocalRanks() {
  for (const char* name : {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    if (const char* value = std::getenv(name)) {
      return std::max(1U, static_cast<unsigned>(std::strtoul(value, nullptr, 10)));
    }
  }
  return 1;
}

}  // namespace

unsigned DefaultThreads() { return std::max(1U, UsableCores() / LocalRanks()); }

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

}  // namespace headrace
