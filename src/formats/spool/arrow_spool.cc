#include "formats/spool/arrow_spool.h"

#include <cstring>

#include "arrow/import.h"
#include "arrow/types.h"

namespace headrace {
namespace {

uint64_t SizeOfBatch(const Batch& batch) {
  uint64_t size = batch.num_rows;
  for (const auto& column : batch.columns) size += SizeInMemory(*column);
  return size;
}

}  // namespace

void ArrowSpooler::Expect(const ArrowSchema& schema) {
  std::vector<arrow::ColumnPlan> plans = arrow::PlanColumns(schema, spool_.choice());
  spool_.TrustNames();
  spool_.NoteClasses(arrow::ClassesOf(schema));
  Schema fields;
  for (const arrow::ColumnPlan& plan : plans) {
    fields.push_back(plan.field);
    if (!plan.warning.empty()) spool_.NoteUnit(plan.field.name, plan.warning);
  }
  plans_ = std::move(plans);
  if (pending_.schema && *pending_.schema == fields) return;
  Flush();
  pending_ = EmptyBatch(std::make_shared<const Schema>(std::move(fields)));
  step_ = 1;
}

void ArrowSpooler::Add(const ArrowArray& array) {
  const auto length = static_cast<uint64_t>(std::max<int64_t>(array.length, 0));
  for (Range rows; rows.end < length;) {
    CheckInterrupt();
    rows = {rows.end, std::min(length, rows.end + step_)};
    const uint64_t before = SizeOfBatch(pending_);
    try {
      for (size_t i = 0; i < plans_.size(); ++i) {
        if (!plans_[i].hops.empty())
          arrow::AppendRows(plans_[i], array, rows, *pending_.columns[i]);
      }
    } catch (const DataError& error) {
      const uint64_t row = error.location().record.value_or(rows.begin) - rows.begin;
      throw DataError({.record = flushed_ + pending_.num_rows + row}, error.problem());
    }
    pending_.num_rows += rows.size();
    if (meter_ != nullptr) meter_->Advance(rows.size());
    // A row's size is known only once it is decoded, so steps grow slowly, and not far.
    constexpr uint64_t kLongestStep = 4096;
    const uint64_t size = SizeOfBatch(pending_);
    step_ = std::clamp<uint64_t>(rows.size() * Spool::kBatchBytes / 4 / (size - before), 1,
                                 std::min(2 * step_, kLongestStep));
    if (size >= Spool::kBatchBytes) Flush();
  }
}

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
  Expect(schema);
  while (true) {
    arrow::Owned<ArrowArray> array;
    check(stream.get_next(&stream, &array));
    if (array.release == nullptr) return;
    Add(array);
  }
}

void ArrowSpooler::Flush() {
  if (!pending_.schema) return;
  const uint64_t first = std::exchange(flushed_, flushed_ + pending_.num_rows);
  try {
    spool_.Add(spool_.Prepare(std::exchange(pending_, EmptyBatch(pending_.schema))));
  } catch (const DataError& error) {
    throw DataError({.record = first + error.location().record.value_or(0)}, error.problem());
  }
}

}  // namespace headrace
