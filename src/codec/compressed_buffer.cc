#include "headrace/compressed_buffer.h"

#include <algorithm>
#include <array>
#include <istream>
#include <ostream>

#include "base/pipeline.h"
#include "base/spelling.h"
#include "base/text.h"
#include "codec/array_encoder.h"
#include "codec/buffer_header.h"
#include "codec/buffer_state.h"
#include "codec/cascaded.h"
#include "codec/chunked_array.h"
#include "column/types.h"
#include "io/limits.h"

namespace headrace {
namespace {

constexpr std::array<std::string_view, 4> kCodecNames = {"none", "auto", "cascaded", "zstd"};

// The bytes that one task decodes. Fewer are decoded sooner than a thread starts.
constexpr uint64_t kBufferTaskBytes = 4 << 20;

class BorrowedSource final : public Source {
 public:
  explicit BorrowedSource(ByteSpan bytes) : Source("", bytes.size(), bytes.data()) {}
};

void CheckAligned(const std::byte* values, DType dtype) {
  if (reinterpret_cast<uintptr_t>(values) % SizeOf(dtype) != 0) {
    throw UsageError(fmt::format("the memory is not aligned for {}", DTypeName(dtype)));
  }
}

CompressedBuffer Owning(Buffer bytes, size_t skip = 0) {
  const auto owner = std::make_shared<const Buffer>(std::move(bytes));
  return CompressedBuffer::View(owner->bytes().subspan(skip), owner);
}

}  // namespace

std::string_view CodecName(Codec codec) { return kCodecNames.at(static_cast<size_t>(codec)); }

Codec ParseCodec(std::string_view name) {
  const auto* found = std::ranges::find(kCodecNames, LowerCase(name));
  if (found == kCodecNames.end()) {
    throw UsageError(fmt::format("codec {} is unknown; choose auto, cascaded, zstd or none",
                                 QuotedWithHint(name, kCodecNames)));
  }
  return static_cast<Codec>(found - kCodecNames.begin());
}

struct HostCopy {
  HostCopy(ByteSpan bytes, const BufferHeader& header, std::shared_ptr<const void> keep)
      : owner(std::move(keep)), source(bytes), array([&] {
          ByteCursor in(header.array_header);
          Range body{header.size, bytes.size()};
          return ChunkedArray(in, SizeOf(header.descriptor.dtype), source, body);
        }()) {}

