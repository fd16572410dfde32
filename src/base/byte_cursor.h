// The one way to read structured bytes from a file, and the functions that write what it reads.
#pragma once

#include <cstdint>
#include <string_view>

#include "base/bytes.h"

namespace headrace {

// Every method throws DataError rather than read past the end. `what` names the item in the error's
// message.
class ByteCursor {
 public:
  explicit ByteCursor(ByteSpan bytes) : rest_(bytes) {}

  [[nodiscard]] bool empty() const { return rest_.empty(); }
  [[nodiscard]] ByteSpan rest() const { return rest_; }

  ByteSpan Take(uint64_t size, std::string_view what) {
    if (size > rest_.size()) [[unlikely]]
      ThrowTruncated(size, what);
    const ByteSpan taken = rest_.first(size);
    rest_ = rest_.subspan(size);
    return taken;
  }

  template <class T>
  T Read(std::string_view what) {
    return Load<T>(Take(sizeof(T), what).data());
  }

  // Reads a protobuf varint: up to ten bytes of seven bits, lowest first. Bits past the 64th are
  // dropped.
  uint64_t Varint(std::string_view what) {
    if (!rest_.empty() && rest_[0] < std::byte{0x80}) [[likely]]
      return Read<uint8_t>(what);
    if (rest_.size() < 2 || rest_[1] >= std::byte{0x80}) return LongVarint(what);
    const uint64_t two = Read<uint16_t>(what);
    return (two & 0x7f) | two >> 8 << 7;
  }

  uint64_t VarintUpTo(uint64_t most, std::string_view what);

  // Reads a varint size, then that many bytes.
  ByteSpan Sized(std::string_view what) { return Take(Varint(what), what); }
  std::string_view Text(std::string_view what) { return AsText(Sized(what)); }

  // Reads the varint count of a list whose items each take at least a byte.
  size_t Count(std::string_view what) { return VarintUpTo(rest_.size(), what); }

 private:
  uint64_t LongVarint(std::string_view what);
  [[noreturn]] void ThrowTruncated(uint64_t size, std::string_view what) const;

  ByteSpan rest_;
};

constexpr size_t VarintSize(uint64_t value) { return (BitWidth(value | 1) + 6) / 7; }

// Returns the byte after the last one written.
inline std::byte* StoreVarint(uint64_t value, std::byte* to) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<std::byte>(value | 0x80);
  *to++ = static_cast<std::byte>(value);
  return to;
}

inline void AppendVarint(uint64_t value, Buffer& out) {
  StoreVarint(value, out.Extend(VarintSize(value)));
}

inline void AppendSized(ByteSpan bytes, Buffer& out) {
  AppendVarint(bytes.size(), out);
  out.Append(bytes);
}

inline void AppendText(std::string_view text, Buffer& out) { AppendSized(AsBytes(text), out); }

}  // namespace headrace
