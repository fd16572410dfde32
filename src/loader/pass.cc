#include "loader/pass.h"

#include "base/partition.h"
#include "loader/lanes.h"
#include "table/batches.h"

namespace headrace {
namespace {

// Threads plan the batches ahead, and the consumer queues each on the GPU as it takes it. A call
// into CUDA from another thread would break a graph that the consumer is capturing, and would gain
// nothing, since our work shares its stream with the model's.
BatchStream ReadOnDevice(const TablePtr& table, const Schedule& schedule, Pass::Room room) {
  using Planned = std::pair<Step, Task<Batch>>;
  const auto plan = [reader = std::make_shared<BatchReader>(table, 0, schedule.options().epoch),
                     schedule](uint64_t index) {
    Step step = schedule[index];
    Task<Batch> launch = reader->PlanOnDevice(step.indices);
    return Planned(std::move(step), std::move(launch));
  };
  // A plan holds what the host makes of a batch, which is at most its fixed part.
  const uint64_t fitting =
      room.bytes / FixedRowSize(*table->schema()) / schedule.options().batch_size;
  const size_t depth =
      std::min(std::max<size_t>(fitting, room.least_batches), PrefetchDepth(*table));
  const auto plans = std::make_shared<Pipeline<Planned>>(NumberedTasks(schedule.size(), plan),
                                                         table->threads(), depth);
  return BatchStream([plans]() -> std::optional<Batch> {
    std::optional<Planned> planned = plans->Next();
    if (!planned) return std::nullopt;
    Batch batch = planned->second();
    batch.step = std::move(planned->first);
    return batch;
  });
}

BatchStream ReadSchedule(const TablePtr& table, const Schedule& schedule, Pass::Room room) {
  if (table->traits().device) return ReadOnDevice(table, schedule, room);
  const LoaderOptions& options = schedule.options();
  if (options.block_size) {
    const uint64_t for_lanes = std::min(room.bytes / 2, kMostLaneBytes);
    return Prefetch(ReadByLanes(table, schedule, for_lanes), *table,
                    ReadAheadFor(*table, room.bytes - for_lanes, room.least_batches));
  }
  const uint64_t run =
      options.shuffle ? 1 : CeilDiv(table->RunRows(), options.batch_size * options.world_size);
  // More than can be under way: the consumer holds some while it asks for the next.
  const auto reader =
      std::make_shared<BatchReader>(table, (PrefetchDepth(*table) + 1) * run + 1, options.epoch);
  const auto ahead = ReadAheadFor(*table, room.bytes, room.least_batches);
  const auto read = [reader, schedule, ahead, threads = run == 1 ? table->threads() : 1,
                     row_size = FixedRowSize(*table->schema())](uint64_t index) {
    Step step = schedule[index];
    const unsigned sharing = ahead->ThreadsForEach(threads, row_size * step.indices.size());
    return reader->Serve(std::move(step), sharing);
  };
  return Prefetch(NumberedTasks(schedule.size(), read), *table, ahead, run);
}

// One rank that reads a whole epoch in order needs no row count. This gives that pass if it spares
// the wait for an index.
std::optional<BatchStream> ReadUnindexed(const Table& table, const LoaderOptions& options,
                                         Pass::Room room) {
  if (options.shuffle || options.world_size > 1 || options.remainder == Remainder::kPad) return {};
  const TaskSource<Batch> stream = table.records().Stream({.rows = options.batch_size});
  if (!stream) return {};
  const auto numbered = [stream, options, next = uint64_t{0}]() mutable -> Task<Batch> {
    Task<Batch> read = stream();
    if (!read) return {};
    return [read, options, number = next++] {
      Batch batch = read();
      const uint64_t first = number * options.batch_size;
      batch.step = {options.epoch, number, RowsOf({first, first + batch.num_rows}), 0,
                    options.seed};
      return batch;
    };
  };
  const uint64_t fewest = options.remainder == Remainder::kDrop ? options.batch_size : 0;
  // A batch that is being made also holds its records as they are stored.
  const auto batches = std::make_shared<BatchStream>(
      Prefetch(numbered, table, ReadAheadFor(table, room.bytes / 2, room.least_batches)));
  return BatchStream([batches, fewest] {
    std::optional<Batch> batch = batches->Next();
    return batch && batch->num_rows < fewest ? batches->Next() : batch;
  });
}

}  // namespace

Pass::Pass(TablePtr table, const ResumeState& from, uint64_t skip, uint64_t stride, Room room,
           std::shared_ptr<SharedResumeState> resume_state)
    : table_(std::move(table)), resume_state_(std::move(resume_state)), jumps_(from.jumps) {
  if (from.position == 0 && skip == 0 && stride == 1)
    batches_ = ReadUnindexed(*table_, from.options, room);
  if (!batches_) {
    schedule_.emplace(from.options, table_->rows(), from.position, skip, stride);
    batches_ = ReadSchedule(table_, *schedule_, room);
  }
  Report([](ResumeState& now) { ++now.passes; });
}

Pass::~Pass() {
  Report([](ResumeState& now) { --now.passes; });
}

std::optional<Batch> Pass::Next() {
  std::optional<BatchStream> batches = std::exchange(batches_, {});
  if (!batches) return std::nullopt;
  Mark mark;
  std::optional<Batch> batch = schedule_ ? batches->Next() : NextUnindexed(*batches, mark.is_last);
  if (batch) {
    batches_ = std::move(batches);
    mark.position = schedule_ ? std::min(schedule_->Positions(given_).end, schedule_->rows())
                              : batch->step->indices.back() + 1;
    ++given_;
    if (schedule_) mark.is_last = given_ == schedule_->size();
  }
  Report([&](ResumeState& /*now*/) { uncounted_.push_back(mark); });
  return batch;
}

// Only the batch after it tells whether one is the last.
std::optional<Batch> Pass::NextUnindexed(BatchStream& batches, bool& is_last) {
  fault_ahead_.Rethrow();
  std::optional<Batch> batch = given_ == 0 ? batches.Next() : std::move(ahead_);
  fault_ahead_.Capture<Error>([&] {
    ahead_ = batches.Next();
    is_last = !ahead_;
  });
  return batch;
}

void Pass::Count() {
  Report([&](ResumeState& now) {
    if (uncounted_.empty()) return;
    const Mark mark = uncounted_.front();
    uncounted_.pop_front();
    if (!mark.position) return now.StartEpoch(now.options.epoch + 1);
    now.position = *mark.position;
    now.resumes = false;
    now.all_taken = mark.is_last;
  });
}

}  // namespace headrace
