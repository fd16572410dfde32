// Reading a RecordTable in order, with no index.
#include "formats/records/table.h"
#include "index/cross_checks.h"
#include "table/batches.h"

namespace headrace {

// The set of records to skip is fixed in one pass before any row is served, so that ranks agree.
// And what a sidecar can show must be known before a row is served, not after.
bool RecordTable::NeedsIndex() const {
  return opening().options.skip_damage ||
         std::ranges::any_of(set_->files(), &RecordFile::HasListedChecks);
}

// Surveys the first few megabytes. Damage there is left for the read that reaches it.
Survey RecordTable::SurveyHead() const {
  constexpr uint64_t kHeadBytes = 4 << 20;
  if (opening().options.skip_damage) return set_->index().survey;
  Survey survey;
  BlockReader blocks(set_->files(), 1);
  try {
    for (uint64_t bytes = 0; bytes < kHeadBytes;) {
      const std::shared_ptr<RecordBlock> block =
          blocks.Next({.records = std::max<uint64_t>(survey.records, 1), .bytes = kHeadBytes / 16});
      if (!block) break;
      block->Unwrap(set_->framing());
      survey.Append(Survey(block->payloads, set_->framing().contents));
      bytes += block->bytes.size();
    }
  } catch (const DataError&) {
    return survey;
  }
  return survey;
}

TaskSource<Batch> RecordTable::Stream(BatchLimits limits) const {
  if (!payloads_.is_given()) return {};
  const PayloadReading& how = reading();
  if (NeedsIndex() || set_->TryLoadIndex()) return {};
  struct State {
    TablePtr owner;
    BlockReader blocks;
    Pool<PayloadParser> parsers;
    std::unique_ptr<BatchPool> batches;
  };
  const size_t depth = PrefetchDepth(*this);
  const auto state = std::make_shared<State>(State{shared_from_this(),
                                                   {set_->files(), depth},
                                                   {depth, [&how] { return how.MakeParser(); }},
                                                   std::make_unique<BatchPool>(how.schema, depth)});
  state->blocks.CheckEnds(CheckMxnetIndex);
  if (limits.progress != nullptr) state->blocks.ReportTo(*limits.progress);
  if (limits.bytes != UINT64_MAX) limits.bytes = CeilDiv(limits.bytes, Expansion(*how.schema));
  return [state, limits, &framing = set_->framing()]() -> Task<Batch> {
    std::shared_ptr<RecordBlock> block = state->blocks.Next({limits.rows, limits.bytes});
    if (!block) return {};
    return [state, block, &framing] {
      block->Unwrap(framing);
      Batch batch = state->batches->Lease(block->records.size());
      ParseBlock(*state->parsers.Lease(), *block, {0, batch.num_rows}, batch.columns);
      state->batches->Learn(batch);
      return batch;
    };
  };
}

TaskSource<Batch> RecordTable::StreamAsFound(uint64_t rows) const {
  constexpr uint64_t kBatchBytes = 256 << 10;
  if (payloads_.is_given() || NeedsIndex()) return {};
  struct State {
    TablePtr owner;
    BlockReader blocks;
    Survey head;
    Survey so_far{};
    std::shared_ptr<const PayloadReading> how{};
    std::shared_ptr<RecordBlock> block{};
    Range rest{};  // of the block's records
  };
  const auto state = std::make_shared<State>(
      State{shared_from_this(), {set_->files(), PrefetchDepth(*this)}, SurveyHead()});
  state->blocks.CheckEnds(CheckMxnetIndex);
  const RecordLocator locate = [state](uint64_t record) { return state->blocks.Locate(record); };
  try {
    state->how = std::make_shared<PayloadReading>(payloads_.ReadingFor(state->head, locate));
  } catch (const Error&) {
    return {};  // the exact pass finds a column that comes late, or says precisely what is wrong
  }
  const bool may_skip_records =
      state->how->kind->non_rows != nullptr &&
      (rows > state->head.records || !state->head.images.markers().empty());
  if (state->head.records == 0 || may_skip_records) return {};
  return [this, state, locate, rows]() -> Task<Batch> {
    if (state->rest.size() == 0) {
      state->block = state->blocks.Next({rows, kBatchBytes});
      if (!state->block) return {};
      state->block->Unwrap(set_->framing());
      state->rest = {0, state->block->records.size()};
      state->so_far.Append(Survey(state->block->payloads, set_->framing().contents));
      if (state->so_far.records > state->head.records) {
        const auto wider =
            std::make_shared<PayloadReading>(payloads_.ReadingFor(state->so_far, locate));
        if (wider->kind->name == "raw" && !wider->warning.empty() && state->how->warning.empty()) {
          throw DataError(wider->warning + "; to print them so, give the payload \"raw\"");
        }
        state->how = wider;
      }
    }
    const uint64_t count =
        std::min(state->rest.size(), CeilDiv(8 * kBatchBytes, FixedRowSize(*state->how->schema)));
    state->rest.begin += count;
    return [state, block = state->block, how = state->how,
            records = Range{state->rest.begin - count, state->rest.begin}] {
      Batch batch = EmptyBatch(how->schema);
      batch.num_rows = records.size();
      ParseBlock(*how->MakeParser(), *block, records, batch.columns);
      return batch;
    };
  };
}

}  // namespace headrace
