// Decoding one chunk of either format by one warp. Any bytes are safe.
#pragma once

#include "cuda/checksum.cuh"
#include "cuda/layers.cuh"

namespace headrace::cuda {

// The status with which a chunk's decoder says that its arena is too small.
constexpr Status kNoRoom = Status::kOutputTooSmall;

constexpr uint32_t kMaxListDepth = 16;

template <class T>
HEADRACE_DEVICE void DivideByPowerOfTen(const SharedList<T>& list, uint32_t count,
                                        uint32_t exponent) {
  using Float = std::conditional_t<sizeof(T) == 8, double, float>;
  Float power = 1;
#pragma unroll 1
  for (uint32_t i = 0; i < exponent; ++i) power *= 10;
  list.Map(count, [&](uint32_t /*index*/, Word<T> value) -> Word<T> {
    if constexpr (sizeof(T) == 8) {
      return __double_as_longlong(static_cast<double>(static_cast<int64_t>(value)) / power);
    } else {
      return __float_as_uint(static_cast<float>(static_cast<int32_t>(value)) / power);
    }
  });
}

// The data of one list in a chunk's chain of layers, without the inner list that it ends with.
template <class T>
struct Layer {
  // Reads a layer of `count` values, and sets `count` to the length of its inner list, or to 0 for
  // a leaf.
  HEADRACE_DEVICE Layer(Cursor& in, uint32_t& count)
      : id(static_cast<EncodingId>(in.Read<uint8_t>())) {
    EncodingId leaf_id = id;
    uint32_t leaf_count = count;
    if (id == EncodingId::kRuns || id == EncodingId::kPatched) {
      leaf_count = in.Read<uint16_t>();
      in.Require(leaf_count - 1 < count);
      steps = TakeLeaf<uint16_t>(in, leaf_count);
      if (id == EncodingId::kRuns) {
        count = leaf_count;
        return;
      }
      leaf_id = static_cast<EncodingId>(in.Read<uint8_t>());
    }
    if (id <= EncodingId::kTiers || id == EncodingId::kPatched) {
      leaf = TakeLeaf<T>(in, leaf_id, leaf_count);
      if (id != EncodingId::kPatched) count = 0;
    } else if (id == EncodingId::kDelta || id == EncodingId::kDivisor) {
      offset = in.Read<T>();
      if (id == EncodingId::kDivisor) factor = in.Read<T>();
      if (id == EncodingId::kDelta) --count;
    } else if (id == EncodingId::kDecimal) {
      factor = in.Read<uint8_t>();
      in.Require(sizeof(T) >= 4 && factor <= (sizeof(T) == 8 ? 22 : 10));
    } else if (id == EncodingId::kExponent) {
      const uint32_t width = in.Read<uint8_t>();
      in.Require(width - 1 < 8 * sizeof(T) - 1);
      leaf = TakeCodes<T>(in, count, width, 0);
    } else {
      in.Require(id == EncodingId::kDictionary);
    }
  }

  // Turns the inner list's values, in `list`, into this layer's `count` values. Returns false for
  // damage. Runs are not handled here.
  HEADRACE_DEVICE bool Undo(const SharedList<T>& list, Arena arena, uint32_t count,
                            const ChunkTable& table) {
    if (id <= EncodingId::kTiers) return list.Fill(leaf);
    if (id == EncodingId::kPatched) return list.Patch(count, steps, leaf);
    bool is_sound = true;
    if (id == EncodingId::kDelta) {
      list.AddUp(count, offset);
    } else if (id == EncodingId::kDivisor) {
      list.Map(count, [&](uint32_t /*index*/, Word<T> item) { return offset + factor * item; });
    } else if (id == EncodingId::kDictionary) {
      const T* entries = static_cast<const T*>(table.dictionary);
      list.Map(count, [&](uint32_t index, Word<T> rank) -> Word<T> {
        if (rank < table.dictionary_count) return __ldg(entries + rank);
        is_sound = is_sound && index >= count;
        return 0;
      });
      is_sound = !AnyLane(!is_sound);
    } else if (id == EncodingId::kExponent) {
      list.Update(count, [&](uint32_t first, Quad<T>& quad) {
        const Quad<T> codes = leaf.Next(arena, first);
#pragma unroll
        for (uint32_t i = 0; i < 4; ++i) {
          const Word<T> turned = static_cast<T>(quad.at[i] << leaf.width | codes.at[i]);
          quad.at[i] = turned >> 1 | turned << (8 * sizeof(T) - 1);
        }
      });
    } else if constexpr (sizeof(T) >= 4) {
      DivideByPowerOfTen(list, count, static_cast<uint32_t>(factor));
    }
    return is_sound;
  }

