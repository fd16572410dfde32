#include "base/progress_bar.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "base/text.h"

namespace headrace {
namespace {

std::string Amount(uint64_t amount, ProgressUnit unit) {
  if (unit == ProgressUnit::kBytes) return HumanSize(amount);
  if (amount < 1'000'000) return Counted(amount, "row");
  return fmt::format("{:.1f}M rows", static_cast<double>(amount) / 1e6);
}

std::string Duration(double seconds) {
  if (seconds >= 100 * 3600) return fmt::format("{:.0f} days", seconds / (24 * 3600));
  const auto whole = static_cast<int>(std::ceil(seconds));
  if (whole < 60) return fmt::format("{} s", whole);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

std::string Figures(const ProgressReading& reading, bool with_amounts) {
  const auto& [label, unit, done, total, per_second] = reading;
  const std::string rate = Amount(static_cast<uint64_t>(per_second), unit) + "/s";
  if (!total) return Amount(done, unit) + "  " + rate;
  std::string text = fmt::format("{:2}%  ", static_cast<int>(100 * *ProgressFraction(reading)));
  if (with_amounts) {
    const std::string part = Amount(done, unit);
    text += fmt::format("{} of {}  ", part.substr(0, part.find(" row")), Amount(*total, unit));
  }
  text += rate;
  if (per_second > 0)
    text += fmt::format("  {} left", Duration(static_cast<double>(*total - done) / per_second));
  return text;
}

thread_local bool is_drawn = false;

// A terminal that has gone is no reason to stop the work, so failures are ignored.
void Draw(const char* text) {
  std::fputs(text, stderr);
  std::fflush(stderr);
}

bool MayDraw() {
  const char* terminal = std::getenv("TERM");
  if (terminal != nullptr && std::string_view(terminal) == "dumb") return false;
  const pid_t foreground = tcgetpgrp(STDERR_FILENO);  // -1 if it is not our own terminal
  return isatty(STDERR_FILENO) != 0 && (foreground < 0 || foreground == getpgrp());
}

void Show(const ProgressReading& reading) {
  is_drawn = MayDraw();
  if (!is_drawn) return;
  winsize size{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  // The line must not wrap, even after the terminal has echoed "^C".
  const size_t width = std::max(size.ws_col > 0 ? int{size.ws_col} : 80, 3) - 3;
  Draw(fmt::format("\r{}\x1b[K", ProgressLine(reading, width)).c_str());
}

void Hide() noexcept {
  if (is_drawn) Draw("\r\x1b[K");
  is_drawn = false;
}

void Tell(std::string_view notice) { Draw(fmt::format("headrace: {}\n", notice).c_str()); }

}  // namespace

std::optional<double> ProgressFraction(const ProgressReading& reading) {
  if (!reading.total) return std::nullopt;
  return reading.total == 0
             ? 1
             : static_cast<double>(reading.done) / static_cast<double>(*reading.total);
}

std::string ProgressFigures(const ProgressReading& reading) { return Figures(reading, true); }

std::string ProgressLine(const ProgressReading& reading, size_t width) {
  // The bar's length follows from the width alone, so that it holds still as the figures change.
  const size_t length = std::min<size_t>(width / 5, 30);
  std::string bar;
  if (reading.total && width >= 70) {
    const auto filled =
        static_cast<size_t>(*ProgressFraction(reading) * static_cast<double>(length));
    bar = fmt::format("[{:{}}] ", std::string(filled, '='), length);
  }
  std::string line = fmt::format("{} {}{}", reading.label, bar, Figures(reading, width >= 100));
  line.resize(std::min(line.size(), width));
  return line;
}

const ProgressDisplay kTerminalProgress{Show, Hide, Tell};

}  // namespace headrace