  std::shared_ptr<const void> owner;
  BorrowedSource source;
  ChunkedArray array;
};

const std::shared_ptr<const HostCopy>& CompressedBuffer::State::Host() const {
  return host.Get([&] { return Owning((*device.peek())->Download()).state_->Host(); });
}

CompressedBuffer CompressedBuffer::State::Holding(BufferDescriptor descriptor,
                                                  std::shared_ptr<const DeviceCopy> copy) {
  auto state = std::make_shared<State>(std::move(descriptor));
  state->device.Get([&] { return std::move(copy); });
  return CompressedBuffer(std::move(state));
}

void CheckArray(ByteSpan values, DType dtype, std::span<const uint64_t> shape) {
  if (!IsNumber(dtype)) {
    throw UsageError(fmt::format("a compressed buffer holds numbers, not {}", DTypeName(dtype)));
  }
  const std::optional<uint64_t> count = ValuesIn(shape);
  if (shape.size() > kMaxBufferRank || !count || *count * SizeOf(dtype) != values.size()) {
    throw UsageError(fmt::format("{} of {} do not fit the shape given, or its rank is over {}",
                                 Counted(values.size(), "byte"), DTypeName(dtype), kMaxBufferRank));
  }
  CheckAligned(values.data(), dtype);
}

uint64_t CheckRange(const BufferDescriptor& descriptor, uint64_t first, ByteSpan out) {
  const DType dtype = descriptor.dtype;
  if (out.size() % SizeOf(dtype) != 0) {
    throw UsageError(fmt::format("{} are not a whole number of {}", Counted(out.size(), "byte"),
                                 DTypeName(dtype)));
  }
  CheckAligned(out.data(), dtype);
  const uint64_t count = out.size() / SizeOf(dtype);
  const uint64_t size = descriptor.original_size / SizeOf(dtype);
  if (first > size || count > size - first) {
    throw IndexError(fmt::format("{} from number {} on are out of range for {}",
                                 Counted(count, "value"), first, size));
  }
  return count;
}

CompressedBuffer CompressedBuffer::Compress(ByteSpan values, DType dtype,
                                            std::vector<uint64_t> shape,
                                            const CodecOptions& options, unsigned threads) {
  CheckArray(values, dtype, shape);
  CheckOptions(options.cascaded);
  return CompressArray({dtype, values}, std::move(shape), options, threads);
}

CompressedBuffer CompressArray(const ArrayInput& input, std::vector<uint64_t> shape,
                               const CodecOptions& options, unsigned threads) {
  // The header's size is known only afterwards, so it goes at the end of room kept for the largest.
  constexpr size_t kHeaderRoom = 1024;
  Buffer bytes;
  bytes.Resize(kHeaderRoom);
  Buffer array_header;
  EncodeArray(input, options, threads > 0 ? threads : DefaultThreads(), array_header, bytes);
  const Buffer header =
      BufferHeader::Write({options.codec, input.dtype, std::move(shape)}, array_header.bytes());
  std::ranges::copy(header.bytes(), bytes.data() + kHeaderRoom - header.size());
  return Owning(std::move(bytes), kHeaderRoom - header.size());
}

CompressedBuffer CompressedBuffer::View(ByteSpan bytes, std::shared_ptr<const void> owner) {
  const BufferHeader header = BufferHeader::Read(bytes);
  if (header.descriptor.compressed_size != bytes.size()) {
    throw DataError(fmt::format("a compressed buffer takes {}, but {} were given",
                                Counted(header.descriptor.compressed_size, "byte"), bytes.size()));
  }
  auto state = std::make_shared<State>(header.descriptor);
  state->host.Get(
      [&] { return std::make_shared<const HostCopy>(bytes, header, std::move(owner)); });
  return CompressedBuffer(std::move(state));
}

CompressedBuffer CompressedBuffer::Read(std::istream& in) {
  Buffer bytes;
  // In steps, so that no more is allocated than the stream turns out to hold.
  const auto read_up_to = [&](uint64_t size) {
    while (bytes.size() < size) {
      const size_t had = bytes.size();
      const size_t step = std::min<uint64_t>(size - had, 1 << 20);
      in.read(bytes.Extend<char>(step), static_cast<std::streamsize>(step));
      bytes.Resize(had + static_cast<size_t>(in.gcount()));
      if (in) continue;
      if (in.bad()) throw IoError({"stream"}, EIO);
      BufferHeader::SizeFrom(bytes.bytes());  // throws a better error if this is no buffer at all
      throw DataError(fmt::format("the stream ends after {} of a compressed buffer",
                                  Counted(bytes.size(), "byte")));
    }
  };
  for (size_t size = 0; (size = BufferHeader::SizeFrom(bytes.bytes())) > bytes.size();)
    read_up_to(size);
  read_up_to(BufferHeader::Read(bytes.bytes()).descriptor.compressed_size);
  return Owning(std::move(bytes));
}

void CompressedBuffer::Write(std::ostream& out) const {
  if (!(out << AsText(bytes()))) throw IoError({"stream"}, EIO);
}

const BufferDescriptor& CompressedBuffer::descriptor() const { return state_->descriptor; }
uint64_t CompressedBuffer::size() const {
  return descriptor().original_size / SizeOf(descriptor().dtype);
}
ByteSpan CompressedBuffer::bytes() const {
  const Source& source = state_->Host()->source;
  return {source.memory(), source.size()};
}

bool CompressedBuffer::is_on_host() const { return state_->host.peek() != nullptr; }

std::optional<int> CompressedBuffer::device() const {
  const auto* copy = state_->device.peek();
  return copy == nullptr ? std::nullopt : std::optional((*copy)->device());
}

void CompressedBuffer::SyncToHost() const { std::ignore = state_->Host(); }

CompressedBuffer CompressedBuffer::ToHost() const {
  auto state = std::make_shared<State>(descriptor());
  state->host.Get([&] { return state_->Host(); });
  return CompressedBuffer(std::move(state));
}

CompressedBuffer CompressedBuffer::Copy() const {
  if (!is_on_host()) return State::Holding(descriptor(), (*state_->device.peek())->Copy());
  Buffer copy;
  copy.Append(bytes());
  return Owning(std::move(copy));
}

void CompressedBuffer::Decompress(std::span<std::byte> out, unsigned threads) const {
  if (out.size() != descriptor().original_size) {
    throw UsageError(fmt::format("the output has {}, but the values take {}",
                                 Counted(out.size(), "byte"), descriptor().original_size));
  }
  DecompressRange(0, out, threads);
}

void CompressedBuffer::DecompressRange(uint64_t first, std::span<std::byte> out,
                                       unsigned threads) const {
  const uint64_t count = CheckRange(descriptor(), first, out);
  const size_t value_size = SizeOf(descriptor().dtype);
  const ChunkedArray& array = state_->Host()->array;
  const uint64_t step = kBufferTaskBytes / value_size;
  const uint64_t tasks = CeilDiv(count, step);
  const auto decode = [&](uint64_t task) {
    CodecScratch scratch;
    array.Decode(Range{first + task * step, first + std::min(count, (task + 1) * step)}, scratch,
                 out.data() + task * kBufferTaskBytes);
    return true;
  };
  if (tasks == 1) {
    decode(0);
    return;
  }
  Pipeline<bool> done = InParallel(
      NumberedTasks(tasks, decode),
      static_cast<unsigned>(std::min<uint64_t>(threads > 0 ? threads : DefaultThreads(), tasks)));
  while (done.Next()) {
  }
}

}  // namespace headrace