  EncodingId id;
  Leaf<uint16_t> steps;  // run lengths, or the gaps between patches
  Leaf<T> leaf;
  Word<T> offset = 0;
  Word<T> factor = 0;
};

// A chain is stored from the outside in, and undone from the inside out. On the way in, lane i
// notes where list i starts; on the way out, each is read again.
template <class T>
HEADRACE_DEVICE Status DecodeChain(Cursor in, uint32_t count, const ChunkTable& table,
                                   const Output& out) {
  const auto outermost = static_cast<EncodingId>(in.arena.bytes[in.at]);
  if (outermost == EncodingId::kZstd) return Status::kUnsupported;
  uint32_t note = 0;
  uint32_t depth = 0;
  uint32_t longest = 0;
  for (uint32_t left = count; left > 0 && in.is_sound(); ++depth) {
    if (Lane() == depth) note = in.at << 16 | left;
    // Outermost runs are expanded straight into device memory.
    if (longest == 0 && (depth > 0 || outermost != EncodingId::kRuns))
      longest = std::min(count, left + kStep);
    in.Require(depth < kMaxListDepth);
    const Layer<T> skipped(in, left);
  }
  if (in.at != in.end) return Status::kDamaged;

  const SharedList<T> list(in, longest, count);
  if (!list.fits()) return kNoRoom;
  while (depth-- > 0) {
    const uint32_t noted = FromLane(note, depth);
    const uint32_t length = noted % 65536;
    uint32_t made = length;
    Cursor again{in.arena, noted >> 16, in.end};
    Layer<T> layer(again, made);
    if (layer.id == EncodingId::kRuns) {
      if (!list.Expand(layer.steps, length, made, depth == 0, out) || made != length)
        return Status::kDamaged;
    } else if (!layer.Undo(list, in.arena, length, table)) {
      return Status::kDamaged;
    }
  }
  if (outermost != EncodingId::kRuns) list.Write(out);
  return Status::kOk;
}

// Returns a chunk's byte range, from its directory entry and the one before. Each of 16 lanes reads
// one byte of them.
HEADRACE_DEVICE Range FindChunk(const ChunkTable& table, uint64_t chunk) {
  const uint32_t byte = Lane() % 8;
  const bool is_start = Lane() % 16 < 8;
  uint32_t word = 0;
  if (byte < table.entry_size && (chunk > 0 || !is_start))
    word = uint32_t{table.directory[(chunk - is_start) * table.entry_size + byte]}
           << (byte % 4 * 8);
  word |= __shfl_xor_sync(kAllLanes, word, 1);
  word |= __shfl_xor_sync(kAllLanes, word, 2);
  return {FromLane(word, 0) | uint64_t{FromLane(word, 4)} << 32,
          FromLane(word, 8) | uint64_t{FromLane(word, 12)} << 32};
}

// Decodes one chunk of headrace's own format. Wanted values past the chunk's last are left out.
HEADRACE_DEVICE Status DecodeChunk(const ChunkTable& table, uint64_t chunk, Output out, bool verify,
                                   Arena arena) {
  const auto [start, end] = FindChunk(table, chunk);
  if (end > table.chunks_size || start > end || end - start <= kChecksumBytes)
    return Status::kDamaged;
  if (chunk + 1 == table.chunks && end != table.chunks_size) return Status::kDamaged;
  const uint8_t* bytes = table.first_chunk() + start;
  if (!CanStage(end - start, arena)) return kNoRoom;
  const auto size = static_cast<uint32_t>(end - start) - kChecksumBytes;
  Cursor in = Stage(bytes, size + kChecksumBytes, arena);
  in.end -= kChecksumBytes;
  if (verify) {
    const auto word_at = [&](uint32_t round) {
      return arena.After(round).Load<uint32_t>(in.at + 4 * Lane());
    };
    if (ChecksumOf(size, chunk, word_at) != arena.Load<uint32_t>(in.end)) return Status::kDamaged;
  }
  const uint64_t left = table.count - chunk * table.chunk_values;
  const uint32_t count =
      left < table.chunk_values ? static_cast<uint32_t>(left) : table.chunk_values;
  out.end = out.end < count ? out.end : count;
  return VisitSize(table.value_size,
                   [&]<class T>(T) { return DecodeChain<T>(in, count, table, out); });
}

// Returns a leaf for an array of an nvCOMP chunk. The caller has checked that the `size` bytes at
// `start` lie within the chunk.
template <class E>
HEADRACE_DEVICE Leaf<E> NvcompArray(Cursor& in, uint32_t start, uint32_t size, bool is_packed) {
  constexpr uint32_t kSize = sizeof(E);
  if (!is_packed) {
    in.Require(size % kSize == 0);
    return {size / kSize, 8 * start, 8 * kSize};
  }
  constexpr uint32_t kField = kSize < 4 ? 4 : kSize;
  const uint32_t both = in.arena.Load<uint32_t>(start + kField);
  const uint32_t count = both % 65536;
  // nvCOMP leaves the width of an empty array undefined.
  const uint32_t width = count == 0 ? 0 : both >> 16;
  in.Require(width <= 8 * kSize && size == 2 * kField + (count * width + 31) / 32 * 4);
  return {count, 8 * (start + 2 * kField), width, in.arena.Load<E>(start)};
}

template <class T>
HEADRACE_DEVICE Status DecodeNvcompLayers(Cursor in, const NvcompLayout& layout, uint32_t size,
                                          void* to) {
  const uint32_t count = size / uint32_t{sizeof(T)};
  const Output out{0, count, to};
  const SharedList<T> list(in, count, count);
  if (!list.fits()) return kNoRoom;

  const uint32_t chunk = in.at;
  const auto array_size = [&](uint32_t i) { return in.arena.Load<uint32_t>(chunk + 4 + 4 * i); };
  const auto align = [&](uint32_t multiple) { in.Take((chunk - in.at) % multiple); };
  uint32_t lengths_end = chunk;
  uint32_t final_start = chunk;
  uint32_t final_size = size;
  if (!layout.is_raw()) {
    in.Take(layout.metadata_size());
#pragma unroll 1
    for (uint32_t i = 0; i < layout.rles; ++i) {
      in.Take(array_size(i));
      align(4);
    }
    lengths_end = in.at;
    align(sizeof(Word<T>));
    final_size = array_size(layout.rles);
    final_start = in.Take(final_size);
    align(sizeof(Word<T>));
    in.Require(in.at == in.end);
  }
  const Leaf<T> final = NvcompArray<T>(in, final_start, final_size, layout.is_packed);
  if (!in.is_sound() || final.count > count) return Status::kDamaged;
  list.Fill(final);

  uint32_t made = final.count;
  for (uint32_t i = layout.rles > layout.deltas ? layout.rles : layout.deltas; i-- > 0;) {
    if (i < layout.deltas) {
      if (++made > count) return Status::kDamaged;
      list.AddUp(made, in.arena.Load<T>(chunk + layout.heads() + i * uint32_t{sizeof(T)}));
    }
    if (i < layout.rles) {
      lengths_end -= RoundUp(array_size(i), 4);
      const auto lengths = NvcompArray<uint16_t>(in, lengths_end, array_size(i), layout.is_packed);
      if (!in.is_sound() || lengths.count != made ||
          !list.Expand(lengths, count, made, i == 0, out))
        return Status::kDamaged;
    }
  }
  if (made != count) return Status::kDamaged;
  if (layout.rles == 0) list.Write(out);
  return Status::kOk;
}

// Decodes an nvCOMP chunk of `stored` bytes into `size` bytes at `to`. A raw stream is also read a
// chunk's worth at a time.
HEADRACE_DEVICE Status DecodeNvcompChunk(const NvcompLayout& layout, const uint8_t* bytes,
                                         uint32_t stored, void* to, uint32_t size, Arena arena) {
  if (!CanStage(stored, arena)) return kNoRoom;
  const Cursor in = Stage(bytes, stored, arena);
  return VisitSize(layout.value_size,
                   [&]<class T>(T) { return DecodeNvcompLayers<T>(in, layout, size, to); });
}

}  // namespace headrace::cuda
