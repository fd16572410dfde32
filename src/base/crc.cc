#include "base/crc.h"

#include "base/text.h"
#include "headrace/error.h"

namespace headrace {

void CheckCrc(uint32_t computed, uint32_t stored, std::string_view what) {
  if (computed == stored) [[likely]]
    return;
  throw DataError(fmt::format("{} CRC is {:#010x}, expected {:#010x}; the file is damaged", what,
                              computed, stored));
}

void AppendChecksum(size_t start, uint64_t seed, Buffer& out) {
  out.AppendValue(Crc32c(out.bytes().subspan(start), static_cast<uint32_t>(seed + 1)));
}

ByteSpan StripChecksum(ByteSpan block, uint64_t seed, std::string_view what) {
  if (block.size() < kChecksumSize) {
    throw DataError(fmt::format("{} has no room for its CRC; the file is damaged", what));
  }
  const ByteSpan content = block.first(block.size() - kChecksumSize);
  CheckCrc(Crc32c(content, static_cast<uint32_t>(seed + 1)),
           Load<uint32_t>(block.last(kChecksumSize).data()), what);
  return content;
}

}  // namespace headrace
