#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>

namespace headrace {

// Says how many results may be under way ahead of a consumer, so that they fit a number of bytes.
// A result's size is known only once it is made, so this goes by the largest of the latest ones.
// Safe on many threads.
class ReadAhead {
 public:
  // From `least` to `most` results may be under way, whatever their size.
  ReadAhead(uint64_t bytes, size_t least, size_t most)
      : bytes_(bytes), least_(least), most_(most), depth_(least) {}

  // The depth starts at `least`, and each result may raise it by one.
  [[nodiscard]] size_t depth() const { return depth_; }

  void Note(uint64_t size);

  // Returns how many of `threads` should work on each result, so that none is left idle. A result
  // is known to take at least `least_size`.
  [[nodiscard]] unsigned ThreadsForEach(unsigned threads, uint64_t least_size) const;

 private:
  uint64_t bytes_;
  size_t least_;
  size_t most_;
  std::atomic<size_t> depth_;
  std::atomic<uint64_t> latest_ = 0;

  // Results are counted in periods, each of which is longer than the depth.
  std::mutex mutex_;
  size_t noted_ = 0;  // in this period
  uint64_t largest_ = 1;
  uint64_t largest_before_ = 1;
};

}  // namespace headrace
