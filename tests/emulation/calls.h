// What the emulated CUDA runtime has been asked to do, for tests of the host's side.
#pragma once

#include <cstdint>
#include <set>
#include <thread>

namespace emulation {

struct Calls {
  std::set<std::thread::id> threads;  // that made any call
  uint64_t pageable_uploads = 0;      // copies to the device from memory that is not page-locked
  uint64_t frees = 0;
  uint64_t device_waits = 0;
};

// Returns the calls since the last time.
Calls TakeCalls();

}  // namespace emulation
