// Crc32c() has a file to itself, so that the fuzz targets can link a replacement.
#include <isa-l/crc.h>

#include <algorithm>

#include "base/crc.h"

#ifdef __x86_64__
#include <nmmintrin.h>
#endif

namespace headrace {
namespace {

#ifdef __x86_64__
// Below this size the bare instruction beats the set-up of ISA-L's interleaved streams.
constexpr size_t kShortInput = 256;

[[gnu::target("sse4.2")]] uint32_t UpdateShort(uint32_t state, ByteSpan bytes) {
  for (; bytes.size() >= 8; bytes = bytes.subspan(8)) {
    state = static_cast<uint32_t>(_mm_crc32_u64(state, Load<uint64_t>(bytes.data())));
  }
  for (const std::byte byte : bytes) state = _mm_crc32_u8(state, static_cast<uint8_t>(byte));
  return state;
}
#endif

}  // namespace

uint32_t Crc32c(ByteSpan bytes, uint32_t previous) {
  uint32_t state = ~previous;
#ifdef __x86_64__
  if (bytes.size() < kShortInput && __builtin_cpu_supports("sse4.2")) {
    return ~UpdateShort(state, bytes);
  }
#endif
  while (!bytes.empty()) {
    const size_t size = std::min(bytes.size(), size_t{1} << 30);  // ISA-L takes an int
    auto* data = reinterpret_cast<unsigned char*>(const_cast<std::byte*>(bytes.data()));
    state = crc32_iscsi(data, static_cast<int>(size), state);
    bytes = bytes.subspan(size);
  }
  return ~state;
}

}  // namespace headrace
