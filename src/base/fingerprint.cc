#include "base/fingerprint.h"

#include <isa-l/crc64.h>

namespace headrace {

uint64_t HashBytes(ByteSpan bytes, uint64_t previous) {
  return crc64_ecma_refl(previous, reinterpret_cast<const unsigned char*>(bytes.data()),
                         bytes.size());
}

}  // namespace headrace
