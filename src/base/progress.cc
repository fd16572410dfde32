#include "base/progress.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace headrace {
namespace {

constexpr std::chrono::milliseconds kQuickWork{500};
constexpr std::chrono::milliseconds kRedrawEvery{100};
constexpr std::chrono::seconds kRateWindow{5};

std::atomic<const ProgressDisplay*> host_display = nullptr;
thread_local ProgressMeter* innermost = nullptr;
thread_local const ProgressDisplay* showing = nullptr;

bool IsTurnedOff() {
  const char* setting = std::getenv("HEADRACE_PROGRESS");
  return setting != nullptr && std::string_view(setting) == "0";
}

}  // namespace

void SetProgressDisplay(const ProgressDisplay* display) { host_display = display; }

ProgressMeter::ProgressMeter(std::string label, ProgressUnit unit, std::optional<uint64_t> total)
    : label_(std::move(label)),
      unit_(unit),
      total_(total),
      due_(IsTurnedOff() ? Clock::time_point::max() : older_.time + kQuickWork),
      outer_(std::exchange(innermost, this)) {}

ProgressMeter::~ProgressMeter() {
  Hide();
  innermost = outer_;
}

void ProgressMeter::Expect(ProgressUnit unit, std::optional<uint64_t> total) {
  unit_ = unit;
  total_ = total;
  older_ = newer_ = {Clock::now(), advanced_};
}

ProgressReading ProgressMeter::Read(Clock::time_point now) {
  const uint64_t advanced = advanced_;
  if (now - newer_.time >= kRateWindow) older_ = std::exchange(newer_, {now, advanced});
  const double seconds = std::chrono::duration<double>(now - older_.time).count();
  return {label_, unit_, std::min(advanced + skipped_, total_.value_or(UINT64_MAX)), total_,
          seconds > 0 ? static_cast<double>(advanced - older_.advanced) / seconds : 0};
}

void ProgressMeter::Redraw() {
  if (innermost == nullptr) return;
  const ProgressDisplay* display = host_display;
  const Clock::time_point now = Clock::now();
  if (display == nullptr || now < innermost->due_) return;
  innermost->due_ = now + kRedrawEvery;
  showing = display;
  display->show(innermost->Read(now));
}

void ProgressMeter::Tell(std::string_view notice) {
  const ProgressDisplay* display = host_display;
  if (display == nullptr || display->tell == nullptr || IsTurnedOff()) return;
  Hide();
  display->tell(notice);
}

void ProgressMeter::Hide() {
  if (const ProgressDisplay* display = std::exchange(showing, nullptr)) display->hide();
}

}  // namespace headrace
