// The steps of decoding that both stream formats share. A warp keeps one list in shared memory, and
// undoes each layer on it in place. Steps that return false have found damage.
#pragma once

#include <algorithm>

#include "cuda/leaf.cuh"

namespace headrace::cuda {

// Which values of a chunk are wanted, and where the first of them goes in device memory.
struct Output {
  uint32_t first;
  uint32_t end;
  void* to;
};

template <class T>
class SharedList {
 public:
  // Lays out room, after the staged bytes of `in`, for lists of up to `longest` values and for runs
  // that add up to at most `expanded`. If `expanded` is the greater, `longest` must include a spare
  // kStep.
  HEADRACE_DEVICE SharedList(const Cursor& in, uint32_t longest, uint32_t expanded)
      : arena_(in.arena),
        marks_(in.free()),
        values_(RoundUp(marks_ + MarksSize(expanded), sizeof(Stored))),
        end_(values_ + (RoundUp(longest, kStep) + 4) * uint32_t{sizeof(T)}) {}

  // Whether the list fits in the arena. No other method may be called unless it does.
  [[nodiscard]] HEADRACE_DEVICE bool fits() const { return end_ <= arena_.size; }

  HEADRACE_DEVICE bool Fill(Leaf<T> leaf) const {
    if (leaf.tiers != 0) {
#pragma unroll 1
      for (uint32_t step = 0; step < leaf.count; step += kStep)
        Put(step + 4 * Lane(), leaf.Next(arena_, step + 4 * Lane()));
    } else if (sizeof(T) == 1 || leaf.width <= 8) {
      FillByFours<4>(leaf);
    } else if (sizeof(T) == 2 || leaf.width <= 16) {
      FillByFours<2>(leaf);
    } else {
      // Lanes that took four wide codes each would meet in the same banks of shared memory.
      Arena codes = arena_;
#pragma unroll 4
      for (uint32_t i = Lane(); i < leaf.count; i += kWarpSize) {
        values()[i] = static_cast<T>(leaf.UnpackOne(codes, leaf.bit + Lane() * leaf.width));
        codes = codes.After(kWarpSize / 8 * leaf.width);
      }
    }
    __syncwarp();
    return leaf.was_sound();
  }

  // Replaces `count` values, four at a time, by what `change(first, quad)` makes of them.
  template <class Change>
  HEADRACE_DEVICE void Update(uint32_t count, Change change) const {
#pragma unroll 2
    for (uint32_t step = 0; step < count; step += kStep) {
      const uint32_t first = step + 4 * Lane();
      Quad<T> quad = Get(first);
      change(first, quad);
      Put(first, quad);
    }
    __syncwarp();
  }

  // Replaces each of `count` values with `change(index, value)`. `change` also sees some indices
  // from `count` on.
  template <class Change>
  HEADRACE_DEVICE void Map(uint32_t count, Change change) const {
    Update(count, [&](uint32_t first, Quad<T>& quad) {
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i) quad.at[i] = change(first + i, quad.at[i]);
    });
  }

  // Undoes a delta: turns `count - 1` differences into `count` values that start with `head`.
  HEADRACE_DEVICE void AddUp(uint32_t count, Word<T> head) const {
    Update(count, [&](uint32_t /*first*/, Quad<T>& quad) {
      const Word<T> one = quad.at[0];
      const Word<T> two = one + quad.at[1];
      const Word<T> three = two + quad.at[2];
      const Word<T> all = three + quad.at[3];
      const Word<T> sum = RunningSum(all);
      const Word<T> before = head + sum - all;
      quad = {{before, before + one, before + two, before + three}};
      head += FromLane(sum, kWarpSize - 1);
    });
  }

