#include "base/progress.h"

#include <gtest/gtest.h>

#include <thread>
#include <vector>

#include "base/controls.h"
#include "base/progress_bar.h"
#include "base/text.h"
#include "base/threads.h"

namespace headrace {
namespace {

constexpr ProgressUnit kBytes = ProgressUnit::kBytes;
constexpr ProgressUnit kRows = ProgressUnit::kRows;

TEST(ProgressLine, GivesTheShareTheRateAndTheTimeLeft) {
  const ProgressReading reading{"indexing", kBytes, 1'000'000'000, 4'000'000'000, 40e6};
  EXPECT_EQ(ProgressLine(reading, 100),
            "indexing [=====               ] 25%  1.0 GB of 4.0 GB  40.0 MB/s  1 min 15 s left");
  EXPECT_EQ(ProgressLine(reading, 50), "indexing 25%  40.0 MB/s  1 min 15 s left");
  EXPECT_EQ(ProgressFigures({"", kRows, 500, 2'000'500, 500}),
            " 0%  500 of 2.0M rows  500 rows/s  1 h 06 min left");
  EXPECT_EQ(ProgressFigures({"", kRows, 52'000, {}, 9100}), "52000 rows  9100 rows/s");
  EXPECT_EQ(ProgressFigures({"", kBytes, 0, 0, 0}), "100%  0 B of 0 B  0 B/s");
}

std::vector<std::string> events;
constexpr ProgressDisplay kRecorder{
    [](const ProgressReading& reading) {
      events.push_back(
          fmt::format("{} {} {}", reading.label, reading.done, reading.per_second > 0));
    },
    []() noexcept { events.emplace_back("hide"); }};

TEST(ProgressMeter, ShowsTheInnermostWorkThatHasLastedAndThenHidesIt) {
  events.clear();
  SetProgressDisplay(&kRecorder);
  {
    ProgressMeter outer("outer", kRows, 10);
    std::thread([&] { outer.Advance(99); }).join();
    {
      ProgressMeter inner("inner", kBytes, 10);
      inner.Skip(3);
      std::this_thread::sleep_for(std::chrono::milliseconds(550));
      CheckInterrupt();
    }
    CheckInterrupt();
    const ProgressMeter quick("quick", kRows);
    CheckInterrupt();
  }
  CheckInterrupt();
  SetProgressDisplay(nullptr);
  EXPECT_EQ(events, (std::vector<std::string>{"inner 3 false", "hide", "outer 10 true", "hide"}));
}

TEST(Escaped, ChangesOnlyControlsAndInvalidUtf8AndOnlyOnce) {
  const std::string escaped = Escaped("\"é\\名\"\n\x1b\x7f\xc2\x9b\xe2\x80\xae\xff\xe2\x80");
  EXPECT_EQ(escaped, R"("é\名"\n\x1b\x7f\x9b\u202e\xff\xe2\x80)");
  EXPECT_EQ(Escaped(escaped), escaped);
}

TEST(Quoted, LetsNoControlThroughWhateverBytesComeBefore) {
  for (int first = 0x80; first < 0x100; ++first) {
    for (const std::string control : {"\x1b", "\xc2\x9b", "\xe2\x80\xae", "\x80\x1b", "\x9b"}) {
      for (const char* after : {"", "abcd"}) {
        const std::string shown = Printable(static_cast<char>(first) + control + after);
        EXPECT_EQ(Escaped(shown), shown) << first;
      }
    }
  }
}

}  // namespace
}  // namespace headrace
