#include "codec/nvcomp.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/byte_cursor.h"
#include "codec/bitpack.h"
#include "codec/delta.h"
#include "codec/run_length.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// The dtypes, indexed by nvCOMP's type code.
constexpr std::array kTypes = {DType::kInt8,  DType::kUInt8,  DType::kInt16, DType::kUInt16,
                               DType::kInt32, DType::kUInt32, DType::kInt64, DType::kUInt64};
constexpr unsigned kMaxNvcompLayers = 7;
constexpr size_t kMaxMetadata = 64;
constexpr CascadedOptions kNoLayers = {.num_rles = 0, .num_deltas = 0, .use_bp = false};

constexpr size_t RoundUp(size_t size, size_t multiple) {
  return CeilDiv(size, multiple) * multiple;
}

// The layout of a chunk's metadata: the chunk's size, the sizes of its arrays, and then the first
// value ("head") of each delta layer.
struct Metadata {
  Metadata(size_t value_size, const CascadedOptions& options)
      : heads(RoundUp(8 + 4 * size_t{options.num_rles}, value_size)),
        size(heads + RoundUp(value_size * options.num_deltas, 4)) {}

  static size_t SizeField(unsigned array) { return 4 + 4 * size_t{array}; }

  size_t heads;
  size_t size;
};

// The layout of an array of `E`. A packed one has its reference at 0, then a u16 count and a u16
// width.
template <class E>
struct ArrayLayout {
  static constexpr size_t kAlignment = std::max<size_t>(4, sizeof(E));
  static constexpr size_t kCount = kAlignment;
  static constexpr size_t kWidth = kAlignment + 2;
  static constexpr size_t kCodes = 2 * kAlignment;

  static size_t PackedArraySize(size_t count, unsigned width) {
    return kCodes + RoundUp(PackedSize(count, width), 4);
  }
};

// Each layer reads one list of values and writes the other.
template <class T>
struct Scratch {
  static constexpr size_t kChunkValues = kNvcompChunkSize / sizeof(T);

  std::array<std::array<T, kChunkValues>, 2> values;
  std::array<uint16_t, kChunkValues> lengths;
};

template <class T>
class Encoder {
 public:
  Encoder(const CascadedOptions& options, std::span<std::byte> out)
      : options_(options), metadata_(sizeof(T), options), out_(out) {}

  // Returns where the chunks end, or nothing if they do not fit or have no encoding.
  std::optional<size_t> Encode(std::span<const T> values) {
    for (size_t first = 0; first < values.size(); first += Scratch<T>::kChunkValues) {
      const size_t count = std::min(Scratch<T>::kChunkValues, values.size() - first);
      if (!AddChunk(values.subspan(first, count))) return std::nullopt;
    }
    return end_;
  }

 private:
  bool AddChunk(std::span<const T> values) {
    const size_t start = end_;
    std::byte* chunk = Claim(metadata_.size);
    if (chunk == nullptr) return false;
    size_t steps = 0;
    for (unsigned i = 0; i < std::max(options_.num_rles, options_.num_deltas); ++i) {
      if (i < options_.num_rles) {
        T* next = scratch_.values[steps++ % 2].data();
        values = {next, RunLengthEncode(values, next, scratch_.lengths.data())};
        const std::span<const uint16_t> lengths(scratch_.lengths.data(), values.size());
        if (!AddArray(lengths, chunk + Metadata::SizeField(i))) return false;
      }
      if (i < options_.num_deltas) {
        if (values.empty()) return false;
        Store(values[0], chunk + metadata_.heads + i * sizeof(T));
        T* next = scratch_.values[steps++ % 2].data();
        DeltaEncode(values, next);
        values = {next, values.size() - 1};
      }
    }
    if (!AddArray(values, chunk + Metadata::SizeField(options_.num_rles))) return false;
    Store(static_cast<uint32_t>(end_ - start), chunk);
    return true;
  }

