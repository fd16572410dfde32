// Protobuf's wire format.
#pragma once

#include <cstdint>

#include "base/byte_cursor.h"

namespace headrace::wire {

enum class Type : uint8_t {
  kVarint = 0,
  kFixed64 = 1,
  kSized = 2,
  kGroupStart = 3,
  kGroupEnd = 4,
  kFixed32 = 5,
};

constexpr uint32_t Tag(uint32_t number, Type type = Type::kSized) {
  return number << 3 | static_cast<uint32_t>(type);
}

struct Field {
  uint32_t tag;
  ByteSpan bytes;  // its content: a varint's own bytes, or what follows a length
};

// Reads the next field, of any wire type; ReadField() adds a fast path for the usual ones. A group
// is skipped whole. Throws DataError.
Field ReadUnusualField(ByteCursor& in);
inline Field ReadField(ByteCursor& in) {
  const uint32_t tag = in.empty() ? 0 : static_cast<uint32_t>(in.rest()[0]);
  if ((tag & 0x87) != Tag(0) || tag == Tag(0)) [[unlikely]]
    return ReadUnusualField(in);
  in.Take(1, "a field's tag");
  return {tag, in.Sized("a field")};
}

// Calls `visit` with each field of `message`.
template <class Visit>
void ForEachField(ByteSpan message, Visit visit) {
  for (ByteCursor in(message); !in.empty();) visit(ReadField(in));
}

// Returns the total size of a field with a one-byte tag and `size` bytes of content.
constexpr size_t SizedField(size_t size) { return 1 + VarintSize(size) + size; }

// Writes a field's one-byte tag and its length, and returns where its content goes.
inline std::byte* StoreFieldHead(uint32_t tag, size_t size, std::byte* out) {
  *out = static_cast<std::byte>(tag);
  return StoreVarint(size, out + 1);
}

}  // namespace headrace::wire
