#include "pack/shared_lists.h"

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "base/fingerprint.h"
#include "pack/format.h"

namespace headrace {
namespace {

bool SameBytes(ByteSpan a, ByteSpan b) { return AsText(a) == AsText(b); }

// The lists of a column, as bytes.
class ColumnLists {
 public:
  explicit ColumnLists(const Column& column)
      : column_(column),
        items_(column.type),
        item_size_(items_.width * SizeOf(column.type.dtype)),
        // Reading a shared text costs a whole zstd chunk, while numbers mostly decode alone.
        fewest_shared_(IsText(column.type.dtype) ? 256 : 64) {}

  [[nodiscard]] size_t size() const {
    return items_.has_offsets ? column_.offsets.back().As<uint64_t>().size() - 1 : column_.rows;
  }
  ByteSpan operator[](size_t i) const {
    return column_.values.bytes().subspan(StartOf(i), StartOf(i + 1) - StartOf(i));
  }
  [[nodiscard]] size_t item_size() const { return item_size_; }
  // Returns the fewest bytes that are worth sharing.
  [[nodiscard]] size_t fewest_shared() const { return fewest_shared_; }

  // Returns how far before the end of `earlier` the list `later` can start, in whole items' bytes.
  [[nodiscard]] size_t Overlap(ByteSpan earlier, ByteSpan later) const {
    if (later.size() < fewest_shared_) return 0;
    for (int tries = 8; tries > 0 && earlier.size() >= fewest_shared_; --tries) {
      const auto* found = static_cast<const std::byte*>(
          memmem(earlier.data(), earlier.size(), later.data(), fewest_shared_));
      if (found == nullptr) break;
      const auto skipped = static_cast<size_t>(found - earlier.data());
      const ByteSpan end = earlier.subspan(skipped);
      const size_t shared = std::min(end.size(), later.size());
      if (skipped % item_size_ == 0 && SameBytes(end.first(shared), later.first(shared)))
        return end.size();
      earlier = earlier.subspan((skipped / item_size_ + 1) * item_size_);
    }
    return 0;
  }

 private:
  [[nodiscard]] size_t StartOf(size_t i) const {
    return item_size_ *
           (items_.has_offsets ? column_.offsets.back().As<uint64_t>()[i] : i * items_.in_row);
  }

  const Column& column_;
  ItemLayout items_;
  size_t item_size_;
  size_t fewest_shared_;
};

// Whether lists tend to start within the one before them, or within the one after them, as
// histories with the newest item first do.
enum class Overlaps : uint8_t { kNone, kForward, kBackward };

Overlaps SampleOverlaps(const ColumnLists& lists) {
  size_t forward = 0;
  size_t backward = 0;
  const size_t samples = std::min<size_t>(CeilDiv(lists.size() - 1, 16), 64);
  for (size_t sample = 0; sample < samples; ++sample) {
    const size_t i = Mix(sample) % (lists.size() - 1);
    forward += lists.Overlap(lists[i], lists[i + 1]) > 0 ? 1 : 0;
    backward += lists.Overlap(lists[i + 1], lists[i]) > 0 ? 1 : 0;
  }
  if (backward > forward) return Overlaps::kBackward;
  return forward > 0 ? Overlaps::kForward : Overlaps::kNone;
}

// Finds a place for each list among the values that are kept, in bytes.
class ListPlacer {
 public:
  ListPlacer(const ColumnLists& lists, bool seeks_overlaps)
      : lists_(lists), seeks_overlaps_(seeks_overlaps) {}

  // Returns where the list with that number starts.
  uint64_t Place(size_t number) {
    const ByteSpan list = lists_[number];
    if (list.size() < lists_.fewest_shared()) return Keep(list, size_);
    const auto [seen, is_new] = seen_.try_emplace(HashBytes(list));
    Placed& first = seen->second;
    if (is_new || !SameBytes(first.list, list))
      first = {list, Keep(list, size_ - (seeks_overlaps_ ? lists_.Overlap(last_, list) : 0))};
    return first.start;
  }

  [[nodiscard]] uint64_t size() const { return size_; }
  [[nodiscard]] const std::vector<ByteSpan>& kept() const { return kept_; }

 private:
  struct Placed {
    ByteSpan list;
    uint64_t start;
  };

  // Keeps what lies beyond the kept values if `list` starts at `start`, and returns `start`.
  uint64_t Keep(ByteSpan list, uint64_t start) {
    if (start + list.size() <= size_) return start;
    kept_.push_back(list.subspan(size_ - start));
    size_ = start + list.size();
    last_ = list;
    return start;
  }

  const ColumnLists& lists_;
  bool seeks_overlaps_;
  std::unordered_map<uint64_t, Placed> seen_;  // by the hash of the list
  std::vector<ByteSpan> kept_;
  uint64_t size_ = 0;
  ByteSpan last_;  // the list with which the kept values end
};

}  // namespace

std::optional<SharedLists> SharedLists::Of(const Column& column) {
  const ColumnLists lists(column);
  // Among lists that are this short on average, the starts would cost about what sharing saves.
  if (column.values.size() <= lists.size() * lists.fewest_shared() / 4) return std::nullopt;

  const Overlaps overlaps = SampleOverlaps(lists);
  ListPlacer placer(lists, overlaps != Overlaps::kNone);
  SharedLists shared;
  shared.starts.resize(lists.size());
  for (size_t step = 0; step < lists.size(); ++step) {
    const size_t i = overlaps == Overlaps::kBackward ? lists.size() - 1 - step : step;
    shared.starts[i] = static_cast<int64_t>(placer.Place(i) / lists.item_size());
  }
  if (4 * placer.size() > 3 * column.values.size()) return std::nullopt;
  for (const ByteSpan kept : placer.kept()) shared.values.Append(kept);
  return shared;
}

}  // namespace headrace
