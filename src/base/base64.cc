#include "base/base64.h"

#include <algorithm>
#include <array>
#include <cstdint>

namespace headrace {
namespace {

constexpr std::string_view kDigits =
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// The value of each base64 digit, indexed by character; -1 for any other character.
constexpr std::array<int8_t, 256> kValues = [] {
  std::array<int8_t, 256> values{};
  for (size_t c = 0; c < values.size(); ++c)
    values[c] = static_cast<int8_t>(kDigits.find(static_cast<char>(c)));
  return values;
}();

}  // namespace

void AppendBase64(ByteSpan bytes, std::string& out) {
  for (size_t i = 0; i < bytes.size(); i += 3) {
    const size_t count = std::min<size_t>(3, bytes.size() - i);
    uint32_t group = 0;
    for (size_t j = 0; j < count; ++j) group |= static_cast<uint32_t>(bytes[i + j]) << (16 - 8 * j);
    for (size_t j = 0; j < 4; ++j) out += j <= count ? kDigits[group >> (18 - 6 * j) & 63] : '=';
  }
}

bool IsBase64(std::string_view text) {
  const size_t digits = text.find_last_not_of('=') + 1;
  return text.size() % 4 == 0 && text.size() - digits <= 2 &&
         std::ranges::all_of(text.substr(0, digits), [](uint8_t c) { return kValues[c] >= 0; });
}

void DecodeBase64(std::string_view text, Buffer& out) {
  const size_t digits = text.find_last_not_of('=') + 1;
  std::byte* to = out.Extend(digits * 3 / 4);
  uint32_t group = 0;
  for (size_t i = 0; i < digits; ++i) {
    group = group << 6 | static_cast<uint32_t>(kValues[static_cast<uint8_t>(text[i])]);
    if (i % 4 != 0) *to++ = static_cast<std::byte>(group >> (6 - 2 * (i % 4)));
  }
}

}  // namespace headrace
