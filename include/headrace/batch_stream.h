// Batches that are prepared ahead of their consumer.
#pragma once

#include <functional>
#include <optional>
#include <utility>

#include "headrace/batch.h"

namespace headrace {

// How many bytes of batches a stream holds ahead of its consumer, unless it is told otherwise.
inline constexpr uint64_t kDefaultPrefetchBytes = 1'000'000'000;

// Batches in a fixed order, prepared ahead on threads that stop when this is destroyed. One thread
// at a time may use it.
class BatchStream {
 public:
  explicit BatchStream(std::function<std::optional<Batch>()> next) : next_(std::move(next)) {}
  BatchStream(BatchStream&&) = default;
  BatchStream& operator=(BatchStream&&) = default;

  // Returns the next batch, or nullopt at the end and after a call has thrown.
  std::optional<Batch> Next() { return next_(); }

 private:
  std::function<std::optional<Batch>()> next_;
};

}  // namespace headrace
