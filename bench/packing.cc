// Decodes the uint32 values on standard input from plain bit-packing, beside a memcpy of them.
// Prints a line for the best Highway target, and one for AVX2 if that is another.
#include <fmt/format.h>
#include <hwy/targets.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <iostream>
#include <iterator>

#include "base/bytes.h"
#include "headrace/compressed_buffer.h"

namespace headrace {
namespace {

using Clock = std::chrono::steady_clock;

// Each job's median seconds. They take turns, so that a slow spell of the machine hits all alike.
std::vector<double> Seconds(const std::vector<std::function<void()>>& jobs) {
  constexpr size_t kRounds = 101;
  constexpr int kRepeats = 10;
  std::vector<std::vector<double>> samples(jobs.size());
  for (size_t round = 0; round < kRounds; ++round) {
    for (size_t job = 0; job < jobs.size(); ++job) {
      const Clock::time_point start = Clock::now();
      for (int i = 0; i < kRepeats; ++i) jobs[job]();
      samples[job].push_back(std::chrono::duration<double>(Clock::now() - start).count() /
                             kRepeats);
    }
  }
  std::vector<double> medians;
  for (std::vector<double>& times : samples) {
    std::ranges::sort(times);
    medians.push_back(times[kRounds / 2]);
  }
  return medians;
}

bool Measure(const Buffer& values, const char* target) {
  const CompressedBuffer packed = CompressedBuffer::Compress(
      values.bytes(), DType::kUInt32, {values.size() / 4},
      {Codec::kCascaded, {.chunk_size = 16384, .num_rles = 0, .num_deltas = 0}});
  Buffer copy;
  Buffer out;
  copy.Resize(values.size());
  out.Resize(values.size());
  const std::vector<double> seconds = Seconds({
      [&] { std::memcpy(copy.data(), values.data(), values.size()); },
      [&] { packed.Decompress(out.As<std::byte>(), 1); },
      // A new view has every checksum still to check.
      [&] { CompressedBuffer::View(packed.bytes()).Decompress(out.As<std::byte>(), 1); },
  });
  fmt::print("{} {:.1f} {:.2f}x {:.2f}x\n", target,
             static_cast<double>(values.size()) / seconds[0] / 1e9, seconds[0] / seconds[1],
             seconds[0] / seconds[2]);
  return std::ranges::equal(out.bytes(), copy.bytes());
}

int Run() {
  Buffer values;
  values.Append(AsBytes(std::string(std::istreambuf_iterator<char>(std::cin), {})));
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const int64_t target : targets) {
    if (target != targets.front() && target != HWY_AVX2) continue;
    hwy::SetSupportedTargetsForTest(target);
    if (!Measure(values, hwy::TargetName(target))) return 1;
  }
  return 0;
}

}  // namespace
}  // namespace headrace

int main() { return headrace::Run(); }
