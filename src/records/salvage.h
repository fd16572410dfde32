// Finding the intact records of a damaged file. docs/guides/checking.md gives the rules.
#pragma once

#include <functional>
#include <vector>

#include "records/scanner.h"
#include "streams/lookahead.h"

namespace headrace {

// Walks a damaged file, and skips what is not an intact record. It is slower than RecordScanner,
// because it must check each record to know where the next one is.
class RecordSalvager {
 public:
  // Returns the size of the next record, or throws DataError if that is damaged, as
  // Framing::measure_intact does.
  using Judge = std::function<uint64_t(Lookahead&)>;

  // `name` and `framing` must outlive the salvager and its blocks. `judge` defaults to the
  // framing's measure_intact.
  RecordSalvager(const std::string& name, const Framing& framing, std::unique_ptr<Stream> stream,
                 std::optional<uint64_t> compressed_size = {}, Judge judge = {});

  // Adds intact records to `block` until it is full or the file ends, and returns true if it is
  // full. The damaged stretches between records are added to `damage`.
  bool Fill(BlockLimits limits, RecordBlock& block, std::vector<Damage>& damage);

 private:
  const std::string& name_;
  const Framing& framing_;
  Lookahead in_;
  Judge judge_;
  uint64_t number_ = 0;
  bool told_of_fault_ = false;
};

// Returns the size of the record at `at`, and reads ahead until `in` holds all of it. Throws
// DataError.
uint64_t MeasureWhole(const Framing& framing, Lookahead& in, uint64_t at = 0);

}  // namespace headrace
