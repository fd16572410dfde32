#pragma once

#include <vector>

#include "base/pipeline.h"

namespace headrace {

// Hands `take` the result of `work(i, threads)` for each file, in order. Files of ordinary size
// each get a thread. One that would keep the others waiting gets them all, unless `is_serial(i)`.
template <class IsSerial, class Work, class Take>
void ForEachFile(const std::vector<uint64_t>& sizes, unsigned threads, IsSerial is_serial,
                 Work work, Take take) {
  uint64_t total = 0;
  for (const uint64_t size : sizes) total += size;
  const uint64_t large = std::max<uint64_t>(total / threads / 2, 1 << 20);
  const auto work_if_small = [&](uint64_t i) {
    const bool waits = sizes[i] > large && (sizes.size() == 1 || !is_serial(i));
    return waits ? std::nullopt : std::optional(work(i, 1U));
  };
  auto pipeline =
      InParallel(NumberedTasks(sizes.size(), work_if_small), sizes.size() > 1 ? threads : 1);
  for (uint64_t i = 0; auto done = pipeline.Next(); ++i)
    take(i, *done ? std::move(**done) : work(i, threads));
}

}  // namespace headrace
