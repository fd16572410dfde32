#include <nvcomp/cascaded.h>

#include "peer.h"

namespace {

#if NVCOMP_VER_MAJOR < 6

// These releases take the options that we do.
constexpr int kVariants = 1;

nvcompBatchedCascadedCompressOpts_t ToCompress(PeerOptions options) {
  nvcompBatchedCascadedCompressOpts_t own = nvcompBatchedCascadedCompressDefaultOpts;
  own.type = static_cast<nvcompType_t>(options.type);
  if (options.only_pack) own.num_RLEs = own.num_deltas = 0;
  return own;
}

nvcompBatchedCascadedDecompressOpts_t ToDecompress(PeerOptions) {
  return nvcompBatchedCascadedDecompressDefaultOpts;
}

#else

// These choose their own layers. Packing alone can also be had in the "symmetric" mode.
constexpr int kVariants = 2;

nvcompBatchedCascadedCompressOpts_t ToCompress(PeerOptions options) {
  nvcompBatchedCascadedCompressOpts_t own = nvcompBatchedCascadedCompressDefaultOpts;
  own.common_opts.data_type = static_cast<nvcompType_t>(options.type);
  if (options.only_pack)
    own.fine_grained_encoding_flags = NVCOMP_CASCADED_FINE_GRAINED_ENCODING_FOR;
  if (options.variant == 1) own.common_opts.mode = NVCOMP_CASCADED_MODE_SYMMETRIC;
  return own;
}

// Telling it the type and mode gives its quickest decoder.
nvcompBatchedCascadedDecompressOpts_t ToDecompress(PeerOptions options) {
  nvcompBatchedCascadedDecompressOpts_t own = nvcompBatchedCascadedDecompressDefaultOpts;
  own.common_opts = ToCompress(options).common_opts;
  return own;
}

#endif

int LargestStream(size_t input_size, PeerOptions options, size_t* size) {
  const bool is_wide = options.type >= NVCOMP_TYPE_INT;
  if (options.variant >= (options.only_pack && is_wide ? kVariants : 1))
    return nvcompErrorNotSupported;
  return nvcompBatchedCascadedCompressGetMaxOutputChunkSize(input_size, ToCompress(options), size);
}

int Compress(PeerBatch batch, PeerOptions options, void* temporary, size_t temporary_size) {
  return nvcompBatchedCascadedCompressAsync(
      batch.values, batch.value_sizes, batch.largest, batch.count, temporary, temporary_size,
      batch.streams, batch.stream_sizes, ToCompress(options),
      reinterpret_cast<nvcompStatus_t*>(batch.statuses), nullptr);
}

int ReadSizes(PeerBatch batch) {
  return nvcompBatchedCascadedGetDecompressSizeAsync(batch.streams, batch.stream_sizes,
                                                     batch.found_sizes, batch.count, nullptr);
}

int Decompress(PeerBatch batch, PeerOptions options, void* temporary, size_t temporary_size) {
  return nvcompBatchedCascadedDecompressAsync(
      batch.streams, batch.stream_sizes, batch.value_sizes, batch.found_sizes, batch.count,
      temporary, temporary_size, batch.values, ToDecompress(options),
      reinterpret_cast<nvcompStatus_t*>(batch.statuses), nullptr);
}

}  // namespace

extern "C" const Peer kPeer = {PEER_NAME, LargestStream, Compress, ReadSizes, Decompress};
