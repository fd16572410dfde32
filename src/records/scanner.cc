#include "records/scanner.h"

#include <algorithm>

#include "base/expansion.h"
#include "base/text.h"

namespace headrace {
namespace {

constexpr uint64_t kSmallestRead = 2 << 10;
constexpr uint64_t kUsualRead = 128 << 10;

bool IsFull(BlockLimits limits, const RecordBlock& block, size_t used) {
  return block.records.size() >= limits.records || used >= limits.bytes;
}

}  // namespace

void ThrowCutRecord(uint64_t needed, uint64_t found) {
  throw DataError(
      fmt::format("the file is cut short: the record needs {} bytes, found {}", needed, found));
}

RecordScanner::RecordScanner(const std::string& name, const Framing& framing,
                             std::unique_ptr<Stream> stream, ScanOptions options)
    : name_(name), framing_(framing), stream_(std::move(stream)), next_(options) {}

bool RecordScanner::Fill(BlockLimits limits, RecordBlock& block) {
  size_t used = block.bytes.size();
  block.bytes.Append(carried_.bytes());
  try {
    Walk(limits, block, used);
  } catch (const DataError& error) {
    throw error.Within({name_, next_.offset, next_.number});
  }
  carried_.Clear();
  carried_.Append(block.bytes.bytes().subspan(used));
  block.bytes.Resize(used);
  if (!block.records.empty()) mean_size_ = used / block.records.size();
  return IsFull(limits, block, used);
}

void RecordScanner::Walk(BlockLimits limits, RecordBlock& block, size_t& used) {
  while (!IsFull(limits, block, used)) {
    const ByteSpan rest = block.bytes.bytes().subspan(used);
    const uint64_t size = framing_.measure(
        rest, {next_.offset, stream_ ? Place::Next::kUnknown : next_.after_stream});
    if (size == 0) {
      block.bytes.Resize(used);
      return;
    }
    if (size <= rest.size()) {
      block.records.push_back({&name_, next_.number++, next_.offset, size});
      next_.offset += size;
      used += size;
      continue;
    }
    if (next_.compressed_size) CheckExpansion(size, *next_.compressed_size, "the record");
    if (!block.records.empty()) mean_size_ = used / block.records.size();
    const uint64_t wanted = std::min(limits.records - block.records.size(),
                                     (limits.bytes - used) / (mean_size_ + 1) + 1);
    if (stream_) {
      ReadMore(size - rest.size(), wanted, block.bytes);
      continue;
    }
    if (rest.empty()) return;
    ThrowCutRecord(size, rest.size());
  }
}

void RecordScanner::ReadMore(uint64_t missing, uint64_t records_wanted, Buffer& bytes) {
  // Read little past what the block will take, since the rest must be copied to the next one; and
  // never much more than has arrived so far, since `missing` is only the file's claim.
  const uint64_t ahead =
      mean_size_ > kUsualRead / 8
          ? 0
          : std::min(std::min(records_wanted - 1, kUsualRead) * mean_size_, kUsualRead);
  const uint64_t size =
      std::min(missing, kUsualRead + bytes.size()) + std::max(ahead, kSmallestRead);
  const size_t start = bytes.size();
  const size_t got = stream_->Read({bytes.Extend(size), size});
  bytes.Resize(start + got);
  if (got == 0) stream_.reset();
}

}  // namespace headrace
