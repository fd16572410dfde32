#include "io/source.h"

#include "base/fingerprint.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/read_plan.h"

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

uint64_t HashSample(const Source& source) {
  constexpr uint64_t kStretches = 32;
  const uint64_t size = std::min<uint64_t>(source.size(), 4096);
  uint64_t hash = source.size();
  const auto start_of = [&](uint64_t i) { return (source.size() - size) * i / (kStretches - 1); };
  ReadPlan plan;
  for (uint64_t i = 0; i < kStretches; ++i) plan.Add(source, {start_of(i), start_of(i) + size});
  plan.Fetch();
  Buffer scratch;
  for (uint64_t i = 0; i < kStretches; ++i) {
    hash = HashBytes(source.View(start_of(i), size, scratch), hash);
  }
  return hash;
}

}  // namespace headrace
