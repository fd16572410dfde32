#include "loader/passes.h"

#include <numeric>

#include "dataset/batches.h"
#include "loader/lanes.h"

namespace headrace {

BatchStream ReadSchedule(const std::shared_ptr<const Table>& table, const Schedule& schedule) {
  const LoaderOptions& options = schedule.options();
  if (options.block_size && !table->device()) return Prefetch(ReadByLanes(table, schedule), *table);
  const uint64_t run =
      options.shuffle ? 1 : CeilDiv(table->RunRows(), options.batch_size * options.world_size);
  // More than can be under way: the consumer holds some while it asks for the next.
  const auto reader = std::make_shared<BatchReader>(table, (PrefetchDepth(*table) + 1) * run + 1);
  const auto read = [reader, schedule](uint64_t index) { return reader->Serve(schedule[index]); };
  return Prefetch(NumberedTasks(schedule.size(), read), *table, run);
}

std::optional<BatchStream> ReadUnindexed(const Table& table, const LoaderOptions& options) {
  if (options.shuffle || options.world_size > 1 || options.remainder == Remainder::kPad) return {};
  const TaskSource<Batch> stream = table.Stream({.rows = options.batch_size});
  if (!stream) return {};
  const auto numbered = [stream, options, next = uint64_t{0}]() mutable -> Task<Batch> {
    Task<Batch> read = stream();
    if (!read) return {};
    return [read, epoch = options.epoch, size = options.batch_size, number = next++] {
      Batch batch = read();
      batch.step = {epoch, number, std::vector<uint64_t>(batch.num_rows)};
      std::iota(batch.step->indices.begin(), batch.step->indices.end(), number * size);
      return batch;
    };
  };
  const uint64_t fewest = options.remainder == Remainder::kDrop ? options.batch_size : 0;
  return BatchStream([batches = std::make_shared<BatchStream>(Prefetch(numbered, table)), fewest] {
    std::optional<Batch> batch = batches->Next();
    return batch && batch->num_rows < fewest ? batches->Next() : batch;
  });
}

}  // namespace headrace
