#include "headrace/loader.h"

#include "base/crc.h"
#include "base/text.h"
#include "loader/pass.h"
#include "table/batches.h"

namespace headrace {
namespace {

std::string_view OrderName(bool shuffle, bool in_blocks) {
  if (!shuffle) return "does not shuffle";
  return in_blocks ? "shuffles blocks" : "shuffles all rows";
}

void CheckOptions(const LoaderOptions& options) {
  if (options.batch_size == 0) throw UsageError("batch_size must be at least 1");
  if (options.rank >= options.world_size) {
    throw UsageError(
        fmt::format("rank {} is out of range for world_size {}", options.rank, options.world_size));
  }
  if (options.batch_size > (uint64_t{1} << 62) / options.world_size) {
    throw UsageError("batch_size times world_size is too large");
  }
  if (options.block_size && !options.shuffle) {
    throw UsageError("block_size is for a loader that shuffles");
  }
}

}  // namespace

struct Loader::Impl {
  Impl(Dataset source, const LoaderOptions& options)
      : dataset(std::move(source)), resume_state(options) {}

  [[nodiscard]] const TablePtr& table() const { return dataset.table(); }

  // Returns whether `epoch` is the first that the loader has been at.
  bool NoteEpoch(uint64_t epoch) {
    uint64_t first = 0;
    return first_epoch.compare_exchange_strong(first, epoch + 1) || first == epoch + 1;
  }

