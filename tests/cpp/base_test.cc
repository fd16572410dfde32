#include <map>
#include <numeric>

#include "base/crc.h"
#include "base/partition.h"
#include "base/permutation.h"
#include "base/pool.h"
#include "base/text.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

std::vector<uint64_t> Permuted(uint64_t size, uint64_t seed, uint64_t epoch = 0) {
  const Permutation permutation(size, seed, epoch);
  std::vector<uint64_t> order;
  for (uint64_t i = 0; i < size; ++i) order.push_back(permutation(i));
  return order;
}

// Pearson's statistic in standard deviations from what equal chances would give.
template <class Counts>
double Surprise(const Counts& counts, size_t cells, size_t samples) {
  const double expected = static_cast<double>(samples) / static_cast<double>(cells);
  double sum = expected * static_cast<double>(cells - counts.size());
  for (const auto& [cell, count] : counts)
    sum += (count - expected) * (count - expected) / expected;
  const auto freedom = static_cast<double>(cells - 1);
  return std::abs(sum - freedom) / std::sqrt(2 * freedom);
}

TEST(Crc32c, MatchesTheBitwiseDefinitionAtEverySize) {
  EXPECT_EQ(Crc32c(AsBytes("123456789")), 0xe3069283);
  std::string text;
  uint32_t state = ~0U;
  for (size_t size = 0; size < 700; ++size) {
    ASSERT_EQ(Crc32c(AsBytes(text)), ~state) << size;
    const ByteSpan bytes = AsBytes(text);
    ASSERT_EQ(Crc32c(bytes.subspan(size / 3), Crc32c(bytes.first(size / 3))), ~state) << size;
    text += static_cast<char>(Mix(size));
    state ^= static_cast<uint8_t>(text.back());
    for (int bit = 0; bit < 8; ++bit) state = state >> 1 ^ ((state & 1) != 0 ? 0x82f63b78 : 0);
  }
}

TEST(Permutation, GivesEachPositionOnce) {
  for (const uint64_t size : {1, 2, 3, 7, 255, 256, 257, 1000, 4097, 70'001}) {
    std::vector<uint64_t> order = Permuted(size, 5);
    std::ranges::sort(order);
    std::vector<uint64_t> all(size);
    std::iota(all.begin(), all.end(), 0);
    EXPECT_EQ(order, all) << size;
  }
}

TEST(Permutation, NeverChanges) {
  EXPECT_EQ(Permuted(10, 0), (std::vector<uint64_t>{4, 6, 7, 8, 2, 9, 3, 1, 0, 5}));
  EXPECT_EQ(Permutation(1'000'000'000'000, 7, 3)(123'456'789), 740817892882U);
}

TEST(Permutation, ManyPositionsAtOnceGiveWhatEachDoesAlone) {
  for (const uint64_t size : {1, 15, 16, 17, 257, 4097}) {
    std::vector<uint64_t> positions(size);
    std::iota(positions.begin(), positions.end(), 0);
    Permutation(size, 5, 0).Apply(positions);
    EXPECT_EQ(positions, Permuted(size, 5)) << size;
  }
}

TEST(Permutation, SeedAndEpochAreNotInterchangeable) {
  EXPECT_NE(Permuted(100, 0, 1), Permuted(100, 1, 0));
}

TEST(Permutation, EveryOrderOfAFewRowsIsEquallyLikely) {
  constexpr size_t kSeeds = 6000;
  std::map<std::vector<uint64_t>, int> counts;
  for (uint64_t seed = 0; seed < kSeeds; ++seed) ++counts[Permuted(5, seed)];
  EXPECT_LT(Surprise(counts, 120, kSeeds), 4);
}

TEST(Permutation, NeighboursAreIndependent) {
  for (const uint64_t size : {30'000, 1 << 16}) {
    const std::vector<uint64_t> order = Permuted(size, 1);
    std::map<uint64_t, int> by_region;
    std::map<uint64_t, int> by_low_bits;
    for (size_t i = 1; i < size; ++i) {
      ++by_region[order[i - 1] * 16 / size * 16 + order[i] * 16 / size];
      ++by_low_bits[order[i - 1] % 16 * 16 + order[i] % 16];
    }
    EXPECT_LT(Surprise(by_region, 256, size - 1), 4);
    EXPECT_LT(Surprise(by_low_bits, 256, size - 1), 4);
  }
}

TEST(Partition, FindsRowsPastEmptyParts) {
  Partition parts;
  for (const uint64_t rows : {0, 2, 0, 0, 1, 3, 0}) parts.Add(rows);
  std::vector<size_t> found;
  for (uint64_t row = 0; row < parts.total(); ++row) found.push_back(parts.Find(row));
  EXPECT_EQ(found, (std::vector<size_t>{1, 1, 4, 5, 5, 5}));
}

TEST(Pool, UsesAnObjectAgainOnlyOnceItIsReleased) {
  std::shared_ptr<int> survivor;
  {
    int made = 0;
    const Pool<int> pool(2, [&] { return std::make_unique<int>(++made); });
    std::shared_ptr<int> first = pool.Lease();
    survivor = pool.Lease();
    first.reset();
    EXPECT_EQ(*pool.Lease(), 1);
  }
  EXPECT_EQ(*survivor, 2);
}

TEST(Text, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("caf\xc3\xa9 1.rec"), "caf\xc3\xa9 1.rec");
  EXPECT_EQ(Printable("a\x1b[2J\n"), R"("a\x1b[2J\n")");
  EXPECT_EQ(Printable("a\xff"), R"("a\xff")");
}

}  // namespace
}  // namespace headrace
