#include "array_files/nd4j_buffer.h"

#include <algorithm>
#include <array>

#include "array_files/nd4j_lossy.h"
#include "base/expansion.h"
#include "base/text.h"
#include "base/threads.h"
#include "column/types.h"
#include "headrace/error.h"
#include "streams/compress.h"
#include "streams/decompress.h"

namespace headrace::nd4j {
namespace {

struct Mode {
  std::string_view name;
  bool has_long_count;
};

constexpr std::string_view kCurrentMode = "MIXED_DATA_TYPES";
constexpr std::array kModes = {Mode{"DIRECT", false}, Mode{"HEAP", false}, Mode{"JAVACPP", false},
                               Mode{"LONG_SHAPE", true}, Mode{kCurrentMode, true}};

struct Type {
  std::string_view name;
  DType dtype;
  uint32_t ordinal;
  uint64_t extras;
};

constexpr std::array kTypes = {
    Type{"DOUBLE", DType::kFloat64, 0, 0x4000},   Type{"FLOAT", DType::kFloat32, 1, 0x2000},
    Type{"HALF", DType::kFloat16, 2, 0x1000},     Type{"LONG", DType::kInt64, 3, 0x40000},
    Type{"INT", DType::kInt32, 4, 0x20000},       Type{"SHORT", DType::kInt16, 5, 0x10000},
    Type{"UBYTE", DType::kUInt8, 6, 0x808000},    Type{"BYTE", DType::kInt8, 7, 0x8000},
    Type{"BOOL", DType::kBool, 8, 0x80000},       Type{"BFLOAT16", DType::kBFloat16, 11, 0x800},
    Type{"UINT16", DType::kUInt16, 12, 0x810000}, Type{"UINT32", DType::kUInt32, 13, 0x820000},
    Type{"UINT64", DType::kUInt64, 14, 0x840000},
};
constexpr uint64_t kTypeBits = 0xfff800;
constexpr std::string_view kCompressed = "COMPRESSED";

constexpr size_t kLongestHeader = 64;
constexpr size_t kPieceSize = 256 << 10;

const Type& TypeOf(DType dtype) { return *std::ranges::find(kTypes, dtype, &Type::dtype); }

// Quotes only the start of a name, since damage can make one of up to 64 kB.
std::string QuotedStart(std::string_view name) { return Quoted(name.substr(0, 24)); }

template <class T>
T ReadNumber(ByteCursor& in, std::string_view what) {
  return Swapped(in.Read<T>(what));
}

struct Header {
  std::string_view mode;
  uint64_t count;
  std::string_view type;
};

Header ReadHeader(ByteCursor& in) {
  const std::string_view name = ReadString(in, "a buffer's allocation mode");
  const auto* mode = std::ranges::find(kModes, name, &Mode::name);
  if (mode == kModes.end()) {
    throw DataError(fmt::format("a buffer's allocation mode is {}, expected one of {}",
                                QuotedStart(name), ListNames(kModes)));
  }
  const uint64_t count = mode->has_long_count ? ReadNumber<uint64_t>(in, "a buffer's count")
                                              : ReadNumber<uint32_t>(in, "a buffer's count");
  return {name, count, ReadString(in, "a buffer's type")};
}

Elements ReadPlain(const Header& header, ByteCursor& in) {
  if (header.type.starts_with("UTF")) {
    throw DataError("the array is of strings, whose text ND4J does not write");
  }
  const auto* type = std::ranges::find(kTypes, header.type, &Type::name);
  if (type == kTypes.end()) {
    throw DataError(fmt::format("a buffer has the unknown type {}", QuotedStart(header.type)));
  }
  const size_t size = SizeOf(type->dtype);
  if (header.count > in.rest().size() / size) {
    throw DataError(fmt::format("a buffer of {} {} values is cut short after {}", header.count,
                                type->name, Counted(in.rest().size(), "byte")));
  }
  return {type->dtype, in.Take(header.count * size, "a buffer")};
}

// Decompresses a GZIP payload, and stops soon after `most` bytes. Memory is allocated only as the
// data arrives.
Buffer Inflate(ByteSpan payload, uint64_t most) {
  Buffer out;
  try {
    InflateInPieces(payload, Compression::kGzip, kPieceSize, out, [&](size_t /*added*/) {
      CheckInterrupt();
      return out.size() <= most;
    });
  } catch (const DataError&) {
    // The stream's own message would give the payload's offsets as if they were the file's.
    throw DataError("the GZIP payload does not decompress, or fails its checksum");
  }
  return out;
}

// What a compressed buffer's header says about the data before compression.
struct Original {
  uint64_t size;  // in bytes
  uint64_t count;
  std::optional<DType> dtype{};  // since 1.0.0-beta4
};

// Returns the dtype of the data before compression. Where only the size of an element is stated, we
// assume a float of that size, as ND4J does.
DType DTypeOf(const Original& original) {
  for (const DType dtype : {DType::kFloat32, DType::kFloat64, DType::kFloat16}) {
    const DType chosen = original.dtype.value_or(dtype);
    const size_t size = SizeOf(chosen);
    if (original.size % size == 0 && original.size / size == original.count) return chosen;
  }
  throw DataError(fmt::format("a compressed buffer's {} cannot have taken {}",
                              Counted(original.count, "element"), Counted(original.size, "byte")));
}

Elements ReadGzip(ByteSpan payload, const Original& original) {
  CheckExpansion(original.size, payload.size(), "the array");
  Buffer inflated = Inflate(payload, original.size + kLongestHeader);
  ByteCursor in(inflated.bytes());
  const Header header = ReadHeader(in);
  Elements elements = ReadPlain(header, in);
  if (header.count != original.count || elements.bytes.size() != original.size || !in.empty() ||
      elements.dtype != original.dtype.value_or(elements.dtype)) {
    throw DataError(fmt::format("the GZIP payload is not the {} in {} that its header states",
                                Counted(original.count, "element"),
                                Counted(original.size, "byte")));
  }
  elements.storage = std::move(inflated);
  return elements;
}

Elements ReadCompressed(const Header& header, ByteCursor& in) {
  const std::string_view algorithm = ReadString(in, "the compression algorithm");
  auto size = ReadNumber<uint64_t>(in, "the compressed size");
  if (size != header.count) {
    throw DataError(fmt::format("a compressed size is given as {} and as {}", header.count, size));
  }
  Original original = {ReadNumber<uint64_t>(in, "the original size"),
                       ReadNumber<uint64_t>(in, "the original count")};
  if (header.mode == kCurrentMode) {
    const auto ordinal = ReadNumber<uint32_t>(in, "the original type");
    const auto* type = std::ranges::find(kTypes, ordinal, &Type::ordinal);
    if (type == kTypes.end()) {
      throw DataError(fmt::format("the original type is {}, which is no type of number", ordinal));
    }
    original.dtype = type->dtype;
  }
  if (algorithm == "NOOP" && size == 0) size = original.size;  // ND4J forgets to set it
  const ByteSpan payload = in.Take(size, "the compressed payload");
  if (algorithm == "GZIP") return ReadGzip(payload, original);

  Elements elements = {.dtype = DTypeOf(original), .bytes = payload, .is_big_endian = false};
  if (algorithm == "NOOP") {
    if (size == original.size) return elements;
    throw DataError(fmt::format("a NOOP payload has {} bytes, expected {}", size, original.size));
  }
  const LossyAlgorithm* lossy = FindLossyAlgorithm(algorithm);
  if (lossy == nullptr) {
    throw DataError(fmt::format("unknown compression algorithm {}", QuotedStart(algorithm)));
  }
  // A float16 could not hold all that these algorithms store.
  if (elements.dtype != DType::kFloat64) elements.dtype = DType::kFloat32;
  elements.storage = DecodeLossy(*lossy, payload, original.count, elements.dtype);
  elements.bytes = elements.storage.bytes();
  return elements;
}

void AppendString(std::string_view text, Buffer& out) {
  out.AppendValue(Swapped(static_cast<uint16_t>(text.size())));
  out.Append(AsBytes(text));
}

Buffer HeaderBytes(uint64_t count, std::string_view type) {
  Buffer out;
  AppendString(kCurrentMode, out);
  out.AppendValue(Swapped(count));
  AppendString(type, out);
  return out;
}

}  // namespace

uint64_t ExtrasOf(DType dtype) { return TypeOf(dtype).extras; }

std::optional<DType> DTypeOfExtras(uint64_t extras) {
  const auto* type = std::ranges::find(kTypes, extras & kTypeBits, &Type::extras);
  return type == kTypes.end() ? std::nullopt : std::optional(type->dtype);
}

bool StartsWithBuffer(ByteSpan bytes) {
  return std::ranges::any_of(kModes, [&](const Mode& mode) {
    return bytes.size() >= 2 && Swapped(Load<uint16_t>(bytes.data())) == mode.name.size() &&
           AsText(bytes.subspan(2)).starts_with(mode.name);
  });
}

std::string_view ReadString(ByteCursor& in, std::string_view what) {
  return AsText(in.Take(ReadNumber<uint16_t>(in, what), what));
}

uint64_t PeekCount(ByteCursor in) { return ReadHeader(in).count; }

Elements ReadBuffer(ByteCursor& in) {
  const Header header = ReadHeader(in);
  return header.type == kCompressed ? ReadCompressed(header, in) : ReadPlain(header, in);
}

void WriteBuffer(ByteSpan values, DType dtype, Sink& out) {
  out.Write(HeaderBytes(values.size() / SizeOf(dtype), TypeOf(dtype).name).bytes());
  Buffer piece;
  for (; !values.empty(); values = values.subspan(piece.size())) {
    CheckInterrupt();
    piece.Resize(std::min(values.size(), kPieceSize));
    VisitUnsigned(SizeOf(dtype), [&]<class T>(T) {
      const std::byte* from = values.data();
      for (T& to : piece.As<T>()) {
        to = Swapped(Load<T>(from));
        from += sizeof(T);
      }
    });
    if (dtype == DType::kBool) {
      for (uint8_t& flag : piece.As<uint8_t>()) flag = std::min<uint8_t>(flag, 1);
    }
    out.Write(piece.bytes());
  }
}

void WriteGzipBuffer(ByteSpan values, DType dtype, Sink& out) {
  MemorySink payload;
  const std::unique_ptr<CompressingSink> gzip = Compress(payload, {.name = "gzip"});
  WriteBuffer(values, dtype, *gzip);
  gzip->Finish();
  const uint64_t size = payload.buffer.size();
  if (size > INT32_MAX) {
    throw UsageError(fmt::format(
        "the array compresses to {}, but ND4J reads under 2 GiB; save it with no compression",
        HumanSize(size)));
  }
  Buffer header = HeaderBytes(size, kCompressed);
  AppendString("GZIP", header);
  for (const uint64_t number : {size, values.size(), values.size() / SizeOf(dtype)}) {
    header.AppendValue(Swapped(number));
  }
  header.AppendValue(Swapped(TypeOf(dtype).ordinal));
  out.Write(header.bytes());
  out.Write(payload.buffer.bytes());
}

}  // namespace headrace::nd4j
