// Every kernel beside a plain loop, on every target. Buffers have their exact size, so that the
// sanitizer sees any byte too many.
#include <algorithm>

#include "base/bulk_append.h"
#include "base/byte_cursor.h"
#include "base/highway_hash.h"
#include "codec/bitpack.h"
#include "codec/delta.h"
#include "codec/look_up.h"
#include "codec/merge.h"
#include "codec/run_length.h"
#include "payload/varints.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

constexpr std::array kLengths = {0, 1, 2, 7, 8, 9, 31, 33, 64, 100, 1023, 1025};

template <class T>
class Kernels : public testing::Test {
 protected:
  std::vector<T> Values(size_t count, Frame<T> frame, size_t mean_run = 1) {
    std::vector<T> values(count);
    for (size_t i = 0; i < count; ++i) {
      const bool repeats = i > 0 && random() % mean_run != 0;
      values[i] = repeats ? values[i - 1]
                          : static_cast<T>(frame.reference + (random() & LowBits(frame.width)));
    }
    return values;
  }

  std::mt19937_64 random{1};
};

using Unsigned = testing::Types<uint8_t, uint16_t, uint32_t, uint64_t>;
TYPED_TEST_SUITE(Kernels, Unsigned);

TYPED_TEST(Kernels, FindFrameSpansTheLeastAndGreatest) {
  using T = TypeParam;
  using Signed = std::make_signed_t<T>;
  ForEachTarget([&] {
    for (const size_t count : std::span(kLengths).subspan(1)) {
      for (const unsigned width : std::array<unsigned, 4>{0, 3, 8 * sizeof(T) - 1, 8 * sizeof(T)}) {
        const std::vector<T> values = this->Values(count, {static_cast<T>(this->random()), width});
        const auto [low, high] = std::ranges::minmax(values);
        EXPECT_EQ(FindFrame<T>(values, false),
                  (Frame<T>{low, BitWidth(static_cast<T>(high - low))}));
        const auto [least, most] =
            std::ranges::minmax(values, {}, [](T v) { return static_cast<Signed>(v); });
        EXPECT_EQ(FindFrame<T>(values, true),
                  (Frame<T>{least, BitWidth(static_cast<T>(most - least))}));
      }
    }
  });
}

TYPED_TEST(Kernels, BitsArePackedInPlainOrderAndAnyRangeUnpacks) {
  using T = TypeParam;
  for (unsigned width = 0; width <= 8 * sizeof(T); ++width) {
    for (const size_t count : kLengths) {
      const Frame<T> frame{static_cast<T>(this->random()), width};
      const std::vector<T> values = this->Values(count, frame);
      std::vector<uint8_t> expected(PackedSize(count, width));
      for (size_t bit = 0; bit < count * width; ++bit) {
        const uint64_t code = static_cast<T>(values[bit / width] - frame.reference);
        expected[bit / 8] |= static_cast<uint8_t>((code >> (bit % width) & 1) << (bit % 8));
      }
      ForEachTarget([&] {
        std::vector<uint8_t> odd(1 + expected.size(), 0xff);
        const auto packed = std::as_writable_bytes(std::span(odd).subspan(1));
        PackBits<T>(values, frame, packed.data());
        ASSERT_TRUE(std::equal(expected.begin(), expected.end(), odd.begin() + 1))
            << width << " " << count;
        for (const size_t first : {size_t{0}, this->random() % (count + 1), count / 2}) {
          std::vector<T> out(first == count / 2 ? count / 3 : count - first);
          UnpackBits<T>(packed, frame, first, out);
          ASSERT_TRUE(std::equal(out.begin(), out.end(), values.begin() + first))
              << width << " " << count << " " << first;
        }
      });
    }
  }
}

TYPED_TEST(Kernels, AnyRangeOfFlagsMergesTwoLists) {
  using T = TypeParam;
  for (const size_t count : kLengths) {
    for (const unsigned eighths_set : {0, 1, 4, 8}) {
      const size_t first = this->random() % 200;
      const std::vector<T> values = this->Values(count, {0, 8 * sizeof(T)});
      std::vector<std::byte> flags(CeilDiv(first + count, 8) + 8);
      std::array<std::vector<T>, 2> lists;
      lists.fill(std::vector<T>(kMergeMargin));
      size_t set_before = 0;
      for (size_t i = 0; i < first + count; ++i) {
        const uint64_t flag = this->random() % 8 < eighths_set ? 1 : 0;
        flags[i / 8] |= static_cast<std::byte>(flag << (i % 8));
        if (i < first) set_before += flag;
        if (i >= first) lists[flag].push_back(values[i - first]);
      }
      const size_t set_within = lists[1].size() - kMergeMargin;
      for (std::vector<T>& list : lists) {
        list.resize(list.size() + kMergeMargin);
        list.shrink_to_fit();
      }
      ForEachTarget([&] {
        const Range counts = CountFlags(flags.data(), {first, first + count});
        ASSERT_EQ(std::pair(counts.begin, counts.size()), std::pair(set_before, set_within));
        std::vector<T> out(count);
        MergeByFlags<T>(flags.data(), first, &lists[0][kMergeMargin], &lists[1][kMergeMargin], out);
        ASSERT_EQ(out, values) << first << " " << eighths_set;
      });
    }
  }
}

