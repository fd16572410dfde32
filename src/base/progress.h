// Progress reporting for long work. Nothing is shown unless the host program has set a display.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace headrace {

enum class ProgressUnit : uint8_t { kBytes, kRows };

struct ProgressReading {
  std::string_view label;
  ProgressUnit unit = ProgressUnit::kBytes;
  uint64_t done = 0;  // never above the total
  std::optional<uint64_t> total{};
  double per_second = 0;  // the recent rate
};

// The callbacks that draw a meter. They run on the thread that made it, never on a worker thread.
struct ProgressDisplay {
  void (*show)(const ProgressReading& reading);  // may throw, to stop the work
  void (*hide)() noexcept;
  void (*tell)(std::string_view notice) = nullptr;  // prints a line that stays
};

// `display` must last as long as the process. Null turns progress off.
void SetProgressDisplay(const ProgressDisplay* display);

// One piece of long work, as a local variable of the thread that waits for it. That thread redraws
// it from CheckInterrupt(), which a Pipeline calls, once the work has lasted half a second. Of
// nested meters the innermost is shown.
class ProgressMeter {
 public:
  // `label` is a word such as "indexing".
  ProgressMeter(std::string label, ProgressUnit unit, std::optional<uint64_t> total = {});
  ProgressMeter(const ProgressMeter&) = delete;
  ProgressMeter& operator=(const ProgressMeter&) = delete;
  ~ProgressMeter();

  // Advance() and Skip() are safe on any thread. Skipped work counts as done, but adds nothing to
  // the rate.
  void Advance(uint64_t amount) { advanced_.fetch_add(amount, std::memory_order_relaxed); }
  void Skip(uint64_t amount) { skipped_.fetch_add(amount, std::memory_order_relaxed); }

  // Sets the unit and total of work whose size is learned after it began. Call it on the meter's
  // own thread.
  void Expect(ProgressUnit unit, std::optional<uint64_t> total);

  // Shows this thread's innermost meter, if a redraw is due.
  static void Redraw();
  // Takes the meter off the screen until the next redraw, so that a message can be printed.
  static void Hide();
  // Tells the user why long work is about to begin, unless progress is turned off.
  static void Tell(std::string_view notice);

 private:
  using Clock = std::chrono::steady_clock;
  struct Mark {
    Clock::time_point time;
    uint64_t advanced = 0;
  };

  ProgressReading Read(Clock::time_point now);

  std::string label_;
  ProgressUnit unit_;
  std::optional<uint64_t> total_;
  std::atomic<uint64_t> advanced_ = 0;
  std::atomic<uint64_t> skipped_ = 0;
  Mark older_{Clock::now()};  // the rate is measured from here
  Mark newer_ = older_;
  Clock::time_point due_;
  ProgressMeter* outer_;
};

}  // namespace headrace
