// A pass over many files, shared among threads and among the processes that want its results.
#pragma once

#include <map>
#include <vector>

#include "base/partition.h"
#include "base/pipeline.h"
#include "io/path_lock.h"

namespace headrace {

// Hands `take` the result of `work(i, threads)` for each of the files `chosen`, in order. Files of
// ordinary size each get a thread. One that would keep the others waiting gets them all, unless
// `is_serial(i)`.
template <class IsSerial, class Work, class Take>
void ForEachFile(std::span<const uint64_t> chosen, std::span<const uint64_t> sizes,
                 unsigned threads, IsSerial is_serial, Work work, Take take) {
  uint64_t total = 0;
  for (const uint64_t i : chosen) total += sizes[i];
  const uint64_t large = std::max<uint64_t>(total / threads / 2, 1 << 20);
  const auto work_if_small = [&](uint64_t number) {
    const uint64_t i = chosen[number];
    const bool waits = sizes[i] > large && (chosen.size() == 1 || !is_serial(i));
    return waits ? std::nullopt : std::make_optional(work(i, 1U));
  };
  auto pipeline =
      InParallel(NumberedTasks(chosen.size(), work_if_small), chosen.size() > 1 ? threads : 1);
  for (const uint64_t i : chosen) {
    auto done = pipeline.Next().value();
    take(i, done ? std::move(*done) : work(i, threads));
  }
}

// As ForEachFile(), for work that one process does for all under a PathLock. `work(i, threads,
// if_taken)` returns nothing if it gave up on the lock. So each process first takes the files that
// no other has, and then waits for the rest, or takes over those whose process has died.
template <class IsSerial, class Work, class Take>
void ShareOutFiles(std::span<const uint64_t> sizes, unsigned threads, IsSerial is_serial, Work work,
                   Take take) {
  using Result = std::invoke_result_t<Work, uint64_t, unsigned, PathLock::IfTaken>;
  std::map<uint64_t, Result> early;  // the results whose turn has not come
  uint64_t turn = 0;
  std::vector<uint64_t> left = RowsOf({0, sizes.size()});
  const auto collect = [&](uint64_t i, Result result) {
    if (!result) return left.push_back(i);
    early.emplace(i, std::move(result));
    for (; early.contains(turn); ++turn) take(turn, std::move(*early.extract(turn).mapped()));
  };
  for (const auto if_taken : {PathLock::IfTaken::kGiveUp, PathLock::IfTaken::kWait}) {
    const auto attempt = [&](uint64_t i, unsigned own) { return work(i, own, if_taken); };
    ForEachFile(std::exchange(left, {}), sizes, threads, is_serial, attempt, collect);
  }
}

}  // namespace headrace
