#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

namespace headrace {

// Returns the process's one T, which is never destroyed. A forked child gets a new one, since it
// has none of the threads that may hold its parent's locks.
template <class T>
T& PerProcess() {
  struct Owned {
    T value;
    pid_t process = getpid();
  };
  static std::atomic<Owned*> current = nullptr;
  Owned* owned = current;
  if (owned != nullptr && owned->process == getpid()) return owned->value;
  auto fresh = std::make_unique<Owned>();
  return (current.compare_exchange_strong(owned, fresh.get()) ? fresh.release() : owned)->value;
}

}  // namespace headrace
