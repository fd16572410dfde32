// What the GPU's tests share. They run on a GPU, or on its emulation, and otherwise skip.
#pragma once

#include "cuda/memory.h"
#include "tests/cpp/support.h"

namespace headrace {

class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override {
    if (std::getenv("HEADRACE_REQUIRE_GPU") != nullptr) cuda::FindDevice(std::nullopt);
    if (!cuda::IsAvailable()) GTEST_SKIP() << "there is no GPU";
  }
};

inline constexpr int kPatterns = 14;

// `count` values of that size. Between them, the patterns call for every encoding.
inline std::string Pattern(int pattern, size_t value_size, size_t count, uint64_t seed = 1) {
  std::mt19937_64 random(seed * 100 + pattern);
  const auto skewed = [&](unsigned bits) {
    return random() & LowBits(static_cast<unsigned>(random() % (bits + 1)));
  };
  const auto as_float = [&](double number) -> uint64_t {
    if (value_size == 8) return std::bit_cast<uint64_t>(number);
    return std::bit_cast<uint32_t>(static_cast<float>(number)) >> (32 - 8 * value_size);
  };
  const auto width = static_cast<unsigned>(random() % (8 * value_size)) + 1;
  std::string bytes;
  uint64_t value = random();
  for (size_t i = 0; i < count; ++i) {
    switch (pattern) {
      case 0: value = random(); break;
      case 1: break;
      case 2: value = (random() & LowBits(width)) - 3; break;
      case 3: value += random() % 4; break;
      case 4: value = random() % 300 == 0 ? random() % 50 : value; break;
      case 5: value += random() % 3 == 0 ? 60 : 0; break;
      case 6: value = random() % 70 == 0 ? random() : random() % 8; break;
      case 7: value = skewed(20); break;
      case 8: value = skewed(6) * 0x9e3779b97f4a7c15; break;
      case 9: value = 7 + 12 * (random() % 20); break;
      case 10: value = as_float((static_cast<double>(random() % 200'000) - 50'000) / 100); break;
      case 11: value = as_float(std::normal_distribution<double>(0, 0.02)(random)); break;
      case 12: value = i % 1024 < 500 ? 5 : random(); break;
      default: value += 5;
    }
    bytes.append(reinterpret_cast<const char*>(&value), value_size);
  }
  return bytes;
}

inline std::string Downloaded(const void* from, size_t size) {
  std::string bytes(size, '?');
  cuda::Download(from, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

// Where two byte strings first differ, which says more than printing them.
inline ::testing::AssertionResult SameBytes(std::string_view found, std::string_view expected) {
  if (found == expected) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure()
         << found.size() << " bytes, expected " << expected.size() << "; they differ at "
         << std::ranges::mismatch(found, expected).in1 - found.begin();
}

}  // namespace headrace
