#include "headrace/loader.h"

#include <atomic>
#include <numeric>

#include "base/permutation.h"
#include "base/text.h"
#include "dataset/batches.h"

namespace headrace {

class Loader::Impl : public std::enable_shared_from_this<Impl> {
 public:
  Impl(std::shared_ptr<const Table> table, const LoaderOptions& options)
      : epoch(options.epoch), table_(std::move(table)), options_(options) {
    if (options.batch_size == 0) throw UsageError("batch_size must be at least 1");
    if (options.rank >= options.world_size) {
      throw UsageError(fmt::format("rank {} is out of range for world_size {}", options.rank,
                                   options.world_size));
    }
    if (options.batch_size > (uint64_t{1} << 62) / options.world_size) {
      throw UsageError("batch_size times world_size is too large");
    }
  }

  [[nodiscard]] uint64_t Steps() const {
    const uint64_t rows = table_->rows();
    return options_.remainder == Remainder::kDrop ? rows / GlobalSize()
                                                  : CeilDiv(rows, GlobalSize());
  }

  [[nodiscard]] Batch Read(uint64_t step) const {
    if (step >= Steps()) {
      throw IndexError(fmt::format("step {} is out of range for {}", static_cast<int64_t>(step),
                                   Counted(Steps(), "step")));
    }
    return Read(BatchReader(table_, 0), table_->rows(), epoch, step);
  }

  [[nodiscard]] BatchStream Iterate() {
    // A pass that gave all its steps is finished, even if nobody asked it for one more.
    if (all_taken.exchange(false)) ++epoch;
    const uint64_t current = epoch;
    uint64_t run = 1;
    uint64_t steps = UINT64_MAX;
    TaskSource<Batch> tasks = Unindexed(current);
    if (!tasks) {
      steps = Steps();
      if (!options_.shuffle) run = CeilDiv(table_->RunRows(), GlobalSize());
      // More than can be under way: the consumer holds some while it asks for the next.
      const auto reader =
          std::make_shared<BatchReader>(table_, (PrefetchDepth(*table_) + 1) * run + 1);
      tasks = NumberedTasks(
          steps, [self = shared_from_this(), reader, rows = table_->rows(),
                  current](uint64_t step) { return self->Read(*reader, rows, current, step); });
    }
    struct Pass {
      BatchStream batches;
      bool is_over = false;
    };
    const auto pass = std::make_shared<Pass>(Pass{Prefetch(std::move(tasks), *table_, run)});
    return BatchStream([self = shared_from_this(), pass, current, steps]() -> std::optional<Batch> {
      if (std::exchange(pass->is_over, true)) return std::nullopt;
      std::optional<Batch> batch = pass->batches.Next();
      if (batch && self->options_.remainder == Remainder::kDrop &&
          batch->num_rows < self->options_.batch_size)
        batch.reset();
      pass->is_over = !batch;
      // An epoch that was set during the pass stands.
      if (self->epoch != current) return batch;
      self->all_taken = batch && batch->step->number + 1 == steps;
      if (!batch) ++self->epoch;
      return batch;
    });
  }

  std::atomic<uint64_t> epoch;
  std::atomic<bool> all_taken = false;

 private:
  [[nodiscard]] uint64_t GlobalSize() const { return options_.batch_size * options_.world_size; }

  [[nodiscard]] Batch Read(const BatchReader& reader, uint64_t rows, uint64_t of_epoch,
                           uint64_t number) const {
    Step step{of_epoch, number, {}};
    const Permutation shuffled(rows, options_.seed, of_epoch);
    uint64_t end = (number + 1) * GlobalSize();
    if (options_.remainder != Remainder::kPad) end = std::min(end, rows);
    step.indices.reserve(std::min(options_.batch_size, rows));
    for (uint64_t position = number * GlobalSize() + options_.rank; position < end;
         position += options_.world_size) {
      const bool is_repeat = position >= rows;
      const uint64_t place = is_repeat ? position % rows : position;
      step.indices.push_back(options_.shuffle ? shuffled(place) : place);
      step.repeats += is_repeat ? 1 : 0;
    }
    Batch batch = reader.Serve(step.indices);
    batch.step = std::move(step);
    return batch;
  }

  // One rank that reads in order needs no row count, so it need not wait for an index.
  [[nodiscard]] TaskSource<Batch> Unindexed(uint64_t of_epoch) const {
    if (options_.shuffle || options_.world_size > 1 || options_.remainder == Remainder::kPad)
      return {};
    TaskSource<Batch> stream = table_->Stream({.rows = options_.batch_size});
    if (!stream) return {};
    return [stream, of_epoch, size = options_.batch_size,
            next = uint64_t{0}]() mutable -> Task<Batch> {
      Task<Batch> read = stream();
      if (!read) return {};
      return [read, of_epoch, size, number = next++] {
        Batch batch = read();
        batch.step = {of_epoch, number, std::vector<uint64_t>(batch.num_rows)};
        std::iota(batch.step->indices.begin(), batch.step->indices.end(), number * size);
        return batch;
      };
    };
  }

  std::shared_ptr<const Table> table_;
  LoaderOptions options_;
};

Loader::Loader(const Dataset& dataset, const LoaderOptions& options)
    : impl_(std::make_shared<Impl>(dataset.table(), options)) {}

uint64_t Loader::size() const { return impl_->Steps(); }
Batch Loader::operator[](uint64_t step) const { return impl_->Read(step); }
BatchStream Loader::Iterate() { return impl_->Iterate(); }
uint64_t Loader::epoch() const { return impl_->epoch; }
void Loader::SetEpoch(uint64_t epoch) {
  impl_->epoch = epoch;
  impl_->all_taken = false;
}

}  // namespace headrace
