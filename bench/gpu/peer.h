// A release of nvCOMP, as the benchmark loads it. nvcomp_peer.cc is built once for each.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

// Lists in device memory, as nvCOMP takes them.
struct PeerBatch {
  size_t count;
  size_t largest;  // of the plain buffers, in bytes
  void** values;
  size_t* value_sizes;
  void** streams;
  size_t* stream_sizes;
  size_t* found_sizes;
  int* statuses;
};

struct PeerOptions {
  int type;  // nvCOMP's code
  bool only_pack;
  int variant;  // 0, or 1 for a second mode if `largest_stream` takes that
};

// The calls return nvCOMP's status. They use the default stream.
struct Peer {
  const char* name;
  int (*largest_stream)(size_t input_size, PeerOptions options, size_t* size);
  int (*compress)(PeerBatch batch, PeerOptions options, void* temporary, size_t temporary_size);
  int (*read_sizes)(PeerBatch batch);
  int (*decompress)(PeerBatch batch, PeerOptions options, void* temporary, size_t temporary_size);
};
