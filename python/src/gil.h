// Releasing and taking the GIL, on threads that may outlive the interpreter.
//
// Once the interpreter has begun to exit, it ends any other thread that asks for the GIL by
// unwinding its stack, which our destructors cannot survive. These guards put such a thread to
// sleep until the process ends, as Python itself does from 3.14.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

namespace headrace::python {

// Releases the GIL for its lifetime. Every call that may read, write or wait uses one.
class ReleaseGil {
 public:
  ReleaseGil() = default;
  ReleaseGil(const ReleaseGil&) = delete;
  ReleaseGil& operator=(const ReleaseGil&) = delete;
  ~ReleaseGil();

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

// Does the same if this thread holds the GIL, and otherwise nothing.
class ReleaseGilIfHeld {
 public:
  ReleaseGilIfHeld();

 private:
  std::optional<ReleaseGil> release_;
};

using WithoutGil = nanobind::call_guard<ReleaseGil>;

// Holds the GIL for its lifetime, so that the core can call Python.
class AcquireGil {
 public:
  AcquireGil();
  AcquireGil(const AcquireGil&) = delete;
  AcquireGil& operator=(const AcquireGil&) = delete;
  ~AcquireGil();

 private:
  PyGILState_STATE state_{};
};

// Makes the interpreter's exit wait, so that this thread can be within a library that has no such
// guards. After a few seconds the exit goes on regardless, and that library may then crash it.
class DelayExit {
 public:
  // New work does not begin while the exit waits. Help for work that has begun must.
  enum class Work : uint8_t { kNew, kHelping };

  explicit DelayExit(Work work = Work::kNew);  // needs the GIL
  DelayExit(const DelayExit&) = delete;
  DelayExit& operator=(const DelayExit&) = delete;
  ~DelayExit();
};

// Arranges for the wait. It comes after the last exit handler, since any of them may read data.
void WatchForExit();

// Returns whether the exit is now waiting for this thread.
bool IsDelayingExit();

// Returns whether this is the process's first thread, which handles signals.
bool IsMainThread();

}  // namespace headrace::python
