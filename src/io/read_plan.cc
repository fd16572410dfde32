#include "io/read_plan.h"

#include <sys/resource.h>

#include <algorithm>
#include <atomic>
#include <chrono>

namespace headrace {

bool IsRemote(const Source& source) { return source.object() != nullptr; }

// mincore() would be more direct, but it tells nothing about a file that one may not write.
bool DiskIsInUse() {
  using Clock = std::chrono::steady_clock;
  constexpr auto kBetweenLooks = std::chrono::milliseconds(1);
  constexpr auto kMoment = std::chrono::milliseconds(50);
  static std::atomic<Clock::time_point> next_look;
  static std::atomic<Clock::time_point> in_use_until;
  static std::atomic<int64_t> reads;
  const Clock::time_point now = Clock::now();
  if (now >= next_look.load()) {
    next_look = now + kBetweenLooks;
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    const int64_t total = usage.ru_inblock + usage.ru_majflt;
    if (reads.exchange(total) != total) in_use_until = now + kMoment;
  }
  return now < in_use_until.load();
}

void ReadPlan::Add(const Source& source, Range bytes) {
  bytes.end = std::min(bytes.end, source.size());
  if (bytes.begin >= bytes.end) return;
  if (const RemoteObject* object = source.object()) {
    wanted_.push_back({object, bytes});
  } else if (covers_disks_) {
    local_.push_back({&source, bytes});
  }
}

void ReadPlan::Fetch() {
  AnnounceLocal();
  if (!wanted_.empty()) held_.push_back(RemoteObject::Fetch(std::exchange(wanted_, {})));
}

void ReadPlan::AnnounceLocal() {
  // Ranges this close are merged: a disk reads the gap in about the time of another request.
  constexpr uint64_t kGap = 64 << 10;
  // The kernel cuts a longer request short, unless its readahead has been raised.
  constexpr uint64_t kLongest = 128 << 10;
  std::ranges::sort(local_, {},
                    [](const LocalPart& part) { return std::pair(part.source, part.bytes.begin); });
  for (size_t i = 0; i < local_.size();) {
    auto [source, bytes] = local_[i];
    for (; i < local_.size() && local_[i].source == source &&
           local_[i].bytes.begin <= bytes.end + kGap;
         ++i)
      bytes.end = std::max(bytes.end, local_[i].bytes.end);
    for (uint64_t at = bytes.begin; at < bytes.end; at += kLongest)
      source->Announce({at, std::min(bytes.end, at + kLongest)});
  }
  local_.clear();
}

}  // namespace headrace