TYPED_TEST(Kernels, RanksAreLookedUpInADictionaryOfAnySize) {
  using T = TypeParam;
  for (const size_t size : {1, 2, 16, 17, 32, 33, 64, 65, 100, 128, 129, 255, 256, 257, 512, 513}) {
    const std::vector<T> entries = this->Values(size, {0, 8 * sizeof(T)});
    for (const size_t count : kLengths) {
      std::vector<T> ranks(count);
      std::vector<T> expected(count);
      for (size_t i = 0; i < count; ++i) {
        ranks[i] = static_cast<T>(i == 0 ? size - 1 : this->random() % size);
        expected[i] = entries[ranks[i]];
      }
      ForEachTarget([&] {
        std::vector<T> values = ranks;
        LookUp<T>(entries, values);
        ASSERT_EQ(values, expected) << size;
      });
    }
  }
}

TYPED_TEST(Kernels, DeltasWrapAndComeBack) {
  using T = TypeParam;
  ForEachTarget([&] {
    for (const size_t count : std::span(kLengths).subspan(1)) {
      const std::vector<T> values = this->Values(count, {0, 8 * sizeof(T)});
      std::vector<T> coded(count, values[0]);
      DeltaEncode<T>(values, coded.data() + 1);
      for (size_t i = 1; i < count; ++i)
        ASSERT_EQ(coded[i], static_cast<T>(values[i] - values[i - 1]));
      DeltaDecode<T>(coded);
      ASSERT_EQ(coded, values);
    }
  });
}

TYPED_TEST(Kernels, RunsAreMaximalAndComeBack) {
  using T = TypeParam;
  ForEachTarget([&] {
    for (const size_t count : kLengths) {
      for (const size_t mean_run : {1, 3, 50, 5000}) {
        const std::vector<T> values = this->Values(count, {0, 8 * sizeof(T)}, mean_run);
        std::vector<T> expected_values;
        std::vector<uint16_t> expected_lengths;
        for (const T value : values) {
          if (expected_values.empty() || expected_values.back() != value) {
            expected_values.push_back(value);
            expected_lengths.push_back(0);
          }
          ++expected_lengths.back();
        }
        ASSERT_EQ(CountRuns<T>(values), expected_values.size());
        std::vector<T> runs(expected_values.size());
        std::vector<uint16_t> lengths(runs.size());
        ASSERT_EQ(RunLengthEncode<T>(values, runs.data(), lengths.data()), runs.size());
        ASSERT_EQ(runs, expected_values);
        ASSERT_EQ(lengths, expected_lengths);
        std::vector<T> out(count);
        RunLengthDecode<T>(runs, lengths.data(), out);
        ASSERT_EQ(out, values);
      }
    }
  });
}

TEST(AppendUncached, GivesTheBytesWhereverTheyStartAndEnd) {
  std::mt19937_64 random(3);
  ForEachTarget([&] {
    Buffer out;
    std::string expected;
    for (int round = 0; round < 300; ++round) {
      std::vector<std::byte> bytes(random() % (round % 2 == 0 ? 130 : 1000));
      std::ranges::generate(bytes, [&] { return static_cast<std::byte>(random()); });
      AppendUncached(bytes, out);
      expected += AsText(bytes);
    }
    ASSERT_EQ(AsText(out.bytes()), expected);
  });
}

// What follows the varints has every bit set, so a kernel that heeds it goes wrong.
std::vector<std::byte> WithSlack(ByteSpan bytes) {
  std::vector<std::byte> padded(bytes.size() + Buffer::kSlack, std::byte{0xff});
  std::ranges::copy(bytes, padded.begin());
  return padded;
}

TEST(Varints, DecodeAsOneByOne) {
  std::mt19937_64 random(2);
  ForEachTarget([&] {
    for (int round = 0; round < 600; ++round) {
      const size_t longest = std::array{1, 2, 3, 4, 5, 10}[round % 6];
      Buffer packed;
      for (size_t left = random() % (round % 5 == 0 ? 1500 : 150); left > 0; --left) {
        // Random bytes make padded varints and excess bits too.
        for (size_t size = random() % longest; size > 0; --size)
          packed.AppendValue(static_cast<uint8_t>(random() | 0x80));
        packed.AppendValue(static_cast<uint8_t>(random() & 0x7f));
      }
      std::vector<uint64_t> expected;
      for (ByteCursor in(packed.bytes()); !in.empty();) expected.push_back(in.Varint("a value"));
      const std::vector<std::byte> padded = WithSlack(packed.bytes());
      ASSERT_EQ(CountVarints({padded.data(), packed.size()}), expected.size());
      std::vector<uint64_t> out(expected.size() + Buffer::kSlack / 8);
      DecodeVarints({padded.data(), packed.size()}, out.data());
      out.resize(expected.size());
      ASSERT_EQ(out, expected);
    }
  });
}

TEST(Varints, ACutOrOverlongOneIsFoundAnywhere) {
  ForEachTarget([] {
    for (size_t before = 0; before < 130; ++before) {
      const auto count = [&](size_t continued, size_t after) {
        const std::string text =
            std::string(before, '\1') + std::string(continued, '\x80') + std::string(after, '\1');
        return CountVarints({WithSlack(AsBytes(text)).data(), text.size()});
      };
      ASSERT_EQ(count(9, 3), before + 3);
      ASSERT_EQ(count(10, 3), kBadVarints);
      ASSERT_EQ(count(1, 0), kBadVarints);
    }
  });
}

// The sum is that of the reference library's hashes.
TEST(HighwayHash, IsRightForEveryLengthOfTheLastPacket) {
  std::array<std::byte, 100> bytes{};
  for (size_t i = 0; i < bytes.size(); ++i) bytes[i] = static_cast<std::byte>(i);
  ForEachTarget([&] {
    uint64_t sum = 0;
    for (size_t size = 0; size < bytes.size(); ++size)
      sum += HighwayHash(Load<HighwayKey>(bytes.data()), std::span(bytes).first(size));
    EXPECT_EQ(sum, 0xaa14105623527d98U);
  });
}

}  // namespace
}  // namespace headrace
