// Encoding one Cascaded chunk of either format by one warp, byte for byte as the CPU does.
#pragma once

#include "cuda/layout.h"
#include "cuda/warp.cuh"

namespace headrace::cuda {

// Appends to device memory. Bytes that do not fit are counted but not written, so a Writer with no
// room only measures.
struct Writer {
  // Stores `number` in `size` little-endian bytes at `at`. `size` is at most 32, and bytes past the
  // eighth are zero.
  HEADRACE_DEVICE void Store(uint64_t at, uint64_t number, uint32_t size) const {
    if (Lane() < size && at + size <= room)
      bytes[at + Lane()] = static_cast<uint8_t>(Lane() < 8 ? number >> (8 * Lane()) : 0);
  }
  HEADRACE_DEVICE void Append(uint64_t number, uint32_t size) {
    Store(end, number, size);
    end += size;
  }
  HEADRACE_DEVICE void Align(uint32_t multiple) {
    Append(0, static_cast<uint32_t>(RoundUp(end, multiple) - end));
  }

  uint8_t* bytes;
  uint64_t room;
  uint64_t end = 0;
};

// A list that a warp works on. Only a list in shared memory may be changed.
template <class T>
struct Items {
  struct Frame {
    T reference = 0;
    uint32_t width = 8 * sizeof(T);
  };

  [[nodiscard]] HEADRACE_DEVICE Frame FindFrame(bool as_signed) const {
    if (count == 0) return {0, 0};
    const Word<T> flip = as_signed ? Word<T>{1} << (8 * sizeof(T) - 1) : 0;
    const auto lesser = [](Word<T> a, Word<T> b) { return a < b ? a : b; };
    const auto greater = [](Word<T> a, Word<T> b) { return a < b ? b : a; };
    Word<T> least = ~Word<T>{0};
    Word<T> most = 0;
    for (uint32_t i = Lane(); i < count; i += kWarpSize) {
      least = lesser(least, at[i] ^ flip);
      most = greater(most, at[i] ^ flip);
    }
    least = Reduce(least, lesser);
    const uint64_t range = Reduce(most, greater) - least;
    return {static_cast<T>(least ^ flip), 64 - static_cast<uint32_t>(__clzll(range))};
  }

  // Appends the codes, and zeros up to a whole number of `unit` bytes.
  HEADRACE_DEVICE void Pack(Frame frame, uint32_t unit, Writer& out) const {
    const uint32_t size = RoundUp((count * frame.width + 7) / 8, unit);
    const uint64_t start = out.end;
    out.end += size;
    if (out.end > out.room) return;
    for (uint32_t byte = 4 * Lane(); byte < size; byte += 4 * kWarpSize) {
      uint32_t i = 8 * byte / frame.width;
      const uint32_t spent = 8 * byte - i * frame.width;
      const auto code = [&] { return Word<T>{static_cast<T>(at[i] - frame.reference)}; };
      auto word = static_cast<uint32_t>(code() >> spent);
#pragma unroll 1
      for (uint32_t bit = frame.width - spent; bit < 32 && ++i < count; bit += frame.width)
        word |= static_cast<uint32_t>(code()) << bit;
      uint8_t* to = out.bytes + start + byte;
      if (byte + 4 <= size && reinterpret_cast<uintptr_t>(to) % 4 == 0) {
        *reinterpret_cast<uint32_t*>(to) = word;
      } else {
#pragma unroll
        for (uint32_t k = 0; k < 4; ++k) {
          if (byte + k < size) to[k] = static_cast<uint8_t>(word >> (8 * k));
        }
      }
    }
  }

  // Replaces the values with the differences between neighbours, and returns the first value. The
  // list must not be empty.
  HEADRACE_DEVICE T TakeDeltas() {
    const T head = at[0];
    --count;
    for (uint32_t step = 0; step < count; step += kWarpSize) {
      const uint32_t i = step + Lane();
      const auto difference = static_cast<T>(i < count ? at[i + 1] - at[i] : 0);
      __syncwarp();
      if (i < count) at[i] = difference;
    }
    __syncwarp();
    return head;
  }

  // Replaces the values with one for each run. Returns the runs' lengths, stored in `room`, which
  // must hold `count + 1`.
  HEADRACE_DEVICE Items<uint16_t> TakeRuns(uint16_t* room) {
    uint32_t runs = 0;
    for (uint32_t step = 0; step < count; step += kWarpSize) {
      const uint32_t i = step + Lane();
      const T value = i < count ? at[i] : 0;
      const bool is_start = i < count && (i == 0 || at[i - 1] != value);
      const uint32_t starts = __ballot_sync(kAllLanes, is_start);
      const uint32_t run = runs + __popc(starts & LowMask(Lane()));
      __syncwarp();
      if (is_start) {
        // The test keeps this from writing the value that the next step looks back at.
        if (run != i) at[run] = value;
        room[run] = static_cast<uint16_t>(i);
      }
      runs += __popc(starts);
    }
    if (Lane() == 0) room[runs] = static_cast<uint16_t>(count);
    __syncwarp();
    count = runs;
    Items<uint16_t> lengths{room, runs + 1};
    lengths.TakeDeltas();
    return lengths;
  }

