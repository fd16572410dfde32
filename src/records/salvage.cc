#include "records/salvage.h"

namespace headrace {

RecordSalvager::RecordSalvager(const std::string& name, const Framing& framing,
                               std::unique_ptr<Stream> stream,
                               std::optional<uint64_t> compressed_size, Judge judge)
    : name_(name),
      framing_(framing),
      in_(std::move(stream), compressed_size),
      judge_(judge ? std::move(judge) : framing.measure_intact) {}

bool RecordSalvager::Fill(BlockLimits limits, RecordBlock& block, std::vector<Damage>& damage) {
  while (block.records.size() < limits.records && block.bytes.size() < limits.bytes) {
    const uint64_t offset = in_.position();
    if (!in_.Has(1)) {
      if (!in_.fault().empty() && !std::exchange(told_of_fault_, true))
        damage.push_back({name_, offset, 0, in_.fault()});
      return false;
    }
    try {
      const uint64_t size = judge_(in_);
      if (size == 0) {
        in_.Advance(in_.From(0, 1).size());  // all that is left has been read ahead
        continue;
      }
      block.bytes.Append(in_.From(0, size).first(size));
      block.records.push_back({&name_, number_++, offset, size});
      in_.Advance(size);
    } catch (const DataError& error) {
      framing_.pass_damage(in_);
      // If a damaged compressed stream cut the record short, report the stream's fault as the
      // reason.
      told_of_fault_ = !in_.Has(1) && !in_.fault().empty();
      damage.push_back(
          {name_, offset, in_.position() - offset, told_of_fault_ ? in_.fault() : error.problem()});
    }
  }
  return true;
}

uint64_t MeasureWhole(const Framing& framing, Lookahead& in, uint64_t at) {
  for (uint64_t size = 1;;) {
    const ByteSpan bytes = in.From(at, size);
    const bool has_ended = bytes.size() < size;
    size = framing.measure(
        bytes, {in.position() + at, has_ended ? Place::Next::kFileEnd : Place::Next::kUnknown});
    if (size <= bytes.size()) return size;
    if (has_ended) ThrowCutRecord(size, bytes.size());
  }
}

}  // namespace headrace