  template <class E>
  bool AddArray(std::span<const E> items, std::byte* size_field) {
    using Array = ArrayLayout<E>;
    const Frame<E> frame = options_.use_bp ? FindFrame(items, /*as_signed=*/true) : Frame<E>{};
    const size_t size =
        options_.use_bp ? Array::PackedArraySize(items.size(), frame.width) : items.size_bytes();
    const size_t gap = RoundUp(end_, Array::kAlignment) - end_;
    std::byte* array = Claim(gap + RoundUp(size, Array::kAlignment));
    if (array == nullptr) return false;
    array += gap;
    Store(static_cast<uint32_t>(size), size_field);
    if (options_.use_bp) {
      Store(frame.reference, array);
      Store(static_cast<uint16_t>(items.size()), array + Array::kCount);
      Store(static_cast<uint16_t>(frame.width), array + Array::kWidth);
      PackBits(items, frame, array + Array::kCodes);
    } else {
      std::ranges::copy(std::as_bytes(items), array);
    }
    return true;
  }

  // Returns the next `size` bytes of the output, or null if too few are left. They are zeroed, so
  // that all padding is zero.
  std::byte* Claim(size_t size) {
    if (size > out_.size() - end_) return nullptr;
    std::byte* start = out_.data() + end_;
    std::memset(start, 0, size);
    end_ += size;
    return start;
  }

  CascadedOptions options_;
  Metadata metadata_;
  std::span<std::byte> out_;
  size_t end_ = kNvcompHeaderSize;
  Scratch<T> scratch_;
};

void CheckRoom(size_t count, size_t room) {
  if (count > room) {
    throw DataError(fmt::format("a layer has {} values, expected at most {}", count, room));
  }
}

template <class T>
class Decoder {
 public:
  explicit Decoder(const CascadedOptions& options)
      : options_(options), metadata_(sizeof(T), options) {}

  void DecodeChunk(ByteCursor& in, std::span<T> out) {
    const std::byte* heads = TakeChunk(in) + metadata_.heads;
    std::span<const T> values;
    unsigned deltas = options_.num_deltas;
    // One round for the final array, then one for each run-length layer, last layer first.
    for (unsigned rles = options_.num_rles + 1; rles-- > 0;) {
      T* list = rles == 0 ? out.data() : scratch_.values[rles % 2].data();
      // The deltas that come next are undone in place, so the list leaves room for their heads.
      size_t first = deltas - std::min(deltas, std::max(rles, 1U) - 1);
      CheckRoom(first, out.size());
      const std::span<T> room(list + first, out.size() - first);
      size_t count = rles == options_.num_rles ? ReadArray(arrays_[rles], room)
                                               : ExpandRuns(values, arrays_[rles], room);
      while (first > 0) {
        list[--first] = Load<T>(heads + --deltas * sizeof(T));
        DeltaDecode<T>({list + first, ++count});
      }
      values = {list, count};
    }
    if (values.size() != out.size()) {
      throw DataError(fmt::format("a chunk has {} values, expected {}", values.size(), out.size()));
    }
  }

 private:
  // Finds the chunk's arrays, and returns its start.
  const std::byte* TakeChunk(ByteCursor& in) {
    const std::byte* chunk = in.Take(metadata_.size, "a chunk's metadata").data();
    const auto taken = [&] { return static_cast<size_t>(in.rest().data() - chunk); };
    const auto align = [&](size_t to) { in.Take(RoundUp(taken(), to) - taken(), "padding"); };
    for (unsigned i = 0; i <= options_.num_rles; ++i) {
      align(i == options_.num_rles ? ArrayLayout<T>::kAlignment : 4);
      arrays_[i] = in.Take(Load<uint32_t>(chunk + Metadata::SizeField(i)), "an array");
    }
    align(ArrayLayout<T>::kAlignment);
    if (const auto size = Load<uint32_t>(chunk); size != taken()) {
      throw DataError(fmt::format("a chunk's size is {}, but it has {} bytes", size, taken()));
    }
    return chunk;
  }

