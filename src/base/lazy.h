#pragma once

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <thread>

#include "base/threads.h"

namespace headrace {

// A value that is made on first use, which may take long. Other threads wait for the one that is
// making it. A forked child or a signal handler, which would wait for ever on a lock, makes its
// own.
template <class T>
class Lazy {
 public:
  Lazy() = default;
  Lazy(const Lazy&) = delete;
  Lazy& operator=(const Lazy&) = delete;
  ~Lazy() { delete value_.load(); }

  // Returns the value, or null if it has not been made yet.
  [[nodiscard]] const T* peek() const { return value_.load(std::memory_order_acquire); }

  // Returns the value, calling `make` on first use. If `make` throws, the next call tries again.
  template <class Make>
  const T& Get(const Make& make) const {
    if (const T* value = peek()) [[likely]]
      return *value;
    const uint64_t self = static_cast<uint64_t>(getpid()) << 32 | static_cast<uint32_t>(ThreadId());
    std::chrono::microseconds pause(16);
    for (uint64_t other = 0;
         !maker_.compare_exchange_strong(other, self) && other != self && other >> 32 == self >> 32;
         other = 0) {
      CheckInterrupt();
      std::this_thread::sleep_for(pause);
      if (pause < std::chrono::milliseconds(1)) pause *= 2;
    }
    const auto resign = [](std::atomic<uint64_t>* maker) { *maker = 0; };
    const std::unique_ptr<std::atomic<uint64_t>, decltype(resign)> making(&maker_, resign);
    const T* first = peek();
    if (first != nullptr) return *first;
    std::unique_ptr<const T> made(new T(make()));
    return value_.compare_exchange_strong(first, made.get()) ? *made.release() : *first;
  }

 private:
  mutable std::atomic<const T*> value_ = nullptr;
  mutable std::atomic<uint64_t> maker_ = 0;  // the process and thread ids of the maker, or 0
};

}  // namespace headrace
