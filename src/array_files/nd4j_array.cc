#include "array_files/nd4j_array.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "array_files/nd4j_buffer.h"
#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace::nd4j {
namespace {

constexpr uint64_t kMostDimensions = 32;
constexpr uint64_t kSparseFlag = 2;
constexpr uint64_t kEmptyFlag = 8;

struct ShapeInfo {
  std::vector<uint64_t> shape{};
  std::vector<uint64_t> strides{};  // in elements
  uint64_t extras = 0;
};

// Returns how many values a shape has, or nothing if they could not be addressed. Dimensions of
// length zero are left out of that check.
std::optional<uint64_t> CountOf(std::span<const uint64_t> shape) {
  int64_t bytes = sizeof(uint64_t);
  for (const uint64_t length : shape) {
    if (length > 0 && __builtin_mul_overflow(bytes, length, &bytes)) return std::nullopt;
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bytes / sizeof(uint64_t);
}

// Reads big-endian signed numbers of 4 or 8 bytes. A negative one becomes too large for any use.
std::vector<uint64_t> Widen(ByteSpan bytes, size_t size) {
  std::vector<uint64_t> numbers;
  for (; !bytes.empty(); bytes = bytes.subspan(size)) {
    numbers.push_back(size == 4 ? int64_t{Swapped(Load<int32_t>(bytes.data()))}
                                : Swapped(Load<int64_t>(bytes.data())));
  }
  return numbers;
}

ShapeInfo ReadShapeInfo(ByteCursor& in) {
  const uint64_t count = PeekCount(in);
  if (count < 4 || count > 2 * kMostDimensions + 4) {
    throw DataError(fmt::format("a shape info has {}, expected 4 to {}", Counted(count, "number"),
                                2 * kMostDimensions + 4));
  }
  const Elements info = ReadBuffer(in);
  if ((info.dtype != DType::kInt32 && info.dtype != DType::kInt64) || !info.is_big_endian ||
      info.bytes.size() != count * SizeOf(info.dtype)) {
    throw DataError("a shape info is not a plain buffer of INT or LONG");
  }
  const std::vector<uint64_t> numbers = Widen(info.bytes, SizeOf(info.dtype));
  const uint64_t rank = numbers[0];
  // After 1.0.0-M2.1, a scalar has a dimension and a stride that mean nothing.
  if (rank > kMostDimensions || (count != 2 * rank + 4 && (rank != 0 || count != 6))) {
    throw DataError(fmt::format("a shape info of {} numbers has rank {}", count, rank));
  }
  const auto strides = numbers.begin() + 1 + rank;
  // A shape info of 32-bit numbers has an unused offset where the extras would be.
  return {{numbers.begin() + 1, strides},
          {strides, strides + rank},
          info.dtype == DType::kInt64 ? numbers[count - 3] : 0};
}

ShapeInfo ReadShapeOf2015(ByteCursor& in) {
  const uint64_t rank = Swapped(in.Read<uint32_t>("the rank"));
  if (rank > kMostDimensions) {
    throw DataError(fmt::format("the rank is {}, expected at most {}", rank, kMostDimensions));
  }
  ShapeInfo info = {Widen(in.Take(4 * rank, "the shape"), 4),
                    Widen(in.Take(4 * rank, "the strides"), 4)};
  const std::string_view type = ReadString(in, "the type");
  if ((type != "float" && type != "double") || ReadString(in, "the kind") != "real") {
    throw DataError("expected an array of real floats or doubles");
  }
  return info;
}

struct Axis {
  uint64_t length;
  uint64_t stride;
};

// Returns the fewest axes, but at least one, that walk the array's elements in the same order.
// Throws DataError unless the elements' positions are distinct and below `stored`, which also
// bounds their number.
std::vector<Axis> AxesOf(const ShapeInfo& info, uint64_t stored) {
  std::vector<Axis> axes;
  for (size_t i = 0; i < info.shape.size(); ++i) {
    if (info.shape[i] > 1) axes.push_back({info.shape[i], info.strides[i]});
  }
  std::vector<Axis> by_stride = axes;
  std::ranges::sort(by_stride, {}, &Axis::stride);
  bool fits = stored > 0;
  uint64_t last = 0;
  for (const auto [length, stride] : by_stride) {
    fits = fits && stride > last && length - 1 <= (stored - 1 - last) / stride;
    last += (length - 1) * stride;
  }
  if (!fits) {
    throw DataError(fmt::format("shape [{}] with strides [{}] does not fit a buffer of {}",
                                fmt::join(info.shape, ", "), fmt::join(info.strides, ", "),
                                Counted(stored, "element")));
  }
  std::vector<Axis> joined = {{1, 1}};
  for (const Axis axis : axes) {
    if (joined.back().length == 1 || joined.back().stride == axis.length * axis.stride) {
      joined.back() = {joined.back().length * axis.length, axis.stride};
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

// Copies strided values to `to` in row-major order, and returns the end of what it wrote.
template <class T>
T* Gather(const std::byte* from, std::span<const Axis> axes, bool swap, T* to) {
  const auto [length, stride] = axes.front();
  if (axes.size() == 1 && stride == 1 && swap) {  // the usual case, in a loop with no branch
    for (uint64_t i = 0; i < length; ++i) to[i] = Swapped(Load<T>(from + i * sizeof(T)));
    return to + length;
  }
  for (uint64_t i = 0; i < length; ++i) {
    const std::byte* at = from + i * stride * sizeof(T);
    if (axes.size() > 1) {
      to = Gather(at, axes.subspan(1), swap, to);
    } else {
      *to++ = swap ? Swapped(Load<T>(at)) : Load<T>(at);
    }
  }
  return to;
}

// Returns the dtype of an empty array. ND4J leaves out its data buffer, and other writers store one
// with a count of 0.
DType ReadTypeOfEmpty(uint64_t extras, ByteCursor& in) {
  if (StartsWithBuffer(in.rest()) && PeekCount(in) == 0) return ReadBuffer(in).dtype;
  if (const std::optional<DType> dtype = DTypeOfExtras(extras)) return *dtype;
  throw DataError(fmt::format("an empty array's extras, {:#x}, name no type of number", extras));
}

}  // namespace

bool StartsWithArray(ByteSpan bytes) {
  if (StartsWithBuffer(bytes)) return true;
  try {
    ByteCursor in(bytes);
    ReadShapeOf2015(in);
    return true;
  } catch (const DataError&) {
    return false;
  }
}

Nd4jArray ReadArray(ByteCursor& in) {
  const bool is_of_2015 = AsText(in.rest()).starts_with({"\0\0", 2});
  ShapeInfo info = is_of_2015 ? ReadShapeOf2015(in) : ReadShapeInfo(in);
  if ((info.extras & kSparseFlag) != 0) throw DataError("the array is sparse, which is not read");
  const bool is_marked_empty = (info.extras & kEmptyFlag) != 0;
  if (is_marked_empty && info.shape.empty()) info.shape = {0};
  const std::optional<uint64_t> count = CountOf(info.shape);
  if (!count || (is_marked_empty && *count > 0)) {
    throw DataError(fmt::format("{} array cannot have shape [{}]",
                                is_marked_empty ? "an empty" : "an", fmt::join(info.shape, ", ")));
  }

  Nd4jArray array = {.shape = info.shape};
  array.values.Resize(0);
  if (is_marked_empty) {
    array.dtype = ReadTypeOfEmpty(info.extras, in);
    return array;
  }
  const Elements data = ReadBuffer(in);
  array.dtype = data.dtype;
  const uint64_t stored = data.bytes.size() / SizeOf(data.dtype);
  // Only an array of INT is known to come with more data than it uses.
  if (stored != *count && (data.dtype != DType::kInt32 || *count == 0)) {
    throw DataError(fmt::format("shape [{}] has {}, but its buffer has {}",
                                fmt::join(info.shape, ", "), Counted(*count, "element"), stored));
  }
  if (*count == 0) return array;
  const std::vector<Axis> axes = AxesOf(info, stored);
  VisitUnsigned(SizeOf(data.dtype), [&]<class T>(T) {
    Gather(data.bytes.data(), axes, data.is_big_endian, array.values.Extend<T>(*count));
  });
  if (array.dtype == DType::kBool) {
    if (const uint8_t most = std::ranges::max(array.values.As<uint8_t>()); most > 1) {
      throw DataError(fmt::format("a BOOL is {}, expected 0 or 1", most));
    }
  }
  return array;
}

void WriteArray(ByteSpan values, DType dtype, std::span<const uint64_t> shape, bool gzip,
                Sink& out) {
  if (!IsNumber(dtype)) {
    throw UsageError(fmt::format("an ND4J file holds numbers, not {}", DTypeName(dtype)));
  }
  if (shape.size() > kMostDimensions) {
    throw UsageError(fmt::format("the array has {} dimensions, but ND4J allows {}", shape.size(),
                                 kMostDimensions));
  }
  const std::optional<uint64_t> count = CountOf(shape);
  if (!count || *count * SizeOf(dtype) != values.size()) {
    throw UsageError(fmt::format("{} are not an array of {}[{}]", Counted(values.size(), "byte"),
                                 DTypeName(dtype), fmt::join(shape, ", ")));
  }
  // Releases disagree about a scalar's shape info, but all read a vector of one.
  constexpr uint64_t kOne = 1;
  if (shape.empty()) shape = {&kOne, 1};
  std::vector<uint64_t> info = {shape.size()};
  info.insert(info.end(), shape.begin(), shape.end());
  uint64_t stride = *count;
  for (const uint64_t length : shape) info.push_back(stride /= std::max(length, kOne));
  info.insert(info.end(), {ExtrasOf(dtype) | (*count == 0 ? kEmptyFlag : 0), 1, 'c'});
  WriteBuffer(std::as_bytes(std::span(info)), DType::kInt64, out);
  (gzip && *count > 0 ? WriteGzipBuffer : WriteBuffer)(values, dtype, out);
}

}  // namespace headrace::nd4j