  T* at;
  uint32_t count;
};

// Returns the shared memory that a block of one warp needs: the values, then their run lengths.
constexpr uint32_t EncoderMemory(uint32_t chunk_size, uint32_t value_size) {
  return chunk_size + 2 * (chunk_size / value_size + 1);
}

template <class T>
HEADRACE_DEVICE Items<T> LoadItems(Items<T> from) {
  const Items<T> items{reinterpret_cast<T*>(shared_memory), from.count};
  __syncwarp();
#pragma unroll 8
  for (uint32_t i = Lane(); i < from.count; i += kWarpSize) items.at[i] = from.at[i];
  __syncwarp();
  return items;
}

HEADRACE_DEVICE uint16_t* RoomForLengths(const CascadedOptions& options) {
  return reinterpret_cast<uint16_t*>(shared_memory) + options.chunk_size / 2;
}

HEADRACE_DEVICE void AppendId(EncodingId id, Writer& out) {
  out.Append(static_cast<uint8_t>(id), 1);
}

template <class T>
HEADRACE_DEVICE void AppendLeaf(Items<T> items, bool is_packed, bool as_signed, Writer& out) {
  typename Items<T>::Frame frame;
  AppendId(is_packed ? EncodingId::kPacked : EncodingId::kRaw, out);
  if (is_packed) {
    frame = items.FindFrame(as_signed);
    out.Append(frame.width, 1);
    out.Append(frame.reference, sizeof(T));
  }
  items.Pack(frame, 1, out);
}

// Appends the list of a chunk in our own format, even if it turns out larger than the raw values.
template <class T>
HEADRACE_DEVICE void AppendChain(Items<T> values, const CascadedOptions& options, bool is_signed,
                                 Writer& out) {
  Items<T> items = LoadItems(values);
  for (uint32_t i = 0; i < options.num_rles || i < options.num_deltas; ++i) {
    if (i < options.num_rles) {
      const Items<uint16_t> lengths = items.TakeRuns(RoomForLengths(options));
      AppendId(EncodingId::kRuns, out);
      out.Append(items.count, 2);
      AppendLeaf(lengths, options.use_bp, false, out);
    }
    if (i < options.num_deltas) {
      AppendId(EncodingId::kDelta, out);
      out.Append(items.TakeDeltas(), sizeof(T));
      if (items.count == 0) return;
    }
  }
  AppendLeaf(items, options.use_bp, is_signed || options.num_deltas > 0, out);
}

// Appends an array of an nvCOMP chunk, and returns its size without the padding around it.
template <class E>
HEADRACE_DEVICE uint32_t AppendNvcompArray(Items<E> items, bool is_packed, Writer& out) {
  constexpr uint32_t kField = sizeof(Word<E>);
  typename Items<E>::Frame frame;
  out.Align(kField);
  const uint64_t start = out.end;
  if (is_packed) {
    frame = items.FindFrame(true);
    out.Append(frame.reference, kField);
    out.Append(items.count | frame.width << 16, kField);
  }
  items.Pack(frame, is_packed ? 4 : 1, out);
  const auto size = static_cast<uint32_t>(out.end - start);
  out.Align(kField);
  return size;
}

// Appends an nvCOMP chunk. Returns false if it has no encoding, because a delta meets an empty
// list.
template <class T>
HEADRACE_DEVICE bool AppendNvcompChunk(Items<T> values, const CascadedOptions& options,
                                       const NvcompLayout& layout, Writer& out) {
  const uint64_t start = out.end;
  for (uint32_t i = 0; i < layout.metadata_size(); i += 4) out.Append(0, 4);
  Items<T> items = LoadItems(values);
  for (uint32_t i = 0; i < layout.rles || i < layout.deltas; ++i) {
    if (i < layout.rles) {
      const Items<uint16_t> lengths = items.TakeRuns(RoomForLengths(options));
      out.Store(start + 4 + 4 * i, AppendNvcompArray(lengths, layout.is_packed, out), 4);
    }
    if (i < layout.deltas) {
      if (items.count == 0) return false;
      out.Store(start + layout.heads() + i * sizeof(T), items.TakeDeltas(), sizeof(T));
    }
  }
  out.Store(start + 4 + 4 * layout.rles, AppendNvcompArray(items, layout.is_packed, out), 4);
  out.Store(start, out.end - start, 4);
  return true;
}

}  // namespace headrace::cuda
