// A thread can only guess where the first record of its range starts, since a payload may hold what
// looks like one. So a range counts only if it starts where the one before it ended, and is
// otherwise read again from there.
#include "index/surveyed_records.h"

#include <atomic>

#include "base/pipeline.h"

namespace headrace {
namespace {

constexpr uint64_t kRangeBytes = 6 << 20;
// A block is checked right after it is read, while the L2 cache still holds it.
constexpr BlockLimits kRangeBlock{.records = 1 << 14, .bytes = 320 << 10};

// The records that start from `first` on and before `end`. One that goes past `limit` counts as
// cut.
SurveyedRecords SurveyRange(const RecordFile& file, ScanOptions first, uint64_t end, uint64_t limit,
                            RecordBlock& block) {
  const Range rest{first.offset, limit};
  if (limit < file.source->size()) first.after_stream = Place::Next::kUnknown;
  RecordScanner scanner(file.name(), *file.framing,
                        std::make_unique<SourceStream>(file.source, rest), first);
  SurveyedRecords found;
  for (uint64_t offset = first.offset; offset < end; offset += block.bytes.size()) {
    CheckInterrupt();
    block.Clear();
    try {
      scanner.Fill({kRangeBlock.records, std::min(kRangeBlock.bytes, end - offset)}, block);
    } catch (const DataError&) {
      block.Unwrap(*file.framing);  // an earlier fault is the one to report
      throw;
    }
    if (block.records.empty()) break;
    found.Add(file, block);
  }
  return found;
}

uint64_t GuessStart(const RecordFile& file, uint64_t offset) {
  if (offset == 0) return 0;
  return file.framing->guess_start(*file.source, offset);
}

}  // namespace

void SurveyedRecords::Add(const RecordFile& file, RecordBlock& block) {
  block.Unwrap(*file.framing);
  for (const RecordBlock::Record& record : block.records) {
    offsets.push_back(record.offset);
    sizes.push_back(static_cast<uint32_t>(record.size));
  }
  checks.insert(checks.end(), block.checks.begin(), block.checks.end());
  survey.Append(Survey(block.payloads, file.framing->contents));
}

void SurveyByRanges(const RecordFile& file, unsigned threads,
                    const std::function<void(SurveyedRecords)>& take) {
  const uint64_t size = file.source->size();
  const auto end_of = [&](uint64_t range) { return std::min(size, (range + 1) * kRangeBytes); };
  const Pool<RecordBlock> blocks(threads + 1, [] { return std::make_unique<RecordBlock>(); });
  std::atomic<uint64_t> reached = 0;
  const auto attempt = [&](uint64_t range) {
    if (reached >= end_of(range)) return SurveyedRecords();  // it lies within one record
    try {
      const uint64_t start = GuessStart(file, range * kRangeBytes);
      if (start >= end_of(range)) return SurveyedRecords();
      // A wrong guess may claim any length.
      return SurveyRange(file, {start}, end_of(range), end_of(range + 1), *blocks.Lease());
    } catch (const DataError&) {
      return SurveyedRecords();  // a true fault comes again, and then with its record's number
    }
  };
  const uint64_t ranges = CeilDiv(size, kRangeBytes);
  auto attempts = InParallel(NumberedTasks(ranges, attempt), ranges > 1 ? threads : 1);
  ScanOptions next;
  for (uint64_t range = 0; std::optional<SurveyedRecords> found = attempts.Next(); ++range) {
    if (next.offset >= end_of(range)) continue;
    if (found->offsets.empty() || found->offsets[0] != next.offset)
      found = SurveyRange(file, next, end_of(range), size, *blocks.Lease());
    if (found->offsets.empty()) return;  // the rest of the file holds no record
    next = {found->offsets.back() + found->sizes.back(), next.number + found->sizes.size()};
    reached = next.offset;
    take(std::move(*found));
  }
}

}  // namespace headrace
