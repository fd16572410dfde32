#include "formats/spool/arrow_spool.h"

#include <algorithm>
#include <cstring>

#include "arrow/import.h"
#include "arrow/types.h"
#include "column/builder.h"

namespace headrace {
namespace {

uint64_t SizeOfBatch(const Batch& batch) {
  uint64_t size = batch.num_rows;
  for (const auto& column : batch.columns) size += SizeInMemory(*column);
  return size;
}

// Adds to `choice` the fields of `array` that flat columns cannot hold.
void FindJsonFields(const ArrowSchema& schema, const ArrowArray& array, ColumnChoice& choice) {
  ColumnChoice trial = choice;
  trial.can_reread = !choice.names || choice.takes_structs;
  RereadAsNeeded(trial, [&] {
    for (const arrow::ColumnPlan& plan : arrow::PlanColumns(schema, trial))
      arrow::CheckFlattens(plan, array);
  });
  choice.nesting = trial.nesting;
}

}  // namespace

LooseBatch EmptyLooseBatch(std::span<const arrow::ColumnPlan> plans) {
  LooseBatch batch{.has_schema = true};
  Schema fields;
  for (const arrow::ColumnPlan& plan : plans) {
    fields.push_back(plan.field);
    batch.origins.push_back(plan.origin);
    if (!plan.warning.empty()) batch.units[plan.field.name] = plan.warning;
  }
  batch.rows = EmptyBatch(std::make_shared<const Schema>(std::move(fields)));
  return batch;
}

void ArrowBatcher::Expect(std::vector<arrow::ColumnPlan> plans,
                          std::optional<std::vector<std::string>> classes) {
  LooseBatch next = EmptyLooseBatch(plans);
  next.classes = std::move(classes);
  plans_ = std::move(plans);
  if (pending_.rows.schema && *pending_.rows.schema == *next.rows.schema &&
      pending_.units == next.units && pending_.classes == next.classes)
    return;
  Flush();
  pending_ = std::move(next);
  step_ = 1;
}

void ArrowBatcher::Add(const ArrowArray& array) {
  Batch& pending = pending_.rows;
  const auto length = static_cast<uint64_t>(std::max<int64_t>(array.length, 0));
  for (Range rows; rows.end < length;) {
    CheckInterrupt();
    rows = {rows.end, std::min(length, rows.end + step_)};
    const uint64_t before = SizeOfBatch(pending);
    try {
      for (size_t i = 0; i < plans_.size(); ++i) {
        if (!plans_[i].hops.empty()) arrow::AppendRows(plans_[i], array, rows, *pending.columns[i]);
      }
    } catch (const DataError& error) {
      const uint64_t row = error.location().record.value_or(rows.begin) - rows.begin;
      throw DataError({.record = flushed_ + pending.num_rows + row}, error.problem());
    }
    pending.num_rows += rows.size();

    // A row's size is known only once it is decoded, so steps grow slowly, and not far.
    constexpr uint64_t kLongestStep = 4096;
    const uint64_t size = SizeOfBatch(pending);
    step_ = std::clamp<uint64_t>(rows.size() * LooseWriter::kBatchBytes / 4 / (size - before), 1,
                                 std::min(2 * step_, kLongestStep));
    if (size >= 2 * LooseWriter::kBatchBytes) Flush();
  }
}

void ArrowBatcher::Flush() {
  if (!pending_.rows.schema) return;
  LooseBatch full = pending_;
  pending_.rows = EmptyBatch(pending_.rows.schema);
  full.blame = [first = flushed_](uint64_t row, std::string_view problem) {
    return DataError({.record = first + row}, problem);
  };
  flushed_ += full.rows.num_rows;
  emit_(std::move(full));
}

ArrowSpooler::ArrowSpooler(Spool& spool, ProgressMeter* meter)
    : spool_(spool),
      meter_(meter),
      batcher_([&spool](const LooseBatch& batch) { spool.Add(batch); }) {}

void ArrowSpooler::AddStream(ArrowArrayStream& stream) {
  const auto check = [&](int errnum) {
    if (errnum == 0) return;
    CheckInterrupt();
    const char* reason = stream.get_last_error(&stream);
    throw DataError(std::string("the Arrow stream failed: ") +
                    (reason != nullptr ? reason : std::strerror(errnum)));
  };
  if (stream.release == nullptr) throw UsageError("the Arrow stream has already been read");
  arrow::Owned<ArrowSchema> schema;
  check(stream.get_schema(&stream, &schema));
  for (bool is_expected = false;;) {
    arrow::Owned<ArrowArray> array;
    check(stream.get_next(&stream, &array));
    const bool has_ended = array.release == nullptr;
    if (!has_ended && array.length <= 0) continue;
    if (!has_ended && !std::exchange(has_rows_, true))
      FindJsonFields(schema, array, spool_.choice());
    if (!std::exchange(is_expected, true))
      batcher_.Expect(arrow::PlanColumns(schema, spool_.choice()), arrow::ClassesOf(schema));
    if (has_ended) return;
    batcher_.Add(array);
    if (meter_ != nullptr) meter_->Advance(static_cast<uint64_t>(array.length));
  }
}

}  // namespace headrace
