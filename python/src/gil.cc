#include "python/src/gil.h"

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <memory>
#include <thread>

#include "base/per_process.h"
#include "base/threads.h"

namespace headrace::python {
namespace {

// A read from a mounted store may never return.
constexpr std::chrono::seconds kLongestExitDelay{5};

struct ExitDelays {
  std::atomic<int> count = 0;
};

// It changes only under the GIL. Python may run more code after the wait, so no thread stays held.
std::atomic<bool> is_exit_waiting = false;
thread_local bool has_run_exit_handlers = false;
thread_local int own_exit_delays = 0;

// A program that embeds Python may run it on another thread than the main one.
bool IsShuttingPythonDown() { return has_run_exit_handlers || IsMainThread(); }

bool HasOutlivedPython() { return Py_IsInitialized() == 0 && !IsShuttingPythonDown(); }

// While the exit waits, only the threads that it waits for go on.
bool IsHeldBack() { return is_exit_waiting && own_exit_delays == 0 && !has_run_exit_handlers; }

void Nap() { std::this_thread::sleep_for(std::chrono::milliseconds(1)); }

[[noreturn]] void SleepUntilExit() {
  while (true) pause();
}

// Python frees its exit handlers when it has called them all. It frees them uncalled in a child of
// multiprocessing.
struct ExitHandler {
  bool was_called = false;

  ~ExitHandler() {
    if (!was_called) return;
    has_run_exit_handlers = true;
    const std::atomic<int>& delays = PerProcess<ExitDelays>().count;
    if (delays == 0) return;
    is_exit_waiting = true;
    {
      const ReleaseGil release;
      const auto deadline = std::chrono::steady_clock::now() + kLongestExitDelay;
      while (delays > 0 && std::chrono::steady_clock::now() < deadline) Nap();
    }
    is_exit_waiting = false;
  }
};

}  // namespace

ReleaseGil::~ReleaseGil() {
  while (IsHeldBack()) Nap();
  if (HasOutlivedPython()) SleepUntilExit();
  try {
    PyEval_RestoreThread(state_);
  } catch (...) {
    SleepUntilExit();
  }
}

ReleaseGilIfHeld::ReleaseGilIfHeld() {
  if (Py_IsInitialized() == 0) return;
#if PY_VERSION_HEX >= 0x030C0000
  // The stable ABI has no PyGILState_Check. A thread has a current state only with the GIL.
  if (PyThreadState_GetDict() != nullptr) release_.emplace();
#else
  if (PyGILState_Check() != 0) release_.emplace();
#endif
}

AcquireGil::AcquireGil() {
  if (HasOutlivedPython()) SleepUntilExit();
  try {
    state_ = PyGILState_Ensure();
  } catch (...) {
    SleepUntilExit();
  }
}

AcquireGil::~AcquireGil() {
  // Such a thread is being unwound, and does not hold the GIL.
  if (HasOutlivedPython()) SleepUntilExit();
  PyGILState_Release(state_);
}

DelayExit::DelayExit(Work work) {
  while (work == Work::kNew && IsHeldBack()) const ReleaseGil until_the_wait_ends;
  ++PerProcess<ExitDelays>().count;
  ++own_exit_delays;
}

DelayExit::~DelayExit() {
  --own_exit_delays;
  --PerProcess<ExitDelays>().count;
}

void WatchForExit() {
  const auto call = [handler = std::make_shared<ExitHandler>()] { handler->was_called = true; };
  nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function(call));
}

bool IsDelayingExit() { return is_exit_waiting && own_exit_delays > 0; }

bool IsMainThread() { return ThreadId() == getpid(); }

}  // namespace headrace::python