  // Decodes `array` into `room`, and returns its number of items.
  template <class E>
  [[nodiscard]] size_t ReadArray(ByteSpan array, std::span<E> room) const {
    using Array = ArrayLayout<E>;
    if (!options_.use_bp) {
      if (array.size() % sizeof(E) != 0) {
        throw DataError(fmt::format("an array has {} bytes, expected a multiple of {}",
                                    array.size(), sizeof(E)));
      }
      CheckRoom(array.size() / sizeof(E), room.size());
      std::ranges::copy(array, std::as_writable_bytes(room).begin());
      return array.size() / sizeof(E);
    }
    ByteCursor in(array);
    const std::byte* header = in.Take(Array::kCodes, "a packed array's header").data();
    const size_t count = Load<uint16_t>(header + Array::kCount);
    // nvCOMP leaves the width of an empty array undefined.
    const unsigned width = count == 0 ? 0 : Load<uint16_t>(header + Array::kWidth);
    if (width > 8 * sizeof(E)) {
      throw DataError(fmt::format("a width is {} bits, expected at most {}", width, 8 * sizeof(E)));
    }
    if (array.size() != Array::PackedArraySize(count, width)) {
      throw DataError(fmt::format("an array of {} codes of {} bits has {} bytes, expected {}",
                                  count, width, array.size(),
                                  Array::PackedArraySize(count, width)));
    }
    CheckRoom(count, room.size());
    UnpackBits<E>(in.rest(), {Load<E>(header), width}, 0, room.first(count));
    return count;
  }

  // Repeats each of `runs` by its length in `array`, and returns how many values it wrote to
  // `room`.
  size_t ExpandRuns(std::span<const T> runs, ByteSpan array, std::span<T> room) {
    const size_t count = ReadArray<uint16_t>(array, scratch_.lengths);
    if (count != runs.size()) {
      throw DataError(fmt::format("there are {} lengths for {} runs", count, runs.size()));
    }
    uint32_t total = 0;
    uint16_t shortest = 1;
    for (const uint16_t length : std::span(scratch_.lengths).first(count)) {
      total += length;
      shortest = std::min(shortest, length);
    }
    if (shortest == 0) throw DataError("a run has length 0");
    CheckRoom(total, room.size());
    RunLengthDecode(runs, scratch_.lengths.data(), room.first(total));
    return total;
  }

  CascadedOptions options_;
  Metadata metadata_;
  std::array<ByteSpan, kMaxNvcompLayers + 1>
      arrays_;  // each layer's run lengths, then the final array
  Scratch<T> scratch_;
};

template <class T>
void DecodeChunks(ByteSpan stream, const CascadedOptions& options, std::span<T> out) {
  ByteCursor in(stream.subspan(kNvcompHeaderSize));
  Decoder<T> decoder(options);
  Location at;
  try {
    for (size_t first = 0; first < out.size(); first += Scratch<T>::kChunkValues) {
      at.offset = stream.size() - in.rest().size();
      const size_t count = std::min(Scratch<T>::kChunkValues, out.size() - first);
      decoder.DecodeChunk(in, out.subspan(first, count));
    }
  } catch (const DataError& error) {
    throw error.Within(at);
  }
  if (!in.empty()) {
    throw DataError({.offset = stream.size() - in.rest().size()},
                    fmt::format("{} bytes follow the last chunk", in.rest().size()));
  }
}

void WriteHeader(const NvcompHeader& header, std::byte* out) {
  out[0] = static_cast<std::byte>(header.options.num_rles);
  out[1] = static_cast<std::byte>(header.options.num_deltas);
  out[2] = static_cast<std::byte>(header.options.use_bp);
  out[3] = static_cast<std::byte>(std::ranges::find(kTypes, header.type) - kTypes.begin());
  Store(header.size, out + 4);
}

// Returns the reason that no chunk can have these layers, or "" if one can.
std::string LayersProblem(DType type, const CascadedOptions& options) {
  if (options.num_rles > kMaxNvcompLayers) {
    return fmt::format("num_rles is {}, expected at most {}", options.num_rles, kMaxNvcompLayers);
  }
  if (const size_t size = Metadata(SizeOf(type), options).size; size > kMaxMetadata) {
    return fmt::format(
        "num_rles={} and num_deltas={} need {} bytes of metadata for {}, and nvCOMP has {}",
        options.num_rles, options.num_deltas, size, DTypeName(type), kMaxMetadata);
  }
  return "";
}

}  // namespace

