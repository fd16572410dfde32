// The device side of CompressedBuffer.
#include "headrace/compressed_buffer.h"

#include <array>

#include "codec/buffer_header.h"
#include "column/types.h"
#include "cuda/resident.h"

namespace headrace {

using namespace cuda;

CompressedBuffer CompressedBuffer::CompressOnDevice(ByteSpan values, DType dtype,
                                                    std::vector<uint64_t> shape,
                                                    const CascadedOptions& options,
                                                    CUstream_st* stream) {
  CheckArray(values, dtype, shape);
  const BatchOptions batch{StreamFormat::kHeadrace, dtype, options};
  const uint64_t most = MaxCompressedSize(values.size(), batch);
  const OnDevice on(FindDevice(std::nullopt));
  if (stream != nullptr) backend::Order(stream, nullptr);

  const Memory flat(most);
  const std::array spans = {Span{const_cast<std::byte*>(values.data()), values.size()},
                            flat.span()};
  const std::shared_ptr<Memory> lists = Upload(std::as_bytes(std::span(spans)));
  const Memory outcome(sizeof(BatchResult));
  backend::Compress(lists->data<Span>(), lists->data<Span>() + 1, outcome.data<BatchResult>(), 1,
                    batch, nullptr);
  BatchResult result;
  Download(outcome.data(), std::as_writable_bytes(std::span(&result, 1)));
  if (result.status != Status::kOk) throw UsageError(std::string(ToString(result.status)));

  // The kernel wrote a one-dimensional buffer into worst-case room, so copy its body into memory of
  // the exact size, behind a header with the real shape.
  std::array<std::byte, kArrayHeaderBytes> array_header{};
  Download(flat.data() + kFlatHeaderBytes - kArrayHeaderBytes, array_header);
  const Buffer header =
      BufferHeader::Write({Codec::kCascaded, dtype, std::move(shape)}, array_header);
  const uint64_t body_size = result.size - kFlatHeaderBytes - kChecksumBytes;
  auto bytes = std::make_shared<Memory>(header.size() + body_size, Lifetime::kLong);
  backend::Copy(bytes->data(), header.data(), header.size(), nullptr);
  backend::Copy(bytes->data() + header.size(), flat.data() + result.size - body_size, body_size,
                nullptr);
  return State::Holding(BufferHeader::Read(header.bytes()).descriptor,
                        std::make_shared<Resident>(std::move(bytes), header.bytes()));
}

void CompressedBuffer::SyncToDevice(std::optional<int> device) const {
  const std::shared_ptr<const DeviceCopy>& copy = state_->device.Get([&] {
    const OnDevice on(FindDevice(device));
    return std::make_shared<const Resident>(bytes());
  });
  if (device && device != copy->device()) {
    throw UsageError("the buffer is on cuda:" + std::to_string(copy->device()) +
                     "; ToDevice() gives one on another GPU");
  }
}

CompressedBuffer CompressedBuffer::ToDevice(std::optional<int> device) const {
  const int number = FindDevice(device);
  if (this->device() == number) return State::Holding(descriptor(), *state_->device.peek());
  const OnDevice on(number);
  try {
    return State::Holding(descriptor(), std::make_shared<Resident>(bytes()));
  } catch (const UsageError&) {
    if (descriptor().algorithm != Codec::kAuto) throw;
  }
  // Here auto chose zstd, which nobody asked for and a GPU does not decode.
  Buffer values;
  values.Resize(descriptor().original_size);
  Decompress(values.As<std::byte>());
  const CompressedBuffer again =
      CompressArray({.dtype = descriptor().dtype, .values = values.bytes(), .for_gpu = true},
                    descriptor().shape, {}, 0);
  return State::Holding(again.descriptor(), std::make_shared<Resident>(again.bytes()));
}

void CompressedBuffer::DecompressOnDevice(uint64_t first, std::span<std::byte> out,
                                          CUstream_st* stream) const {
  const uint64_t count = CheckRange(descriptor(), first, out);
  SyncToDevice();
  const auto copy = std::static_pointer_cast<const Resident>(*state_->device.peek());
  const OnDevice on(copy->device());
  backend::DecodeRange(copy->layout(), copy->table(), first, first + count, out.data(), stream);
}

}  // namespace headrace
