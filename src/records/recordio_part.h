// The header of each part of a RecordIO record.
#pragma once

#include "base/bytes.h"

namespace headrace::recordio {

inline constexpr uint32_t kMagic = 0xced7230a;
inline constexpr size_t kHeaderSize = 8;
inline constexpr unsigned kLengthBits = 29;
inline constexpr uint64_t kMaxPayload = LowBits(kLengthBits);

enum Flag : uint8_t { kWhole, kFirst, kMiddle, kLast };

struct Part {
  explicit Part(const std::byte* header)
      : magic(Load<uint32_t>(header)),
        flag(Load<uint32_t>(header + 4) >> kLengthBits),
        length(Load<uint32_t>(header + 4) & kMaxPayload) {}

  [[nodiscard]] bool starts_record() const { return magic == kMagic && flag <= kFirst; }
  [[nodiscard]] uint64_t size() const { return kHeaderSize + CeilDiv(length, 4) * 4; }

  uint32_t magic;
  uint32_t flag;
  uint64_t length;
};

// Returns the first offset in `bytes` that looks like the start of a record, or else their size.
// `bytes` must start at an aligned position in the file.
inline size_t FindStart(ByteSpan bytes) {
  for (size_t at = 0; at + kHeaderSize <= bytes.size(); at += 4) {
    if (Part(bytes.data() + at).starts_record()) return at;
  }
  return bytes.size();
}

}  // namespace headrace::recordio
