#include "loader/order.h"

#include <algorithm>

namespace headrace {

uint64_t BlockSize(const LoaderOptions& options, uint64_t rows) {
  if (!options.block_size) return 0;
  // By default each lane has at least eight blocks to draw on.
  return *options.block_size > 0 ? *options.block_size
                                 : std::clamp<uint64_t>(rows / (8 * kLanes), 1, 16384);
}

Order::Order(const LoaderOptions& options, uint64_t rows)
    : shuffle_(options.shuffle),
      rows_(rows),
      block_size_(BlockSize(options, rows)),
      permutation_(block_size_ == 0 ? rows : rows / block_size_, options.seed, options.epoch),
      rotation_(Mix(Mix(~options.seed) + options.epoch) % std::max<uint64_t>(rows, 1)) {}

void Order::Apply(std::span<uint64_t> positions) const {
  if (block_size_ > 0) {
    for (uint64_t& position : positions) position = InBlocks(position);
  } else if (shuffle_) {
    permutation_.Apply(positions);
  }
}

// The shuffled blocks lie end to end, the short one last, and each lane walks an equal stretch of
// them. Rotating the rows makes the blocks start elsewhere in every epoch.
uint64_t Order::InBlocks(uint64_t position) const {
  const uint64_t lane = position % kLanes;
  uint64_t place = lane * (rows_ / kLanes) + std::min(lane, rows_ % kLanes) + position / kLanes;
  if (const uint64_t block = place / block_size_; block < rows_ / block_size_) {
    place = permutation_(block) * block_size_ + place % block_size_;
  }
  return place < rows_ - rotation_ ? place + rotation_ : place - (rows_ - rotation_);
}

Schedule::Schedule(const LoaderOptions& options, uint64_t rows, uint64_t start, uint64_t skip,
                   uint64_t stride)
    : options_(options),
      order_(options, rows),
      rows_(rows),
      start_(start),
      skip_(skip),
      stride_(stride),
      global_size_(options.batch_size * options.world_size) {
  const uint64_t steps = options.remainder == Remainder::kDrop
                             ? (rows - start) / global_size_
                             : CeilDiv(rows - start, global_size_);
  if (steps > skip) size_ = CeilDiv(steps - skip, stride);
}

Range Schedule::Positions(uint64_t index) const {
  const uint64_t begin = start_ + (skip_ + index * stride_) * global_size_;
  const uint64_t end = begin + global_size_;
  return {begin, options_.remainder == Remainder::kPad ? end : std::min(end, rows_)};
}

uint64_t Schedule::FirstPosition(uint64_t index) const {
  const uint64_t begin = Positions(index).begin;
  const uint64_t world = options_.world_size;
  return begin + (options_.rank + world - begin % world) % world;
}

Step Schedule::operator[](uint64_t index) const {
  const Range positions = Positions(index);
  Step step{options_.epoch, CeilDiv(positions.begin, global_size_), {}, 0, options_.seed};
  step.indices.reserve(std::min(options_.batch_size, rows_));
  for (uint64_t position = FirstPosition(index); position < positions.end;
       position += options_.world_size) {
    const bool is_repeat = position >= rows_;
    step.indices.push_back(is_repeat ? position % rows_ : position);
    step.repeats += is_repeat ? 1 : 0;
  }
  order_.Apply(step.indices);
  return step;
}

}  // namespace headrace
