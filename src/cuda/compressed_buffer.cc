// The device side of CompressedBuffer.
#include "headrace/compressed_buffer.h"

#include <array>

#include "codec/buffer_header.h"
#include "column/types.h"
#include "cuda/resident.h"

namespace headrace {

CompressedBuffer CompressedBuffer::CompressOnDevice(ByteSpan values, DType dtype,
                                                    std::vector<uint64_t> shape,
                                                    const CascadedOptions& options,
                                                    CUstream_st* stream) {
  CheckArray(values, dtype, shape);
  const BatchOptions batch{StreamFormat::kHeadrace, dtype, options};
  const uint64_t most = MaxCompressedSize(values.size(), batch);
  const cuda::OnDevice on(cuda::FindDevice(std::nullopt));
  if (stream != nullptr) cuda::backend::Order(stream, nullptr);

  const cuda::Memory flat(most);
  const std::array spans = {cuda::Span{const_cast<std::byte*>(values.data()), values.size()},
                            flat.span()};
  const std::shared_ptr<cuda::Memory> lists = cuda::Upload(std::as_bytes(std::span(spans)));
  const cuda::Memory outcome(sizeof(BatchResult));
  cuda::backend::Compress(lists->data<cuda::Span>(), lists->data<cuda::Span>() + 1,
                          outcome.data<BatchResult>(), 1, batch, nullptr);
  BatchResult result;
  cuda::Download(outcome.data(), std::as_writable_bytes(std::span(&result, 1)));
  if (result.status != Status::kOk) throw UsageError(std::string(ToString(result.status)));

  // The kernel wrote a one-dimensional buffer into worst-case room, so copy its body into memory of
  // the exact size, behind a header with the real shape.
  std::array<std::byte, cuda::kArrayHeaderBytes> array_header{};
  cuda::Download(flat.data() + cuda::kFlatHeaderBytes - cuda::kArrayHeaderBytes, array_header);
  const Buffer header =
      BufferHeader::Write({Codec::kCascaded, dtype, std::move(shape)}, array_header);
  const uint64_t body_size = result.size - cuda::kFlatHeaderBytes - cuda::kChecksumBytes;
  auto bytes = std::make_shared<cuda::Memory>(header.size() + body_size, cuda::Lifetime::kLong);
  cuda::backend::Copy(bytes->data(), header.data(), header.size(), nullptr);
  cuda::backend::Copy(bytes->data() + header.size(), flat.data() + result.size - body_size,
                      body_size, nullptr);
  return State::Holding(BufferHeader::Read(header.bytes()).descriptor,
                        std::make_shared<cuda::Resident>(std::move(bytes), header.bytes()));
}

void CompressedBuffer::SyncToDevice(std::optional<int> device) const {
  const std::shared_ptr<const DeviceCopy>& copy = state_->device.Get([&] {
    const cuda::OnDevice on(cuda::FindDevice(device));
    return std::make_shared<const cuda::Resident>(bytes());
  });
  if (device && device != copy->device()) {
    throw UsageError("the buffer is on cuda:" + std::to_string(copy->device()) +
                     "; ToDevice() gives one on another GPU");
  }
}

CompressedBuffer CompressedBuffer::ToDevice(std::optional<int> device) const {
  const int number = cuda::FindDevice(device);
  if (this->device() == number) return State::Holding(descriptor(), *state_->device.peek());
  const cuda::OnDevice on(number);
  try {
    return State::Holding(descriptor(), std::make_shared<cuda::Resident>(bytes()));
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
  return State::Holding(again.descriptor(), std::make_shared<cuda::Resident>(again.bytes()));
}

void CompressedBuffer::DecompressOnDevice(uint64_t first, std::span<std::byte> out,
                                          CUstream_st* stream) const {
  const uint64_t count = CheckRange(descriptor(), first, out);
  SyncToDevice();
  const auto copy = std::static_pointer_cast<const cuda::Resident>(*state_->device.peek());
  const cuda::OnDevice on(copy->device());
  cuda::backend::DecodeRange(copy->layout(), copy->table(), first, first + count, out.data(),
                             stream);
}

}  // namespace headrace
