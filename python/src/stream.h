#pragma once

#include <mutex>

#include "headrace/dataset.h"
#include "python/src/bindings.h"

namespace headrace::python {

// Batches for Python, whose threads may share an iterator.
class Stream {
 public:
  explicit Stream(
      BatchStream batches, std::function<void()> count = [] {}, uint64_t queue_bytes = 0)
      : batches_(std::move(batches)), count_(std::move(count)), queue_bytes_(queue_bytes) {}

  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  // A thread that reads ahead may need the GIL to free an array whose type Python defines.
  ~Stream() {
    const ReleaseGilIfHeld release;
    const BatchStream ended = std::move(batches_);
  }

  std::optional<Batch> Next() {
    const std::lock_guard lock(mutex_);
    return batches_.Next();
  }

  // Counts one result of Next() as taken: see UncountedPass.
  void Count() const { count_(); }
  [[nodiscard]] uint64_t queue_bytes() const { return queue_bytes_; }

 private:
  std::mutex mutex_;
  BatchStream batches_;
  std::function<void()> count_;
  uint64_t queue_bytes_;
};

}  // namespace headrace::python
