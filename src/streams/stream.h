#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "io/source.h"

namespace headrace {

// Bytes that can only be read in order, by one thread at a time.
class Stream {
 public:
  virtual ~Stream() = default;

  // Fills some of `out`, which is not empty, and returns how much: 0 only at the end.
  virtual size_t Read(std::span<std::byte> out) = 0;

  // ReadExactly() and Skip() throw DataError if the stream ends first.
  void ReadExactly(std::span<std::byte> out);
  void Skip(uint64_t size);
};

class SourceStream final : public Stream {
 public:
  SourceStream(std::shared_ptr<const Source> source, Range range)
      : source_(std::move(source)), rest_(range) {}

  size_t Read(std::span<std::byte> out) override {
    const size_t size = std::min<uint64_t>(out.size(), rest_.size());
    source_->Read(rest_.begin, out.first(size));
    rest_.begin += size;
    return size;
  }

 private:
  std::shared_ptr<const Source> source_;
  Range rest_;
};

}  // namespace headrace
