#include "table/read_ahead.h"

#include <algorithm>
#include <utility>

#include "base/bytes.h"

namespace headrace {

void ReadAhead::Note(uint64_t size) {
  latest_ = size;
  const std::lock_guard lock(mutex_);
  if (++noted_ > 2 * depth_) {
    noted_ = 0;
    largest_before_ = std::exchange(largest_, 1);
  }
  largest_ = std::max(largest_, size);
  // While a result is being made, its pieces and its spare room take up to a quarter more.
  const uint64_t cost = std::max(largest_, largest_before_) / 4 * 5 + 1;
  depth_ = std::clamp<uint64_t>(bytes_ / cost, least_, std::min(depth_ + 1, most_));
}

unsigned ReadAhead::ThreadsForEach(unsigned threads, uint64_t least_size) const {
  constexpr uint64_t kWorthAThread = 1 << 20;
  const uint64_t size = std::max(latest_.load(), least_size);
  return static_cast<unsigned>(
      std::clamp<uint64_t>(size / kWorthAThread, 1, std::max<uint64_t>(threads / depth_, 1)));
}

}  // namespace headrace
