// Which pieces of which rows go into each packed row. A plan is made from the rows' lengths alone.
#pragma once

#include <vector>

#include "base/partition.h"
#include "base/permutation.h"
#include "headrace/view_options.h"
#include "table/reader.h"

namespace headrace {

struct PlanOptions {
  uint64_t length = 1;
  TooLong too_long = TooLong::kError;  // a plan treats kError as kDrop
  bool has_eos = false;                // which counts as one more item of each row
  uint64_t seed = 0;
};

// Best fit in decreasing length, over all rows. Pieces of equal length are placed together, in bins
// that so far have equal contents, so the plan holds nothing for each bin. It takes about 12 bytes
// for each row. Saved states depend on it, so it must never change.
class PackingPlan {
 public:
  // The rows that are longer than a packed row.
  struct Excess {
    uint64_t rows = 0;
    uint64_t first_row = 0;
    uint64_t items = 0;  // in all of those rows
  };

  // `rows` has a part for each row, as long as its list. Throws UsageError for 2^32 rows or more.
  PackingPlan(Partition rows, const PlanOptions& options);

  [[nodiscard]] uint64_t size() const { return bins_.total() + full_pieces_.total(); }
  [[nodiscard]] const Partition& rows() const { return rows_; }
  [[nodiscard]] const Excess& excess() const { return excess_; }

  // Replaces `pieces` with those of one packed row, from the longest to the shortest.
  void FindPieces(uint64_t packed_row, std::vector<RowPart>& pieces) const;

 private:
  static constexpr uint32_t kNoLayer = UINT32_MAX;
  static constexpr uint64_t kBlockRows = 64;

  // The pieces of one length that a range of bins took. They are consecutive in `order_`.
  struct Layer {
    uint32_t first_piece;
    uint32_t first_bin;
    uint32_t pieces_per_bin;
    uint32_t below;  // the layer of longer pieces that those bins had before
  };

  [[nodiscard]] uint64_t ItemsOf(uint64_t row) const {
    return rows_[row].size() + (options_.has_eos ? 1 : 0);
  }
  // Returns the piece of `row` that is to share a bin. It is empty if the row has none.
  [[nodiscard]] Range BinnedPiece(uint64_t row) const;
  // Returns how many pieces of the full length are split off `row`.
  [[nodiscard]] uint64_t FullPieces(uint64_t row) const;

  // Sets `excess_` and `full_pieces_`, and returns how many binned pieces have each length.
  std::vector<uint32_t> CountPieces();
  void SortPieces(std::span<const uint32_t> counts);
  void FillBins(std::span<const uint32_t> counts);

  Partition rows_;
  PlanOptions options_;
  Excess excess_;
  Partition full_pieces_;        // with kSplit, a part for each block of rows
  std::vector<uint32_t> order_;  // the rows of the binned pieces, from the longest piece down
  std::vector<Layer> layers_;
  Partition bins_;                    // a part for each range of bins with equal contents
  std::vector<uint32_t> top_layers_;  // the last layer of each part of `bins_`
  Permutation shuffle_{0, 0, 0};      // from packed rows to bins, and after them full pieces
};

}  // namespace headrace
