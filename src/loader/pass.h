#pragma once

#include <deque>
#include <optional>

#include "loader/order.h"
#include "loader/resume_state.h"
#include "table/table.h"

namespace headrace {

// One pass over an epoch, prepared ahead. See UncountedPass.
class Pass {
 public:
  // What may be prepared ahead: so many bytes, or else so many batches.
  struct Room {
    uint64_t bytes;
    size_t least_batches;
  };

  Pass(TablePtr table, const ResumeState& from, uint64_t skip, uint64_t stride, Room room,
       std::shared_ptr<SharedResumeState> resume_state);
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass();

  // On one thread at a time. Nothing at the end, or after it has thrown.
  std::optional<Batch> Next();
  // On any thread.
  void Count();

 private:
  // What taking one result does to the resume_state.
  struct Mark {
    std::optional<uint64_t> position;  // nothing for the end
    bool is_last = false;
  };

  std::optional<Batch> NextUnindexed(BatchStream& batches, bool& is_last);

  template <class Change>
  void Report(Change change) {
    resume_state_->Update([&](ResumeState& now) {
      if (now.jumps == jumps_) change(now);
    });
  }

  TablePtr table_;
  std::shared_ptr<SharedResumeState> resume_state_;
  uint64_t jumps_;
  std::optional<Schedule> schedule_;    // unless the row count is not known
  std::optional<BatchStream> batches_;  // until it has ended or thrown
  uint64_t given_ = 0;
  std::optional<Batch> ahead_;
  DeferredError fault_ahead_;
  std::deque<Mark> uncounted_;  // under the resume_state's lock
};

}  // namespace headrace
