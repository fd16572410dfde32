#include "io/hash_sample.h"

#include "base/fingerprint.h"
#include "io/read_plan.h"

namespace headrace {

uint64_t HashSample(const Source& source) {
  constexpr uint64_t kStretches = 32;
  const uint64_t size = std::min<uint64_t>(source.size(), 4096);
  uint64_t hash = source.size();
  const auto start_of = [&](uint64_t i) { return (source.size() - size) * i / (kStretches - 1); };
  ReadPlan plan;
  for (uint64_t i = 0; i < kStretches; ++i) plan.Add(source, {start_of(i), start_of(i) + size});
  plan.Fetch();
  Buffer scratch;
  // The stretches cover most of a small file, which one call reads sooner than many do.
  const bool is_small = source.size() <= 2 * kStretches * size;
  const ByteSpan whole = is_small ? source.View(0, source.size(), scratch) : ByteSpan();
  for (uint64_t i = 0; i < kStretches; ++i) {
    hash = HashBytes(
        is_small ? whole.subspan(start_of(i), size) : source.View(start_of(i), size, scratch),
        hash);
  }
  return hash;
}

}  // namespace headrace
