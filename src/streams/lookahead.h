#pragma once

#include <memory>
#include <optional>
#include <string>

#include "streams/stream.h"

namespace headrace {

// A stream in which one can look ahead before moving on. Offsets count from its current position. A
// damaged stream merely ends early, and fault() says why.
class Lookahead {
 public:
  // Methods throw DataError rather than look further than `compressed_size` bytes may expand.
  Lookahead(std::unique_ptr<Stream> stream, std::optional<uint64_t> compressed_size)
      : stream_(std::move(stream)), compressed_size_(compressed_size) {}

  // Returns all the buffered bytes from offset `at` on: at least `size`, unless the stream ends
  // first. The next call may move them.
  ByteSpan From(uint64_t at, uint64_t size) {
    if (at + size > ahead()) [[unlikely]]
      ReadUpTo(at + size);
    return bytes_.bytes().subspan(start_ + std::min(at, ahead()));
  }
  bool Has(uint64_t size) { return From(0, size).size() >= size; }

  // Moves forward by `size` bytes, or to the end of the stream if that comes first.
  void Advance(uint64_t size) {
    size = std::min<uint64_t>(size, From(0, size).size());
    start_ += size;
    position_ += size;
  }

  [[nodiscard]] uint64_t position() const { return position_; }
  [[nodiscard]] const std::string& fault() const { return fault_; }

 private:
  [[nodiscard]] uint64_t ahead() const { return bytes_.size() - start_; }
  void ReadUpTo(uint64_t size);

  std::unique_ptr<Stream> stream_;  // null once it has ended
  std::optional<uint64_t> compressed_size_;
  Buffer bytes_;
  size_t start_ = 0;
  uint64_t position_ = 0;
  std::string fault_;
};

}  // namespace headrace
