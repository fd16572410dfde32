// What tests/python/test_samples.py checks of buffers, where there is no Python to run it. They
// were written on x86-64. Run it from the root of the repository.
#include <map>

#include "base/crc.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

TEST(Samples, ABufferInEachEncodingHasItsValuesOnEveryTarget) {
  // The CRC-32C of each array in tests/samples/contents.py.
  const std::map<std::string, uint32_t> expected = {
      {"raw", 0xdb626cdb},      {"packed", 0x332d0b0a},     {"tiers", 0xe264acd2},
      {"runs", 0x2d2026fa},     {"delta", 0xd3cb047a},      {"patched", 0xe42344ec},
      {"divisor", 0xa086890d},  {"dictionary", 0x858acb30}, {"decimal", 0xa610dfcb},
      {"exponent", 0xc120e09b}, {"zstd", 0x41cd155f},       {"cascaded", 0x2d2026fa}};
  ForEachTarget([&] {
    for (const auto& [name, crc] : expected) {
      const std::string stored = ReadFile("tests/samples/0.1/" + name + ".hrb");
      const CompressedBuffer buffer = CompressedBuffer::View(AsBytes(stored));
      Buffer values;
      values.Resize(buffer.descriptor().original_size);
      buffer.Decompress(values.As<std::byte>());
      EXPECT_EQ(Crc32c(values.bytes()), crc) << name;
    }
  });
}

}  // namespace
}  // namespace headrace
