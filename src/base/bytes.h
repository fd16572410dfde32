// Numbers and text as bytes. Every format here is little-endian, as are the supported hosts.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "headrace/buffer.h"

namespace headrace {

static_assert(std::endian::native == std::endian::little);

template <class T>
T Load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
void Store(T value, std::byte* to) {
  std::memcpy(to, &value, sizeof(T));
}

inline ByteSpan AsBytes(std::string_view text) { return std::as_bytes(std::span(text)); }

inline std::string_view AsText(ByteSpan bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// Returns a word whose lowest `bits` (0 to 64) are set.
constexpr uint64_t LowBits(unsigned bits) {
  return bits >= 64 ? ~uint64_t{0} : (uint64_t{1} << bits) - 1;
}

constexpr unsigned BitWidth(uint64_t value) { return static_cast<unsigned>(std::bit_width(value)); }

constexpr uint64_t CeilDiv(uint64_t a, uint64_t b) { return a / b + (a % b != 0 ? 1 : 0); }

// Calls `visit` with a zero of the unsigned type that has `size` bytes: 1, 2, 4 or 8.
template <class Visit>
decltype(auto) VisitUnsigned(size_t size, Visit visit) {
  switch (size) {
    case 1: return visit(uint8_t{});
    case 2: return visit(uint16_t{});
    case 4: return visit(uint32_t{});
    default: return visit(uint64_t{});
  }
}

// The positions [begin, end).
struct Range {
  uint64_t begin = 0;
  uint64_t end = 0;

  [[nodiscard]] uint64_t size() const { return end - begin; }
};

}  // namespace headrace
