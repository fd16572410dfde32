// Finding the intact records of a damaged file. docs/reliability.md gives the rules.
#pragma once

#include <functional>
#include <vector>

#include "io/lookahead.h"
#include "records/scanner.h"

namespace headrace {

// Like RecordScanner, but it must check each record to know where the next is, so it is slower.
class RecordSalvager {
 public:
  // As Framing::measure_intact.
  using Judge = std::function<uint64_t(Lookahead&)>;

  // `name` and `framing` must outlive the salvager and its blocks. By default the framing judges.
  RecordSalvager(const std::string& name, const Framing& framing, std::unique_ptr<Stream> stream,
                 std::optional<uint64_t> compressed_size = {}, Judge judge = {});

  // Adds intact records to `block` until it is full, which returns true, or the file ends. What
  // lies between them goes to `damage`.
  bool Fill(BlockLimits limits, RecordBlock& block, std::vector<Damage>& damage);

 private:
  const std::string& name_;
  const Framing& framing_;
  Lookahead in_;
  Judge judge_;
  uint64_t number_ = 0;
  bool told_of_fault_ = false;
};

// The size of the record at `at`, all of which `in` then holds. Throws DataError.
uint64_t MeasureWhole(const Framing& framing, Lookahead& in, uint64_t at = 0);

}  // namespace headrace
