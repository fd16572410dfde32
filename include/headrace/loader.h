// Batches for training: shuffled, divided among ranks, and resumable.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/dataset.h"

namespace headrace {

// What becomes of an epoch's last step when too few rows are left to fill it on every rank.
enum class Remainder : uint8_t {
  kKeep,  // each row comes exactly once, so a rank's batch may be short or empty
  kDrop,
  kPad,  // fills it with rows from the start of the epoch, which Step::repeats counts
};

struct LoaderOptions {
  uint64_t batch_size = 1;  // for each rank
  bool shuffle = false;
  uint64_t seed = 0;
  uint64_t epoch = 0;
  uint64_t rank = 0;
  uint64_t world_size = 1;
  Remainder remainder = Remainder::kKeep;
  // If set, shuffles blocks of this many consecutive rows, which allows large reads. 0 chooses the
  // size from the row count.
  std::optional<uint64_t> block_size{};
  // How much memory the batches that are prepared ahead may take. Two always are.
  uint64_t prefetch_bytes = kDefaultPrefetchBytes;
};

// A loader's position in training. It is the same on all ranks, and fits any world size.
struct LoaderState {
  bool shuffle = false;
  uint64_t block_size = 0;  // 0 unless blocks are shuffled
  uint64_t seed = 0;
  uint64_t epoch = 0;
  uint64_t position = 0;  // rows of that epoch that all ranks together have taken
  uint64_t rows = 0;
  // A hash of the rows' content. Without one, the state fits any data with the same row count.
  std::optional<uint64_t> fingerprint{};

  bool operator==(const LoaderState&) const = default;
};

// An epoch's batches, for a consumer that has a queue of its own. The loader's state advances only
// when `count` is called. Call it as each result of `batches` is used, the final nullopt included.
struct UncountedPass {
  BatchStream batches;
  std::function<void()> count;
  uint64_t queue_bytes =
      0;  // the part of LoaderOptions::prefetch_bytes that is left for that queue
};

// Cuts a data set into batches. The order of rows is a pure function of their count, the seed and
// the epoch: the same for any format, thread count and machine. With G = batch_size * world_size,
// step s covers positions [s G, (s + 1) G), and rank r takes those equal to r modulo world_size.
// Copies share their state. Methods may run on many threads at once.
class Loader {
 public:
  // Throws UsageError.
  Loader(const Dataset& dataset, const LoaderOptions& options);

  // Returns a loader that shares this one's state, and takes the rows of another rank. It serves
  // programs that learn their rank only after they have made the loader. Throws UsageError.
  [[nodiscard]] Loader ForRank(uint64_t rank, uint64_t world_size) const;

  // Returns the number of steps in a whole epoch, which is the same on all ranks.
  [[nodiscard]] uint64_t size() const;

  // Reads one step of the current epoch, without changing the state. Throws IndexError.
  [[nodiscard]] Batch operator[](uint64_t step) const;

  // Streams the current epoch from its start, or from a state just loaded. Once the stream has
  // given every step, the next call gives the next epoch. The stream may outlive the loader.
  [[nodiscard]] BatchStream Iterate();
  // Streams steps skip, skip + stride, ... of the pass that Iterate() would make, and leaves it to
  // the caller to count them as taken. The `stride` consumers of a pass share its prefetch_bytes.
  // With `leaves_room`, most of those are left for the consumer's queue.
  [[nodiscard]] UncountedPass IterateUncounted(uint64_t skip = 0, uint64_t stride = 1,
                                               bool leaves_room = false);

  [[nodiscard]] uint64_t epoch() const;
  // Moves to the start of `epoch`. If that is already the current epoch, a state just loaded is
  // kept.
  void SetEpoch(uint64_t epoch);

  // Returns the state, which counts the batches that were taken and none that were only prepared.
  [[nodiscard]] LoaderState state() const;
  // Resumes from `state`, and adopts its seed and block size. Throws UsageError if it was saved for
  // other data or for another kind of order.
  void LoadState(const LoaderState& state);

  // Returns the warnings so far: the data set's, and such as that this order is slow on this data.
  [[nodiscard]] std::vector<std::string> warnings() const;
  [[nodiscard]] unsigned threads() const;
  // Whether the batches are on a GPU. Only the thread that takes one then calls into CUDA.
  [[nodiscard]] bool is_on_device() const;

  // Serializes the data set, as Dataset::Serialize() does, with the loader's options and state. A
  // copy made during a pass resumes that pass.
  [[nodiscard]] std::string Serialize() const;
  static Loader Deserialize(std::string_view serialized);

 private:
  struct Impl;

  // Returns `options` with this loader's rank and world size.
  [[nodiscard]] LoaderOptions Placed(LoaderOptions options) const;

  std::shared_ptr<Impl> impl_;
  uint64_t rank_ = 0;
  uint64_t world_size_ = 1;
};

}  // namespace headrace
