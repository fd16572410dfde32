// The batched calls of headrace/cuda.h.
#include <fmt/format.h>

#include "cuda/backend.h"

namespace headrace::cuda {
namespace {

void CheckLists(size_t count, std::initializer_list<const void*> lists) {
  constexpr size_t kMostBuffers = INT32_MAX;  // the blocks of a grid
  if (count > kMostBuffers)
    throw UsageError(
        fmt::format("a batch has {} buffers, expected at most {}", count, kMostBuffers));
  for (const void* list : lists) {
    if (count > 0 && list == nullptr) throw UsageError("one of a batch's lists is null");
  }
  backend::CountDevices();  // throws a clear error if the driver is missing
}

}  // namespace

void CompressBatch(const Span* inputs, const Span* outputs, BatchResult* results, size_t count,
                   const BatchOptions& options, Stream stream) {
  MaxCompressedSize(0, options);  // throws if the options are invalid
  CheckLists(count, {inputs, outputs, results});
  backend::Compress(inputs, outputs, results, count, options, stream);
}

void DecompressedSizes(const Span* streams, BatchResult* results, size_t count, StreamFormat format,
                       Stream stream) {
  CheckLists(count, {streams, results});
  backend::ReadHeaders(streams, nullptr, results, count, format, stream);
}

void DecompressBatch(const Span* streams, const Span* outputs, BatchResult* results, size_t count,
                     const DecompressOptions& options, Stream stream) {
  CheckLists(count, {streams, outputs, results});
  backend::ReadHeaders(streams, outputs, results, count, options.format, stream);
  backend::Decompress(streams, outputs, results, count, options, stream);
}

}  // namespace headrace::cuda
