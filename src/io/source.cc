#include "io/source.h"

#include "base/text.h"
#include "headrace/error.h"

namespace headrace {

void Source::Read(uint64_t offset, std::span<std::byte> out) const {
  CheckRange(offset, out.size());
  if (!out.empty()) Fetch(offset, out);
}

void Source::Fetch(uint64_t offset, std::span<std::byte> out) const {
  if (memory_ != nullptr) std::memcpy(out.data(), memory_ + offset, out.size());
}

void Source::ThrowPastEnd(uint64_t offset, uint64_t size) const {
  throw DataError({name_, offset}, fmt::format("expected {} here, but the file ends at byte {}",
                                               Counted(size, "byte"), size_));
}

}  // namespace headrace
