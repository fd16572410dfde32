#include "views/sequences/packing_plan.h"

#include <map>

#include "base/text.h"
#include "base/threads.h"

namespace headrace {
namespace {

// The salt keeps the plan independent of a loader's shuffle, whose seed is often the same number.
constexpr uint64_t kPlanSalt = 0x7061636b6564;

// Calls `visit(row)` for all rows, and lets Ctrl-C through.
template <class Visit>
void ForEachRow(uint64_t rows, Visit visit) {
  for (uint64_t row = 0; row < rows; ++row) {
    if (row % (1 << 20) == 0) CheckInterrupt();
    visit(row);
  }
}

}  // namespace

PackingPlan::PackingPlan(Partition rows, const PlanOptions& options)
    : rows_(std::move(rows)), options_(options) {
  if (rows_.parts() >= UINT32_MAX) {
    throw UsageError(
        fmt::format("one plan packs fewer than 2^32 rows, got {}; pack slices, and concat those",
                    rows_.parts()));
  }
  const std::vector<uint32_t> counts = CountPieces();
  SortPieces(counts);
  FillBins(counts);
  shuffle_ = Permutation(size(), options_.seed ^ kPlanSalt, 0);
}

Range PackingPlan::BinnedPiece(uint64_t row) const {
  const uint64_t items = ItemsOf(row);
  if (items <= options_.length) return {0, items};
  if (options_.too_long == TooLong::kSplit) return {items - items % options_.length, items};
  return {0, options_.too_long == TooLong::kTruncate ? options_.length : 0};
}

uint64_t PackingPlan::FullPieces(uint64_t row) const {
  const uint64_t items = ItemsOf(row);
  return items > options_.length ? items / options_.length : 0;
}

std::vector<uint32_t> PackingPlan::CountPieces() {
  std::vector<uint32_t> counts(1);
  uint64_t in_block = 0;
  ForEachRow(rows_.parts(), [&](uint64_t row) {
    const uint64_t length = BinnedPiece(row).size();
    if (length >= counts.size()) counts.resize(length + 1);
    ++counts[length];
    if (ItemsOf(row) > options_.length) {
      if (excess_.rows++ == 0) excess_.first_row = row;
      excess_.items += ItemsOf(row);
    }
    if (options_.too_long != TooLong::kSplit) return;
    in_block += FullPieces(row);
    if ((row + 1) % kBlockRows == 0) full_pieces_.Add(std::exchange(in_block, 0));
  });
  full_pieces_.Add(in_block);
  return counts;
}

// A counting sort. Pieces of one length are then shuffled, lest neighbouring rows share a bin.
void PackingPlan::SortPieces(std::span<const uint32_t> counts) {
  std::vector<uint32_t> next(counts.size());
  uint32_t total = 0;
  for (size_t length = counts.size() - 1; length > 0; --length)
    next[length] = std::exchange(total, total + counts[length]);
  order_.resize(total);
  ForEachRow(rows_.parts(), [&](uint64_t row) {
    if (const uint64_t length = BinnedPiece(row).size(); length > 0)
      order_[next[length]++] = static_cast<uint32_t>(row);
  });
  for (size_t length = 1; length < counts.size(); ++length) {
    const auto equal = std::span(order_).subspan(next[length] - counts[length], counts[length]);
    ForEachRow(equal.size(), [&](uint64_t i) {
      std::swap(equal[i], equal[DrawBelow(RowSeed(options_.seed ^ kPlanSalt, length, i), i + 1)]);
    });
  }
}

void PackingPlan::FillBins(std::span<const uint32_t> counts) {
  struct Bins {
    uint32_t count;
    uint32_t top_layer;
  };
  // The key is the room that is left in each bin, and then the first bin. The last entry stands
  // for all the bins that are still empty.
  std::map<std::pair<uint64_t, uint32_t>, Bins> open = {
      {{options_.length, 0}, {UINT32_MAX, kNoLayer}}};
  uint32_t placed = 0;
  for (size_t length = counts.size() - 1; length > 0; --length) {
    for (uint32_t left = counts[length]; left > 0;) {
      const auto best = open.extract(open.lower_bound({length, 0}));
      const auto [room, first] = best.key();
      const Bins bins = best.mapped();
      // A bin stays the best fit for as long as another piece fits.
      const auto each = static_cast<uint32_t>(std::min<uint64_t>(room / length, left));
      const uint32_t used = std::min(bins.count, left / each);
      open[{room - each * length, first}] = {used, static_cast<uint32_t>(layers_.size())};
      if (used < bins.count) open[{room, first + used}] = {bins.count - used, bins.top_layer};
      layers_.push_back({placed, first, each, bins.top_layer});
      placed += used * each;
      left -= used * each;
    }
  }
  std::map<uint32_t, Bins> filled;
  for (const auto& [key, bins] : open) {
    if (bins.top_layer != kNoLayer) filled[key.second] = bins;
  }
  for (const auto& [first, bins] : filled) {
    bins_.Add(bins.count);
    top_layers_.push_back(bins.top_layer);
  }
}

void PackingPlan::FindPieces(uint64_t packed_row, std::vector<RowPart>& pieces) const {
  pieces.clear();
  const uint64_t bin = shuffle_(packed_row);
  if (bin >= bins_.total()) {
    const size_t block = full_pieces_.Find(bin - bins_.total());
    uint64_t piece = bin - bins_.total() - full_pieces_[block].begin;
    uint64_t row = block * kBlockRows;
    while (piece >= FullPieces(row)) piece -= FullPieces(row++);
    pieces.push_back({row, {piece * options_.length, (piece + 1) * options_.length}});
    return;
  }
  for (uint32_t at = top_layers_[bins_.Find(bin)]; at != kNoLayer; at = layers_[at].below) {
    const Layer& layer = layers_[at];
    const uint64_t first = layer.first_piece + (bin - layer.first_bin) * layer.pieces_per_bin;
    for (const uint32_t row : std::span(order_).subspan(first, layer.pieces_per_bin))
      pieces.push_back({row, BinnedPiece(row)});
  }
  std::ranges::reverse(pieces);
}

}  // namespace headrace