void CheckNvcompOptions(DType type, const CascadedOptions& options) {
  if (std::ranges::find(kTypes, type) == kTypes.end()) {
    throw UsageError(fmt::format("an nvCOMP stream holds integers, not {}{}", DTypeName(type),
                                 IsNumber(type) ? "; view them as integers of that size" : ""));
  }
  if (options.chunk_size != kNvcompChunkSize) {
    throw UsageError(fmt::format("chunk_size is {}, but nvCOMP 2.2's chunks are always {} bytes",
                                 options.chunk_size, kNvcompChunkSize));
  }
  if (options.num_deltas > kMaxNvcompLayers) {
    throw UsageError(
        fmt::format("num_deltas is {}, expected at most {}", options.num_deltas, kMaxNvcompLayers));
  }
  if (const std::string problem = LayersProblem(type, options); !problem.empty()) {
    throw UsageError(problem);
  }
  if (options.num_rles > 0 && options.num_deltas > options.num_rles) {
    throw UsageError(
        fmt::format("nvCOMP 2.2 decodes num_rles={} with num_deltas={} wrongly; num_deltas must be "
                    "at most num_rles, unless that is 0",
                    options.num_rles, options.num_deltas));
  }
}

std::optional<size_t> EncodeNvcomp(ByteSpan values, DType type, const CascadedOptions& options,
                                   std::span<std::byte> out) {
  if (out.size() < kNvcompHeaderSize) return std::nullopt;
  const auto size = static_cast<uint32_t>(values.size());
  const size_t raw_size = MaxNvcompSize(size);
  if (options != kNoLayers) {
    const std::optional<size_t> end = VisitUnsigned(SizeOf(type), [&]<class T>(T) {
      return Encoder<T>(options, out.first(std::min(out.size(), raw_size)))
          .Encode({reinterpret_cast<const T*>(values.data()), size / sizeof(T)});
    });
    if (end) {
      WriteHeader({type, options, size}, out.data());
      return end;
    }
  }
  if (out.size() < raw_size) return std::nullopt;
  WriteHeader({type, kNoLayers, size}, out.data());
  std::byte* padding = std::ranges::copy(values, out.data() + kNvcompHeaderSize).out;
  std::fill(padding, out.data() + raw_size, std::byte{0});
  return raw_size;
}

NvcompHeader ReadNvcompHeader(ByteSpan stream) {
  if (stream.empty()) return {.options = kNoLayers};
  ByteCursor in(stream);
  const auto [rles, deltas, packed, code] = in.Read<std::array<uint8_t, 4>>("the header");
  if (code >= kTypes.size()) {
    throw DataError(fmt::format("the type code is {}, expected 0 to {}", code, kTypes.size() - 1));
  }
  const NvcompHeader header = {kTypes[code],
                               {.num_rles = rles, .num_deltas = deltas, .use_bp = packed != 0},
                               in.Read<uint32_t>("the header")};
  if (const std::string problem = LayersProblem(header.type, header.options); !problem.empty()) {
    throw DataError(problem);
  }
  if (header.size % SizeOf(header.type) != 0) {
    throw DataError(fmt::format("{} bytes are not a whole number of {} values", header.size,
                                DTypeName(header.type)));
  }
  if (header.options == kNoLayers) {
    if (stream.size() != MaxNvcompSize(header.size)) {
      throw DataError(fmt::format("a raw stream has {} bytes, expected {}", stream.size(),
                                  MaxNvcompSize(header.size)));
    }
  } else {
    const size_t least_chunk = Metadata(SizeOf(header.type), header.options).size;
    if (CeilDiv(header.size, kNvcompChunkSize) > in.rest().size() / least_chunk) {
      throw DataError(fmt::format("a stream of {} bytes is too short for {} bytes of values",
                                  stream.size(), header.size));
    }
  }
  return header;
}

void DecodeNvcomp(ByteSpan stream, std::span<std::byte> out) {
  if (stream.empty()) return;
  const NvcompHeader header = ReadNvcompHeader(stream);
  if (header.options == kNoLayers) {
    std::ranges::copy(stream.subspan(kNvcompHeaderSize, header.size), out.begin());
    return;
  }
  VisitUnsigned(SizeOf(header.type), [&]<class T>(T) {
    DecodeChunks<T>(stream, header.options,
                    {reinterpret_cast<T*>(out.data()), header.size / sizeof(T)});
  });
}

}  // namespace headrace
