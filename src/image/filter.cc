#include "image/filter.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace headrace {
namespace {

double Triangle(double x) { return std::max(0.0, 1 - std::abs(x)); }

// Keys' cubic, with a = -0.5.
double Cubic(double x) {
  x = std::abs(x);
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

// Where the resized pixels lie among those of the source.
class Sampling {
 public:
  Sampling(const CropAxis& axis, Interpolation interpolation, unsigned shrink)
      : interpolation_(interpolation),
        bounds_{axis.source.begin / shrink, CeilDiv(axis.source.end, shrink)},
        origin_(static_cast<double>(axis.source.begin % shrink) / shrink),
        step_(static_cast<double>(axis.source.size()) / shrink / static_cast<double>(axis.resized)),
        width_(std::max(step_, 1.0)) {}

  // Returns the source pixels of each of the resized pixels in `range`.
  [[nodiscard]] std::vector<Range> Windows(Range range) const {
    const double support = width_ * (interpolation_ == Interpolation::kBicubic ? 2 : 1);
    const bool is_nearest = interpolation_ == Interpolation::kNearest;
    std::vector<Range> windows;
    windows.reserve(range.size());
    double nearest = is_nearest ? NearestCenter(range.begin) : 0;
    for (uint64_t i = range.begin; i < range.end; ++i, nearest += step_) {
      const uint64_t begin =
          std::min(Clipped(is_nearest ? nearest : Center(i) - support + 0.5), bounds_.end - 1);
      windows.push_back(
          {begin, std::max(begin + 1, is_nearest ? 0 : Clipped(Center(i) + support + 0.5))});
    }
    return windows;
  }

  // Writes the weights of resized pixel `i`. Running sums are rounded, so that they add up exactly.
  void Weigh(uint64_t i, Range window, int16_t* weights) {
    sums_.clear();
    double total = 0;
    for (uint64_t x = window.begin; x < window.end; ++x) {
      const double distance = (static_cast<double>(x - bounds_.begin) + 0.5 - Center(i)) / width_;
      total += window.size() == 1                          ? 1
               : interpolation_ == Interpolation::kBicubic ? Cubic(distance)
                                                           : Triangle(distance);
      sums_.push_back(total);
    }
    const double scale = (1 << Filter::kFractionBits) / total;
    int before = 0;
    for (const double sum : sums_) {
      const auto rounded = static_cast<int>(sum * scale + (sum < 0 ? -0.5 : 0.5));
      *weights++ = static_cast<int16_t>(rounded - std::exchange(before, rounded));
    }
  }

 private:
  // Counted from the first pixel of the bounds.
  [[nodiscard]] double Center(uint64_t i) const {
    return origin_ + (static_cast<double>(i) + 0.5) * step_;
  }

  // Pillow finds the nearest pixels by adding up steps, whose rounding decides the ties.
  [[nodiscard]] double NearestCenter(uint64_t i) const {
    constexpr uint64_t kMostSteps = 1 << 16;
    const uint64_t steps = std::min(i, kMostSteps);
    double center = Center(i - steps);
    for (uint64_t step = 0; step < steps; ++step) center += step_;
    return center;
  }

  // The filter sees nothing outside the crop.
  [[nodiscard]] uint64_t Clipped(double place) const {
    return bounds_.begin + std::min(static_cast<uint64_t>(std::max(place, 0.0)), bounds_.size());
  }

  Interpolation interpolation_;
  Range bounds_;
  double origin_;
  double step_;
  double width_;  // by which the kernel is stretched when shrinking, which antialiases
  std::vector<double> sums_;
};

}  // namespace

void Filter::Compute(const CropAxis& axis, Interpolation interpolation, unsigned shrink,
                     bool reversed) {
  const auto padding = static_cast<uint64_t>(std::max<int64_t>(-axis.offset, 0));
  const auto first = static_cast<uint64_t>(std::max<int64_t>(axis.offset, 0));
  Sampling sampling(axis, interpolation, shrink);
  const std::vector<Range> windows =
      sampling.Windows({first, std::min(axis.resized, first + axis.length - padding)});
  source = {windows.front().begin, windows.back().end};
  length = axis.length;
  used_taps = std::ranges::max(windows, {}, &Range::size).size();
  taps = CeilDiv(used_taps, kStep) * kStep;
  starts.assign(CeilDiv(length, kStep) * kStep, 0);
  weights.assign(starts.size() * taps, 0);
  // A window near the end starts early, with zeros in front, so that it stays within the source.
  const uint64_t last_start = source.size() - used_taps;
  for (size_t i = 0; i < windows.size(); ++i) {
    const size_t place = reversed ? length - 1 - (padding + i) : padding + i;
    const uint64_t begin = windows[i].begin - source.begin;
    starts[place] = static_cast<uint32_t>(std::min(begin, last_start));
    sampling.Weigh(first + i, windows[i], &weights[place * taps + begin - starts[place]]);
  }
}

}  // namespace headrace
