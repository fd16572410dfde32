#include "payload/tensor.h"

#include <algorithm>
#include <array>

#include "base/expansion.h"
#include "base/text.h"
#include "headrace/error.h"
#include "payload/wire.h"
#include "streams/decompress.h"

namespace headrace {
namespace {

using wire::Tag;

constexpr uint64_t kLargestTensor = uint64_t{1} << 31;

struct TensorType {
  uint64_t code;
  DType dtype;
  uint32_t field;  // the TensorProto field that holds the values when they are not raw bytes
};

constexpr std::array<TensorType, 13> kTensorTypes = {{
    {1, DType::kFloat32, 5},
    {2, DType::kFloat64, 6},
    {3, DType::kInt32, 7},
    {4, DType::kUInt8, 7},
    {5, DType::kInt16, 7},
    {6, DType::kInt8, 7},
    {9, DType::kInt64, 10},
    {10, DType::kBool, 11},
    {14, DType::kBFloat16, 13},
    {17, DType::kUInt16, 7},
    {19, DType::kFloat16, 13},
    {22, DType::kUInt32, 16},
    {23, DType::kUInt64, 17},
}};

uint64_t VarintOf(const wire::Field& field) { return ByteCursor(field.bytes).Varint("a number"); }

// Returns how many values a shape holds, or throws DataError if it is too large. For that limit,
// empty dimensions count as one, so that the number of lists to make is bounded too.
uint64_t CountValues(std::span<const uint64_t> shape) {
  uint64_t bound = 1;
  for (const uint64_t length : shape) {
    if (length > kLargestTensor / bound || shape.size() > kMaxRank)
      throw DataError("a tensor has over 2^31 values or 8 dimensions");
    bound *= std::max<uint64_t>(length, 1);
  }
  return std::ranges::count(shape, 0) > 0 ? 0 : bound;
}

// Returns how many lists a tensor with no values has: [1000, 0] is a thousand empty ones.
uint64_t CountLists(std::span<const uint64_t> shape) {
  return CountValues({shape.begin(), std::ranges::find(shape, 0)});
}

// Reads `count` values from a TensorProto's typed field, by TensorFlow's rules: if there are too
// few the last is repeated, if there are none they are zeros, and any extra are dropped.
void ReadTypedValues(ByteSpan proto, const TensorType& type, uint64_t count, Buffer& out) {
  const size_t size = SizeOf(type.dtype);
  wire::ForEachField(proto, [&](const wire::Field& field) {
    if (field.tag >> 3 != type.field) return;
    if (type.dtype == DType::kFloat32 || type.dtype == DType::kFloat64)
      return out.Append(field.bytes);
    for (ByteCursor in(field.bytes); !in.empty();) {
      const uint64_t value = in.Varint("a tensor's value");
      out.Append(std::as_bytes(std::span(&value, 1)).first(size));
    }
  });
  if (out.size() % size != 0) throw DataError("a tensor's last value is cut short");
  if (out.empty()) std::memset(out.Extend(size), 0, size);
  const size_t given = out.size();
  out.Resize(count * size);
  for (size_t at = given; at < out.size(); ++at) out.data()[at] = out.data()[at - size];
}

void AppendStructure(std::span<const uint64_t> shape, uint64_t count, size_t dim,
                     ColumnBuilder& builder) {
  // As in ColumnBuilder, outer dimensions are kept, and only the last one of either shape is
  // reshaped.
  if (shape.size() <= 1 || dim + 1 >= builder.type().shape.size())
    return builder.AppendFlat(dim, count);
  builder.AppendList(dim, shape[0]);
  for (uint64_t i = 0; i < shape[0]; ++i)
    AppendStructure(shape.subspan(1), count / shape[0], dim + 1, builder);
}

}  // namespace

void TensorBudget::Spend(uint64_t bytes) {
  spent += bytes;
  if (spent > kLargestTensor) throw DataError("its tensors are over the limit of 2 GiB");
  CheckExpansion(spent, stored, "its tensors");
}

void AppendShaped(Numbers numbers, std::span<const uint64_t> shape, size_t dim,
                  TensorBudget& budget, ColumnBuilder& builder) {
  if (const uint64_t count = CountValues(shape); count != numbers.count) {
    throw DataError(fmt::format("a tensor has {}, but its shape holds {}",
                                Counted(numbers.count, "value"), count));
  }
  if (numbers.count == 0) budget.Spend(sizeof(int64_t) * CountLists(shape));
  AppendStructure(shape, numbers.count, dim, builder);
  builder.AppendNumbers(numbers);
}

void AppendTensorProto(ByteSpan proto, size_t dim, TensorBudget& budget, ColumnBuilder& builder) {
  uint64_t code = 0;
  std::vector<uint64_t> shape;
  ByteSpan raw;
  const auto read_dimension = [&](const wire::Field& dimension) {
    if (dimension.tag != Tag(2)) return;
    shape.push_back(0);
    wire::ForEachField(dimension.bytes, [&](const wire::Field& field) {
      if (field.tag == Tag(1, wire::Type::kVarint)) shape.back() = VarintOf(field);
    });
  };
  try {
    wire::ForEachField(proto, [&](const wire::Field& field) {
      if (field.tag == Tag(1, wire::Type::kVarint)) code = VarintOf(field);
      if (field.tag == Tag(2)) wire::ForEachField(field.bytes, read_dimension);
      if (field.tag == Tag(4)) raw = field.bytes;
    });
  } catch (const DataError&) {
    code = 0;
  }
  const auto* type = std::ranges::find(kTensorTypes, code, &TensorType::code);
  if (type == kTensorTypes.end()) {
    throw DataError(
        fmt::format("expected {}, found bytes that are not a serialized tensor of numbers",
                    ToString(builder.type())));
  }
  budget.stored += proto.size();
  Buffer typed;
  if (raw.empty()) {
    budget.Spend(CountValues(shape) * SizeOf(type->dtype));
    ReadTypedValues(proto, *type, CountValues(shape), typed);
    raw = typed.bytes();
  }
  AppendShaped(RawNumbers(raw, type->dtype), shape, dim, budget, builder);
}

ByteSpan InflateTensor(ByteSpan bytes, TensorBudget& budget, Buffer& scratch) {
  constexpr size_t kPieceSize = 64 << 10;
  budget.stored += bytes.size();
  scratch.Clear();
  InflateInPieces(bytes, Compression::kZlib, kPieceSize, scratch, [&](size_t added) {
    budget.Spend(added);
    return true;
  });
  return scratch.bytes();
}

Numbers RawNumbers(ByteSpan bytes, DType dtype) {
  if (bytes.size() % SizeOf(dtype) != 0) {
    throw DataError(
        fmt::format("{} are not an array of {}", Counted(bytes.size(), "byte"), DTypeName(dtype)));
  }
  return {dtype, bytes.data(), bytes.size() / SizeOf(dtype)};
}

}  // namespace headrace