  HEADRACE_DEVICE bool Patch(uint32_t count, Leaf<uint16_t> gaps, Leaf<T> patches) const {
    uint32_t passed = 0;
    for (uint32_t step = 0; step < gaps.count; step += kStep) {
      const uint32_t first = step + 4 * Lane();
      const Quad<uint16_t> gap = gaps.Next(arena_, first);
      const Quad<T> patch = patches.Next(arena_, first);
      uint32_t ends[4];
      uint32_t span = 0;
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i)
        ends[i] = span += first + i < gaps.count ? gap.at[i] % 65536 + 1 : 0;
      const uint32_t end = passed + RunningSum(span);
      passed = FromLane(end, kWarpSize - 1);
      if (passed > count) return false;
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i) {
        if (first + i < gaps.count)
          values()[end - span + ends[i] - 1] = static_cast<T>(patch.at[i]);
      }
    }
    __syncwarp();
    return gaps.was_sound() && patches.was_sound();
  }

  // Repeats each value by its run's length, and sets `count` to the total, which may be at most
  // `most`. If `is_last`, the total must equal `most`, and the values go straight to `out`.
  HEADRACE_DEVICE bool Expand(Leaf<uint16_t> lengths, uint32_t most, uint32_t& count, bool is_last,
                              const Output& out) const {
    count = lengths.count;
    const bool starts_at_one = lengths.tiers == 0 && lengths.reference == 1;
    if (count == 0 || (starts_at_one && lengths.width == 0)) {
      if (is_last && count == most) Write(out);
      return !is_last || count == most;
    }
    const bool is_sound = starts_at_one && lengths.width <= kWidestSparse
                              ? UnmarkRepeats(lengths, most, count)
                              : MarkEnds(lengths, most, count);
    if (!is_sound || (is_last && count != most)) return false;
    if (is_last) {
      T* to = InDeviceMemory<T>(out.to) + Lane() - out.first;
      Spread(out.first, out.end, [&](uint32_t step, const T(&found)[4]) {
        const bool is_whole = step >= out.first && step + kStep <= out.end;
        const uint32_t place = step + Lane() - out.first;
#pragma unroll
        for (uint32_t i = 0; i < 4; ++i) {
          if (is_whole || place + i * kWarpSize < out.end - out.first)
            (to + step)[i * kWarpSize] = found[i];
        }
      });
    } else {
      Spread(0, count, [&](uint32_t step, const T(&found)[4]) {
        __syncwarp();
#pragma unroll
        for (uint32_t i = 0; i < 4; ++i) (values() + step + Lane())[i * kWarpSize] = found[i];
      });
      __syncwarp();
    }
    return true;
  }

  HEADRACE_DEVICE void Write(const Output& out) const {
    const T* from = values() + out.first;
    T* to = InDeviceMemory<T>(out.to);
    const uint32_t count = out.end - out.first;
    constexpr uint32_t kPerVector = sizeof(uint4) / sizeof(T);
    uint32_t vectors = 0;
    if (out.first % kPerVector == 0 && reinterpret_cast<uintptr_t>(to) % sizeof(uint4) == 0)
      vectors = count / kPerVector;
#pragma unroll 4
    for (uint32_t i = Lane(); i < vectors; i += kWarpSize)
      reinterpret_cast<uint4*>(to)[i] = reinterpret_cast<const uint4*>(from)[i];
#pragma unroll 1
    for (uint32_t i = vectors * kPerVector + Lane(); i < count; i += kWarpSize) to[i] = from[i];
  }

 private:
  static constexpr uint32_t kWidestSparse = 4;

  struct alignas(4 * sizeof(T)) Stored {
    T at[4];
  };

  // Returns the bytes of the marks: a bit for each position up to `count`, in whole steps, and a
  // word more.
  static HEADRACE_DEVICE uint32_t MarksSize(uint32_t count) { return (count / kStep + 2) * 16; }

  [[nodiscard]] HEADRACE_DEVICE T* values() const {
    return reinterpret_cast<T*>(arena_.bytes + values_);
  }
  [[nodiscard]] HEADRACE_DEVICE uint32_t* marks() const {
    return reinterpret_cast<uint32_t*>(arena_.bytes + marks_);
  }

  [[nodiscard]] HEADRACE_DEVICE Quad<T> Get(uint32_t first) const {
    const Stored four = *reinterpret_cast<const Stored*>(values() + first);
    return {{four.at[0], four.at[1], four.at[2], four.at[3]}};
  }
  HEADRACE_DEVICE void Put(uint32_t first, const Quad<T>& quad) const {
    *reinterpret_cast<Stored*>(values() +
                               first) = {{static_cast<T>(quad.at[0]), static_cast<T>(quad.at[1]),
                                          static_cast<T>(quad.at[2]), static_cast<T>(quad.at[3])}};
  }

  template <uint32_t kPerWord>
  HEADRACE_DEVICE void FillByFours(const Leaf<T>& leaf) const {
    Arena codes = arena_;
#pragma unroll 2
    for (uint32_t first = 4 * Lane(); first < leaf.count; first += kStep) {
      Put(first, leaf.template Unpack<kPerWord>(codes, leaf.bit + 4 * Lane() * leaf.width));
      codes = codes.After(kStep / 8 * leaf.width);
    }
  }

  HEADRACE_DEVICE void ResetMarks(uint32_t count, uint32_t word) const {
#pragma unroll 1
    for (uint32_t i = Lane(); i < MarksSize(count) / 16; i += kWarpSize)
      reinterpret_cast<uint4*>(marks())[i] = {i == 0 ? word & ~1U : word, word, word, word};
    __syncwarp();
  }

  // Does the work of MarkEnds() for short runs, most of which tend to be single values with a code
  // of 0. All positions start out marked. Each lane takes a whole word of codes, and visits only
  // those that are not 0.
  HEADRACE_DEVICE bool UnmarkRepeats(const Leaf<uint16_t>& lengths, uint32_t most,
                                     uint32_t& total) const {
    ResetMarks(most, ~0U);
    const uint32_t width = lengths.width;
    // For a number up to 32, multiplying by `inverse` and dividing by 256 divides by the width.
    const uint32_t inverse = 1 + (width == 3 ? 85 : 256 >> width / 2);
    const uint32_t lowest_bits =
        width < 3 ? (width == 1 ? ~0U : 0x55555555) : (width == 3 ? 0x49249249 : 0x11111111);
    const uint32_t per_lane = 32 * inverse / 256;
    total = 0;
    for (uint32_t step = 0; step < lengths.count; step += per_lane * kWarpSize) {
      const uint32_t first = std::min(step + per_lane * Lane(), lengths.count);
      const uint32_t runs = std::min(per_lane, lengths.count - first);
      uint32_t codes = arena_.Bits(lengths.bit + first * width) & LowMask(runs * width);
      uint32_t repeats = 0;
#pragma unroll
      for (uint32_t bit = 0; bit < kWidestSparse; ++bit) {
        if (bit < width) repeats += __popc(codes & lowest_bits << bit) << bit;
      }
      const uint32_t end = total + RunningSum(runs + repeats);
      total = FromLane(end, kWarpSize - 1);
      if (total > most) return false;
      // Go from the last run back. A run's first repeat follows the runs and repeats before it.
      for (uint32_t shift = end - runs + 1; codes != 0;) {
        const uint32_t run = (31 - __clz(codes)) * inverse / 256;
        const uint32_t code = codes >> (run * width);
        codes &= LowMask(run * width);
        shift -= code;
        const uint32_t place = shift + run;
        atomicAnd(marks() + place / 32, ~(LowMask(code) << place % 32));
        const uint32_t spilt = __funnelshift_l(LowMask(code), 0, place);
        if (spilt != 0) atomicAnd(marks() + place / 32 + 1, ~spilt);
      }
    }
    __syncwarp();
    return true;
  }

  // Sets a mark at the position that follows each run. An empty run, which is damage, is detected
  // because it adds no mark.
  HEADRACE_DEVICE bool MarkEnds(Leaf<uint16_t>& lengths, uint32_t most, uint32_t& total) const {
    ResetMarks(most, 0);
    total = 0;
    for (uint32_t step = 0; step < lengths.count; step += kStep) {
      const uint32_t first = step + 4 * Lane();
      const Quad<uint16_t> length = lengths.Next(arena_, first);
      uint32_t ends[4];
      uint32_t span = 0;
#pragma unroll
      for (uint32_t i = 0; i < 4; ++i)
        ends[i] = span += first + i < lengths.count ? length.at[i] % 65536 : 0;
      const uint32_t start = total + RunningSum(span) - span;
      total = FromLane(start + span, kWarpSize - 1);
      if (total > most) return false;
      if (span >= 32) {
#pragma unroll
        for (const uint32_t end : ends)
          atomicOr(marks() + (start + end) / 32, 1U << (start + end) % 32);
      } else if (span > 0) {
        const uint32_t bits = 1U << ends[0] | 1U << ends[1] | 1U << ends[2] | 1U << ends[3];
        atomicOr(marks() + start / 32, bits << start % 32);
        const uint32_t spilt = __funnelshift_l(bits, 0, start);
        if (spilt != 0) atomicOr(marks() + start / 32 + 1, spilt);
      }
    }
    __syncwarp();
    return lengths.was_sound() && marks()[0] % 2 == 0 && CountMarks(total + 1) == lengths.count;
  }

  // Counts the marks in the steps that hold the first `count` positions.
  [[nodiscard]] HEADRACE_DEVICE uint32_t CountMarks(uint32_t count) const {
    uint32_t found = 0;
#pragma unroll 1
    for (uint32_t i = Lane(); i < RoundUp(count, kStep) / 32; i += kWarpSize)
      found += __popc(marks()[i]);
    return SumOfLanes(found);
  }

  // Calls `put(step, values)` for the steps that hold positions `first` to `end`; a lane's values
  // lie a warp apart. A position's run is the number of marks up to it, which is never beyond it,
  // so this can go backwards in place.
  template <class Emit>
  HEADRACE_DEVICE void Spread(uint32_t first, uint32_t end, Emit put) const {
    const uint32_t up_to_lane = LowMask(Lane() + 1);
    const T* run = values() + CountMarks(end);
#pragma unroll 2
    for (uint32_t step = RoundUp(end, kStep); step > first;) {
      step -= kStep;
      const uint4 vector = reinterpret_cast<const uint4*>(marks())[step / kStep];
      const uint32_t words[4] = {vector.x, vector.y, vector.z, vector.w};
      T found[4];
#pragma unroll
      for (uint32_t i = 4; i-- > 0;) {
        run -= __popc(words[i]);
        found[i] = run[__popc(words[i] & up_to_lane)];
      }
      put(step, found);
    }
  }

  Arena arena_;
  uint32_t marks_;
  uint32_t values_;
  uint32_t end_;
};

}  // namespace headrace::cuda
