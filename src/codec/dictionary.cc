#include "codec/dictionary.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/text.h"
#include "codec/look_up.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr unsigned kFirstHashBits = 12;
constexpr uint32_t kLongestShortList = 2048;
constexpr unsigned kDigitBits = 11;
// Values whose count takes at least this many bits are ranked by their exact count.
constexpr unsigned kFrequentBits = 7;

struct Entry {
  uint64_t distance;
  uint32_t count;
  uint32_t slot;
};

// One stable pass of a radix sort.
template <class Digit>
void SortByDigit(std::vector<Entry>& entries, Digit digit) {
  std::array<uint32_t, 1 << kDigitBits> places{};
  for (const Entry& entry : entries) ++places[digit(entry)];
  std::exclusive_scan(places.begin(), places.end(), places.begin(), 0U);
  std::vector<Entry> sorted(entries.size());
  for (const Entry& entry : entries) sorted[places[digit(entry)]++] = entry;
  entries = std::move(sorted);
}

}  // namespace

Dictionary::Dictionary(const ListStatistics& array)
    : value_size_(array.list.value_size),
      least_(array.least()),
      width_(array.width()),
      values_(array.count) {
  if (array.range() < std::min<uint64_t>(1 << 20, 4 * array.count)) {
    slots_.resize(array.range() + 1);
  } else {
    shift_ = 64 - kFirstHashBits;
    keys_.resize(size_t{1} << kFirstHashBits);
    slots_.resize(keys_.size());
  }
}

std::optional<Dictionary> Dictionary::Count(const ListStatistics& array, size_t most) {
  if (array.count > UINT32_MAX) return std::nullopt;
  Dictionary dictionary(array);
  const bool fits = VisitUnsigned(array.list.value_size, [&]<class T>(T) {
    if (!dictionary.keys_.empty()) return dictionary.CountHashed(array.list.As<T>(), most);
    uint32_t* counts = dictionary.slots_.data();
    const auto least = static_cast<T>(array.least());
    for (const T value : array.list.As<T>()) ++counts[static_cast<T>(value - least)];
    dictionary.size_ =
        dictionary.slots_.size() - static_cast<size_t>(std::ranges::count(dictionary.slots_, 0));
    return dictionary.size_ <= most;
  });
  return fits ? std::optional(std::move(dictionary)) : std::nullopt;
}

template <class T>
bool Dictionary::CountHashed(std::span<const T> values, size_t most) {
  for (size_t i = 0; i < values.size(); ++i) {
    const uint64_t distance = static_cast<T>(values[i] - least_);
    const size_t slot = SlotOf(distance);
    if (slots_[slot]++ > 0) continue;
    keys_[slot] = distance;
    if (++size_ > most) return false;
    if (size_ <= slots_.size() / 2) continue;
    // Among d values drawn at random from `most`, about d^2 / (2 most) repeat.
    if (4 * (i + 1 - size_) * most < size_ * size_) return false;
    Grow();
  }
  return true;
}

size_t Dictionary::SlotOf(uint64_t distance) const {
  size_t slot = (distance ^ distance >> 32) * 0x9e3779b97f4a7c15 >> shift_;
  while (keys_[slot] != distance && slots_[slot] != 0) slot = (slot + 1) & (slots_.size() - 1);
  return slot;
}

void Dictionary::Grow() {
  const std::vector<uint64_t> keys = std::exchange(keys_, std::vector<uint64_t>(4 * keys_.size()));
  const std::vector<uint32_t> counts = std::exchange(slots_, std::vector<uint32_t>(keys_.size()));
  shift_ -= 2;
  for (size_t old = 0; old < keys.size(); ++old) {
    if (counts[old] == 0) continue;
    const size_t slot = SlotOf(keys[old]);
    keys_[slot] = keys[old];
    slots_[slot] = counts[old];
  }
}

double Dictionary::Entropy() const {
  double total = 0;
  double sum = 0;
  for (const uint32_t count : slots_) {
    total += count;
    if (count > 1) sum += count * static_cast<double>(std::log2(static_cast<float>(count)));
  }
  return std::log2(total) - sum / total;
}

Buffer Dictionary::Sort() {
  std::vector<Entry> entries(size_ + 1);
  for (uint32_t slot = 0, found = 0; slot < slots_.size(); ++slot) {
    entries[found] = {keys_.empty() ? slot : keys_[slot], slots_[slot], slot};
    found += slots_[slot] > 0 ? 1 : 0;
  }
  entries.pop_back();
  for (unsigned shift = 0; !keys_.empty() && shift < width_; shift += kDigitBits) {
    SortByDigit(entries,
                [&](const Entry& entry) { return entry.distance >> shift & LowBits(kDigitBits); });
  }
  // Rare values are ranked only by the power of two of their count. That leaves long sorted
  // stretches, which store as small differences.
  SortByDigit(entries, [](const Entry& entry) {
    return kFrequentBits - std::min(kFrequentBits, BitWidth(entry.count));
  });
  const auto rare = std::ranges::partition_point(
      entries, [](const Entry& entry) { return BitWidth(entry.count) >= kFrequentBits; });
  std::ranges::stable_sort(entries.begin(), rare, std::greater(), &Entry::count);

  Buffer values;
  VisitUnsigned(value_size_, [&]<class T>(T) {
    uint32_t rank = 0;
    uint64_t covered = 0;
    for (const Entry& entry : entries) {
      values.AppendValue(static_cast<T>(least_ + entry.distance));
      slots_[entry.slot] = ++rank;
      covered += entry.count;
      if (rank <= kLongestShortList && std::has_single_bit(rank)) covered_.push_back(covered);
    }
  });
  return values;
}

size_t Dictionary::BestShortSize() const {
  const auto cost = [&](size_t bits) {
    const size_t size = size_t{1} << bits;
    const uint64_t stored = covered_[bits] * bits + (values_ - covered_[bits] + size) * width_;
    return size > kEntriesInRegisters ? stored + stored / 64 : stored;
  };
  size_t best = 0;
  for (size_t bits = 1; bits < covered_.size(); ++bits) {
    if (cost(bits) < cost(best)) best = bits;
  }
  return size_t{1} << best;
}

void Dictionary::Rank(const List& values, std::byte* ranks) const {
  VisitUnsigned(value_size_, [&]<class T>(T) {
    const auto least = static_cast<T>(least_);
    const auto rank_by = [&](auto slot_of) {
      std::ranges::transform(values.As<T>(), reinterpret_cast<T*>(ranks), [&](T value) {
        return static_cast<T>(slots_[slot_of(static_cast<T>(value - least))] - 1);
      });
    };
    if (keys_.empty()) {
      rank_by(std::identity());
    } else {
      rank_by([&](uint64_t distance) { return SlotOf(distance); });
    }
  });
}

void ThrowBadRank(uint64_t rank, uint64_t entries) {
  throw DataError(
      fmt::format("rank {} is not in a dictionary of {}", rank, Counted(entries, "value")));
}

}  // namespace headrace
