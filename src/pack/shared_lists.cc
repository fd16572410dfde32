#include "pack/shared_lists.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/fingerprint.h"
#include "pack/format.h"

namespace headrace {
namespace {

// Finds a place for each list among the values that are kept, in bytes.
class ListPlacer {
 public:
  // Lists share at least `fewest_shared` bytes, and only whole items.
  ListPlacer(size_t item_size, size_t fewest_shared)
      : item_size_(item_size), fewest_shared_(fewest_shared) {}

  // Returns where `list` starts. Its bytes must outlive the placer.
  uint64_t Place(ByteSpan list) {
    if (list.size() < fewest_shared_) return Keep(list, size_);
    const auto [seen, is_new] = seen_.try_emplace(HashBytes(list), list);
    Placed& first = seen->second;
    if (!is_new && SameBytes(first.list, list)) return first.start;
    first = {list, Keep(list, size_ - OverlapOf(list))};
    return first.start;
  }

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] const std::vector<ByteSpan>& kept() const { return kept_; }

 private:
  struct Placed {
    ByteSpan list;
    uint64_t start = 0;
  };

  static bool SameBytes(ByteSpan a, ByteSpan b) { return AsText(a) == AsText(b); }

  // Keeps what lies beyond the kept values if `list` starts at `start`, and returns `start`.
  uint64_t Keep(ByteSpan list, uint64_t start) {
    if (start + list.size() <= size_) return start;
    kept_.push_back(list.subspan(size_ - start));
    size_ = start + list.size();
    last_ = list;
    return start;
  }

  // Returns how far before the end of the kept values `list` can start.
  size_t OverlapOf(ByteSpan list) {
    // Most columns have no overlaps, so after some misses only one list in so many is searched.
    constexpr uint64_t kPatience = 32;
    if (++misses_ > kPatience && misses_ % kPatience != 0) return 0;
    ByteSpan rest = last_;
    for (int tries = 8; tries > 0 && rest.size() >= fewest_shared_; --tries) {
      const auto* found = static_cast<const std::byte*>(
          memmem(rest.data(), rest.size(), list.data(), fewest_shared_));
      if (found == nullptr) break;
      const auto skipped = static_cast<size_t>(found - rest.data());
      const ByteSpan end = rest.subspan(skipped);
      const size_t shared = std::min(end.size(), list.size());
      if (skipped % item_size_ == 0 && SameBytes(end.first(shared), list.first(shared))) {
        misses_ = 0;
        return end.size();
      }
      rest = rest.subspan((skipped / item_size_ + 1) * item_size_);
    }
    return 0;
  }

  size_t item_size_;
  size_t fewest_shared_;
  std::unordered_map<uint64_t, Placed> seen_;  // by the hash of the list
  std::vector<ByteSpan> kept_;
  uint64_t size_ = 0;
  ByteSpan last_;  // the list with which the kept values end
  uint64_t misses_ = 0;
};

}  // namespace

std::optional<SharedLists> SharedLists::Of(const Column& column) {
  const ItemLayout items(column.type);
  const size_t item_size = items.width * SizeOf(column.type.dtype);
  const bool is_fixed = column.offsets.empty();
  const size_t count = is_fixed ? column.rows : column.offsets.back().As<int64_t>().size() - 1;
  const auto start_of = [&](size_t list) {
    return item_size *
           (is_fixed ? list * items.in_row : column.offsets.back().As<uint64_t>()[list]);
  };
  // Reading a shared text costs a whole zstd chunk, while numbers mostly decode alone.
  const size_t fewest_shared = IsText(column.type.dtype) ? 256 : 64;
  if (column.values.size() <= count * fewest_shared / 4) return std::nullopt;

  ListPlacer placer(item_size, fewest_shared);
  SharedLists shared;
  shared.starts.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const ByteSpan list = column.values.bytes().subspan(start_of(i), start_of(i + 1) - start_of(i));
    shared.starts.push_back(static_cast<int64_t>(placer.Place(list) / item_size));
  }
  if (4 * placer.size() > 3 * column.values.size()) return std::nullopt;
  for (const ByteSpan kept : placer.kept()) shared.values.Append(kept);
  return shared;
}

}  // namespace headrace
