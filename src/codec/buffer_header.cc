#include "codec/buffer_header.h"

#include "base/crc.h"
#include "base/text.h"
#include "codec/array_header.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr size_t kFixedSize = 8;  // magic, version, dtype, codec, rank

}  // namespace

size_t BufferHeader::SizeFrom(ByteSpan start) {
  if (!kBufferMagic.starts_with(AsText(start).substr(0, kBufferMagic.size()))) {
    throw DataError("this is not a compressed buffer: it starts with other bytes");
  }
  if (start.size() < kFixedSize) return kFixedSize;
  if (const auto version = static_cast<uint8_t>(start[4]); version != kBufferVersion) {
    throw DataError(
        fmt::format("buffer version {} is unknown; a newer headrace may read it", version));
  }
  const size_t array_end = kFixedSize + 8 * static_cast<size_t>(start[7]) + ArrayHeader::kSize;
  const bool has_dictionary = start.size() >= array_end && start[array_end - 1] == std::byte{1};
  return array_end + (has_dictionary ? ArrayHeader::kSize : 0) + kChecksumSize;
}

BufferHeader BufferHeader::Read(ByteSpan start) {
  BufferHeader header{{}, {}, SizeFrom(start)};
  ByteCursor in(
      StripChecksum(ByteCursor(start).Take(header.size, "a buffer's header"), 0, "buffer header"));
  in.Take(kBufferMagic.size() + 1, "");
  BufferDescriptor& descriptor = header.descriptor;
  descriptor.dtype = in.Read<DType>("");
  descriptor.algorithm = in.Read<Codec>("");
  descriptor.shape.resize(in.Read<uint8_t>(""));
  for (uint64_t& length : descriptor.shape) length = in.Read<uint64_t>("");
  header.array_header = in.rest();

  const ArrayHeader array = ArrayHeader::Read(in);
  if (descriptor.dtype < DType::kBool || descriptor.dtype > DType::kFloat64 ||
      descriptor.algorithm > Codec::kZstd) {
    throw DataError("a buffer's dtype or codec is unknown; a newer headrace may read it");
  }
  if (descriptor.shape.size() > kMaxBufferRank || ValuesIn(descriptor.shape) != array.values) {
    throw DataError(
        fmt::format("a buffer's shape does not fit its {}", Counted(array.values, "value")));
  }
  descriptor.original_size = array.values * SizeOf(descriptor.dtype);
  descriptor.compressed_size = header.size + array.body_size();
  if (array.has_dictionary) descriptor.compressed_size += ArrayHeader::Read(in).body_size();
  return header;
}

Buffer BufferHeader::Write(const BufferDescriptor& descriptor, ByteSpan array_header) {
  Buffer out;
  out.Append(AsBytes(kBufferMagic));
  out.AppendValue(kBufferVersion);
  out.AppendValue(descriptor.dtype);
  out.AppendValue(descriptor.algorithm);
  out.AppendValue(static_cast<uint8_t>(descriptor.shape.size()));
  out.Append(std::as_bytes(std::span(descriptor.shape)));
  out.Append(array_header);
  AppendChecksum(0, 0, out);
  return out;
}

uint64_t MaxBufferSize(uint64_t input_size, DType dtype, const CascadedOptions& options) {
  const size_t value_size = SizeOf(dtype);
  const ArrayHeader array = ArrayHeader::For(CeilDiv(input_size, value_size), value_size,
                                             options.chunk_size / value_size);
  return kFixedSize + 8 + ArrayHeader::kSize + kChecksumSize + array.directory_size() + input_size +
         array.chunks() * kMaxChunkOverhead;
}

std::optional<uint64_t> ValuesIn(std::span<const uint64_t> shape) {
  // Dimensions of 0 are left out of the product, as NumPy leaves them out of its limit.
  uint64_t product = 1;
  bool is_empty = false;
  for (const uint64_t length : shape) {
    is_empty = is_empty || length == 0;
    if (length > 0 && (__builtin_mul_overflow(product, length, &product) || product >> 56 != 0)) {
      return std::nullopt;
    }
  }
  return is_empty ? 0 : product;
}

}  // namespace headrace