  const Dataset dataset;
  SharedResumeState resume_state;
  // The first epoch that was set or read, plus one, or 0 before that.
  std::atomic<uint64_t> first_epoch = 0;
  std::atomic<bool> has_second_epoch = false;  // a pass over another epoch has begun
};

Loader::Loader(const Dataset& dataset, const LoaderOptions& options)
    : impl_(std::make_shared<Impl>(dataset, options)),
      rank_(options.rank),
      world_size_(options.world_size) {
  CheckOptions(options);
}

LoaderOptions Loader::Placed(LoaderOptions options) const {
  options.rank = rank_;
  options.world_size = world_size_;
  return options;
}

Loader Loader::ForRank(uint64_t rank, uint64_t world_size) const {
  Loader other = *this;
  other.rank_ = rank;
  other.world_size_ = world_size;
  CheckOptions(other.Placed(impl_->resume_state.Now().options));
  return other;
}

uint64_t Loader::size() const {
  return Schedule(Placed(impl_->resume_state.Now().options), impl_->table()->rows()).size();
}

Batch Loader::operator[](uint64_t step) const {
  ResumeState next = impl_->resume_state.Now();
  next.options.epoch = next.epoch();
  const Schedule schedule(Placed(next.options), impl_->table()->rows());
  if (step >= schedule.size()) {
    throw IndexError(fmt::format("step {} is out of range for {}", static_cast<int64_t>(step),
                                 Counted(schedule.size(), "step")));
  }
  return BatchReader(impl_->table(), 0, next.options.epoch).Serve(schedule[step]);
}

BatchStream Loader::Iterate() {
  return BatchStream([pass = std::make_shared<UncountedPass>(IterateUncounted())] {
    std::optional<Batch> batch = pass->batches.Next();
    pass->count();
    return batch;
  });
}

UncountedPass Loader::IterateUncounted(uint64_t skip, uint64_t stride, bool leaves_room) {
  if (stride == 0) throw UsageError("stride must be at least 1");
  ResumeState from = impl_->resume_state.Update([](ResumeState& now) { now.StartPass(); });
  from.options = Placed(from.options);
  if (!impl_->NoteEpoch(from.options.epoch)) impl_->has_second_epoch = true;
  // Threads can share the reading of a batch, but not the work that a queue does on one.
  const uint64_t bytes = from.options.prefetch_bytes / stride;
  const uint64_t queue_bytes = leaves_room ? bytes / 4 * 3 : 0;
  const auto pass = std::make_shared<Pass>(
      impl_->table(), from, skip, stride, Pass::Room{bytes - queue_bytes, leaves_room ? 1U : 2U},
      std::shared_ptr<SharedResumeState>(impl_, &impl_->resume_state));
  return {BatchStream([pass] { return pass->Next(); }), [pass] { pass->Count(); }, queue_bytes};
}

uint64_t Loader::epoch() const { return impl_->resume_state.Now().epoch(); }

void Loader::SetEpoch(uint64_t epoch) {
  impl_->NoteEpoch(epoch);
  impl_->resume_state.Update([epoch](ResumeState& now) { now.SetEpoch(epoch); });
}

LoaderState Loader::state() const {
  const ResumeState now = impl_->resume_state.Now();
  const uint64_t rows = impl_->table()->rows();
  return {now.options.shuffle,
          BlockSize(now.options, rows),
          now.options.seed,
          now.options.epoch,
          now.position,
          rows,
          impl_->table()->fingerprint()};
}

void Loader::LoadState(const LoaderState& state) {
  const LoaderState own = this->state();
  if (state.rows != own.rows) {
    throw UsageError(fmt::format("the state is of other data: it has {}, and this data set has {}",
                                 Counted(state.rows, "row"), own.rows));
  }
  if (state.fingerprint && state.fingerprint != own.fingerprint) {
    throw UsageError(
        "the state is of other data: the row counts agree, but the fingerprints do not. If these "
        "are the same rows in another format, remove the state's fingerprint");
  }
  const std::string_view theirs = OrderName(state.shuffle, state.block_size > 0);
  if (const std::string_view ours = OrderName(own.shuffle, own.block_size > 0); theirs != ours) {
    throw UsageError(
        fmt::format("the state is of a loader that {}, but this one {}", theirs, ours));
  }
  if (state.position > state.rows) {
    throw UsageError(fmt::format("the state's position, {}, is past its {}", state.position,
                                 Counted(state.rows, "row")));
  }
  impl_->resume_state.Update([&](ResumeState& now) {
    now.StartEpoch(state.epoch);
    now.options.seed = state.seed;
    if (now.options.block_size) now.options.block_size = state.block_size;
    now.position = state.position;
    now.resumes = true;
  });
}

std::vector<std::string> Loader::warnings() const {
  const LoaderOptions options = impl_->resume_state.Now().options;
  std::vector<std::string> warnings = impl_->dataset.warnings();
  if (options.shuffle && !options.block_size && impl_->table()->RunRows() > 1) {
    warnings.emplace_back(
        R"(shuffling compressed files is slow, since each row costs the inflating of those before it; use shuffle="blocks", cache() the data set, or convert it to a pack)");
  }
  if (impl_->has_second_epoch) {
    if (std::string omission = impl_->table()->traits().omission; !omission.empty())
      warnings.push_back(std::move(omission));
  }
  return warnings;
}

unsigned Loader::threads() const { return impl_->table()->threads(); }

bool Loader::is_on_device() const { return impl_->table()->traits().device.has_value(); }

std::string Loader::Serialize() const {
  // A copy made during a pass goes on from there.
  const ResumeState now = impl_->resume_state.Now();
  const LoaderOptions options = Placed(now.options);
  Buffer out;
  AppendText(impl_->dataset.Serialize(), out);
  for (const uint64_t number : std::initializer_list<uint64_t>{
           options.batch_size, options.shuffle, options.seed, options.epoch, options.rank,
           options.world_size, static_cast<uint64_t>(options.remainder),
           options.block_size.has_value(), options.block_size.value_or(0), options.prefetch_bytes,
           now.position, now.resumes || now.passes > 0, now.all_taken, impl_->first_epoch.load()}) {
    AppendVarint(number, out);
  }
  AppendChecksum(0, 0, out);
  return std::string(AsText(out.bytes()));
}

Loader Loader::Deserialize(std::string_view serialized) {
  ByteCursor in(StripChecksum(AsBytes(serialized), 0, "a serialized loader's"));
  const Dataset dataset = Dataset::Deserialize(in.Text("a data set"));
  const auto number = [&] { return in.Varint("a loader's options"); };
  LoaderOptions options{number(),
                        number() != 0,
                        number(),
                        number(),
                        number(),
                        number(),
                        static_cast<Remainder>(in.VarintUpTo(2, "a remainder"))};
  const bool in_blocks = number() != 0;
  if (const uint64_t block_size = number(); in_blocks) options.block_size = block_size;
  options.prefetch_bytes = number();
  Loader loader(dataset, options);
  const ResumeState saved{options, number(), number() != 0, number() != 0};
  if (saved.position > 0 && saved.position > dataset.size())
    throw DataError("a serialized loader's position is past the end of its data");
  loader.impl_->resume_state.Update([&](ResumeState& now) { now = saved; });
  loader.impl_->first_epoch = number();
  return loader;
}

}  // namespace headrace
