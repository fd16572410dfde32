// The image kernels beside plain loops on every target.
#include <cmath>

#include "column/cast.h"
#include "image/kernels.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

Buffer RandomLevels(size_t size, std::mt19937_64& random) {
  Buffer bytes;
  // Black next to white makes a cubic filter overshoot.
  for (size_t i = 0; i < size; ++i)
    bytes.AppendValue(static_cast<uint8_t>(random() % 3 == 0 ? random() : random() % 2 * 255));
  return bytes;
}

Filter RandomFilter(std::mt19937_64& random) {
  const uint64_t resized = 1 + random() % 70;
  const uint64_t source = 1 + random() % (random() % 4 == 0 ? 400 : 80);
  const auto offset = static_cast<int64_t>(random() % resized) - 2;
  Filter filter;
  filter.Compute({{0, source}, resized, offset, 3 + random() % 60},
                 static_cast<Interpolation>(random() % 3), 1, random() % 2 == 0);
  return filter;
}

// `value(i)` is source pixel i.
template <class Value>
int Filtered(const Filter& filter, size_t place, Value value) {
  double sum = 0;
  for (size_t tap = 0; tap < filter.used_taps; ++tap)
    sum += filter.weights[place * filter.taps + tap] * value(filter.starts[place] + tap);
  return std::clamp(static_cast<int>(std::floor(sum / (1 << Filter::kFractionBits) + 0.5)), 0, 255);
}

TEST(ImageKernels, ResizeRowsAndColumnsAsAPlainLoopDoes) {
  ForEachTarget([] {
    std::mt19937_64 random(1);
    for (int round = 0; round < 150; ++round) {
      const Filter filter = RandomFilter(random);
      const uint64_t other = 1 + random() % 50;
      const Buffer pixels = RandomLevels(3 * other * filter.source.size(), random);
      const RgbView wide{
          pixels.As<uint8_t>().data(), {other, filter.source.size()}, 3 * filter.source.size()};
      const RgbView tall{wide.data, {filter.source.size(), other}, 3 * other};
      const size_t stride = 3 * filter.starts.size() + 4;
      std::vector<uint8_t> rows((other + 1) * stride);
      ResizeRows(wide, filter, rows.data(), stride);
      for (size_t place = 0; place < filter.length; ++place) {
        std::vector<uint8_t> row(3 * other + Buffer::kSlack);
        BlendRows(tall, filter, place, row.data());
        for (size_t i = 0; i < 3 * other; ++i) {
          ASSERT_EQ(row[i], Filtered(filter, place, [&](size_t y) { return tall.Row(y)[i]; }));
          ASSERT_EQ(
              rows[i / 3 * stride + 3 * place + i % 3],
              Filtered(filter, place, [&](size_t x) { return wide.Row(i / 3)[3 * x + i % 3]; }));
        }
      }
    }
  });
}

TEST(ImageKernels, SplitChannelsAtAnyLength) {
  ForEachTarget([] {
    std::mt19937_64 random(2);
    for (size_t count = 1; count < 70; ++count) {
      const Buffer pixels = RandomLevels(3 * count, random);
      std::array<std::vector<uint8_t>, 3> planes;
      planes.fill(std::vector<uint8_t>(count + Buffer::kSlack));
      SplitChannels(pixels.As<uint8_t>().data(), count,
                    {planes[0].data(), planes[1].data(), planes[2].data()});
      for (size_t i = 0; i < 3 * count; ++i)
        ASSERT_EQ(planes[i % 3][i / 3], pixels.As<uint8_t>()[i]);
    }
  });
}

TEST(ImageKernels, NormalizeToTheNearestValueOfEachDtype) {
  // These deviations reach float16's subnormal numbers and its infinity.
  constexpr std::array kDeviations = {0.229F, 3000.0F, 1e-6F};
  Normalization how{};
  for (size_t i = 0; i < Normalization::kPeriod; ++i) {
    how.mean[i] = 0.4F + 0.05F * static_cast<float>(i % 3);
    how.deviation[i] = kDeviations[i % 3];
  }
  Buffer levels;
  for (size_t i = 0; i < 3 * 256 + 5; ++i) levels.AppendValue(static_cast<uint8_t>(i / 3));
  ForEachTarget([&] {
    const auto normalized = [&]<class T>(T /*zero*/, DType dtype) {
      std::vector<T> values(levels.size());
      Normalize(levels.As<uint8_t>().data(), values.size(), how, dtype,
                reinterpret_cast<std::byte*>(values.data()));
      return values;
    };
    const std::vector<float> floats = normalized(0.0F, DType::kFloat32);
    const std::vector<Float16> halves = normalized(Float16{}, DType::kFloat16);
    const std::vector<BFloat16> brains = normalized(BFloat16{}, DType::kBFloat16);
    const auto is_nearest = [&]<class T>(T ours, float exact) {
      const auto error = [&](int step) {
        return std::abs(ToDouble(static_cast<T>(static_cast<int>(ours) + step)) - exact);
      };
      return !(error(-1) < error(0)) && !(error(1) < error(0));
    };
    for (size_t i = 0; i < floats.size(); ++i) {
      const float level = levels.As<uint8_t>()[i];
      ASSERT_EQ(floats[i], (level / 255 - how.mean[i % 3]) / kDeviations[i % 3]);
      ASSERT_TRUE(is_nearest(brains[i], floats[i])) << floats[i];
      const bool overflows = std::abs(floats[i]) >= 65520;
      ASSERT_TRUE(overflows ? ToDouble(halves[i]) == floats[i] * INFINITY
                            : is_nearest(halves[i], floats[i]))
          << floats[i];
    }
  });
}

}  // namespace
}  // namespace headrace
