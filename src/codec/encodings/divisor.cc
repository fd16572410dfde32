// Values that are all multiples of a step apart, as timestamps in whole seconds are.
#include "codec/encodings/divisor.h"

#include <bit>
#include <numeric>

#include "codec/decoder.h"
#include "codec/dispatch.h"
#include "codec/planner.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "codec/encodings/divisor.cc"
#include <hwy/foreach_target.h>  // must precede highway.h
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace headrace::HWY_NAMESPACE {

template <class T>
void MultiplyKernel(T* values, size_t count, T divisor, T offset) {
  using Product = std::common_type_t<T, unsigned>;
  for (size_t i = 0; i < count; ++i)
    values[i] = static_cast<T>(Product{values[i]} * divisor + offset);
}

HEADRACE_EACH_WIDTH(MultiplyKernel);

}  // namespace headrace::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace headrace {
namespace {

HEADRACE_EXPORT_EACH_WIDTH(MultiplyKernel)

// Divides by multiplying with the inverse modulo 2^64, which takes the multiples of the divisor to
// their quotients and every other number to something larger.
class ExactDivider {
 public:
  explicit ExactDivider(uint64_t divisor)
      : twos_(std::countr_zero(divisor)), inverse_(divisor >> twos_), most_(UINT64_MAX / divisor) {
    // Each of Newton's steps doubles the three bits that are right to begin with.
    for (int step = 0; step < 5; ++step) inverse_ *= 2 - (divisor >> twos_) * inverse_;
  }

  [[nodiscard]] uint64_t Quotient(uint64_t value) const {
    return std::rotr(value * inverse_, twos_);
  }
  [[nodiscard]] bool Divides(uint64_t value) const { return Quotient(value) <= most_; }

 private:
  int twos_;
  uint64_t inverse_;
  uint64_t most_;
};

Plan PlanDivisor(ListStatistics& stats, EncodingSet allowed, uint64_t /*to_beat*/,
                 Planner& planner) {
  using enum EncodingId;
  const uint64_t divisor = CommonDivisor(stats);
  if (divisor < 2) return {};
  return VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    const std::span<T> quotients = planner.scratch.Take<T>(stats.count);
    Divide(stats, divisor, std::as_writable_bytes(quotients).data());
    return LayerPlan(
        kDivisor, 16 * sizeof(T),
        [offset = stats.least(), divisor](Buffer& out) {
          out.AppendValue(static_cast<T>(offset));
          out.AppendValue(static_cast<T>(divisor));
        },
        Lists(planner.Best(List::Of(quotients), allowed & (kLeaves | SetOf({kDelta, kPatched})))));
  });
}

void DecodeDivisor(ListDecoder& decoder, const ListSlice& part) {
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    const T offset = decoder.in.Read<T>("an offset");
    const T divisor = decoder.in.Read<T>("a divisor");
    decoder.Inner(part);
    BestMultiplyKernel<T>()(part.As<T>().data(), part.wanted.size(), divisor, offset);
  });
}

}  // namespace

uint64_t CommonDivisor(const ListStatistics& stats) {
  uint64_t divisor = stats.range();
  if (divisor < 2) return divisor;
  return VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    ExactDivider divider(divisor);
    for (const T value : stats.list.As<T>()) {
      const uint64_t distance = static_cast<T>(value - stats.least());
      if (divider.Divides(distance)) continue;
      divisor = std::gcd(divisor, distance);
      if (divisor == 1) break;
      divider = ExactDivider(divisor);
    }
    return divisor;
  });
}

void Divide(const ListStatistics& stats, uint64_t divisor, std::byte* quotients) {
  VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    const ExactDivider divider(divisor);
    const uint64_t least = stats.least();
    auto* out = reinterpret_cast<T*>(quotients);
    for (const T value : stats.list.As<T>()) {
      *out++ = static_cast<T>(divider.Quotient(static_cast<T>(value - least)));
    }
  });
}

const Encoding kDivisorEncoding{EncodingId::kDivisor, "divisor", 3, PlanDivisor, DecodeDivisor};

}  // namespace headrace
#endif
