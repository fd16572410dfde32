#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "records/block.h"
#include "streams/stream.h"

namespace headrace {

// A block is full once it reaches either limit.
struct BlockLimits {
  uint64_t records = UINT64_MAX;
  uint64_t bytes = UINT64_MAX;
};

struct ScanOptions {
  // The offset and the number of the stream's first record.
  uint64_t offset = 0;
  uint64_t number = 0;
  // The size of the file if it is compressed, which limits how large a record may be.
  std::optional<uint64_t> compressed_size{};
  Place::Next after_stream = Place::Next::kFileEnd;
};

// Throws the DataError for a record that needs more bytes than the file has left.
[[noreturn]] void ThrowCutRecord(uint64_t needed, uint64_t found);

// Walks a file from header to header. That is all that must be done in order: payloads are left
// for RecordBlock::Unwrap(), which any thread can run.
class RecordScanner {
 public:
  // `name` and `framing` must outlive the scanner and its blocks.
  RecordScanner(const std::string& name, const Framing& framing, std::unique_ptr<Stream> stream,
                ScanOptions options = {});

  // Adds records to `block` until it is full or the file ends, and returns true if it is full.
  // Throws DataError for a bad header or a truncated record; the records before it are then in the
  // block.
  bool Fill(BlockLimits limits, RecordBlock& block);

 private:
  // The first `used` bytes of the block are its records; the rest are read but not yet walked.
  void Walk(BlockLimits limits, RecordBlock& block, size_t& used);
  // Appends more of the stream to `bytes`. At its end, the stream becomes null.
  void ReadMore(uint64_t missing, uint64_t records_wanted, Buffer& bytes);

  const std::string& name_;
  const Framing& framing_;
  std::unique_ptr<Stream> stream_;  // null once it has ended
  ScanOptions next_;
  uint64_t mean_size_ = 0;
  Buffer carried_;  // read, but not yet part of a block
};

}  // namespace headrace
