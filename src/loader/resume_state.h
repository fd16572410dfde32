#pragma once

#include <mutex>

#include "headrace/loader.h"

namespace headrace {

// All of a loader that changes.
struct ResumeState {
  // A pass that gave its last step is finished, even if it is never asked for one more. But while
  // it lives, its consumer is still at work in its epoch.
  [[nodiscard]] uint64_t epoch() const {
    return options.epoch + (all_taken && passes == 0 ? 1 : 0);
  }

  void StartEpoch(uint64_t number) {
    options.epoch = number;
    position = passes = 0;
    resumes = all_taken = false;
    ++jumps;
  }

  void SetEpoch(uint64_t number) {
    if (number != epoch()) StartEpoch(number);
    if (number == options.epoch) all_taken = false;
  }

  void StartPass() {
    if (all_taken) StartEpoch(options.epoch + 1);
    if (!resumes) position = 0;
  }

  LoaderOptions options;  // with the current seed and epoch
  uint64_t position = 0;
  bool resumes = false;    // the next pass starts at that position
  bool all_taken = false;  // a pass has given its last step
  uint64_t jumps = 0;      // a pass that began before the latest no longer counts
  uint64_t passes = 0;     // that are alive, and count
};

// Safe on many threads.
class SharedResumeState {
 public:
  explicit SharedResumeState(const LoaderOptions& options) : resume_state_{options} {}

  [[nodiscard]] ResumeState Now() const {
    const std::lock_guard lock(mutex_);
    return resume_state_;
  }

  template <class Change>
  ResumeState Update(Change change) {
    const std::lock_guard lock(mutex_);
    change(resume_state_);
    return resume_state_;
  }

 private:
  mutable std::mutex mutex_;
  ResumeState resume_state_;
};

}  // namespace headrace
