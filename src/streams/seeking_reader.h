// Reading a compressed file at any position, by way of its seek points.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "streams/decompress.h"

namespace headrace {

// Decompressed bytes that one reader passed over, kept for another. A reader that starts between
// two seek points must first decompress what lies before its start. When threads share out a file,
// those are the bytes that another thread needs last. Safe on many threads: if the lock is busy,
// Leave() drops the bytes and Take() finds none.
class PassedBytes {
 public:
  struct Stretch {
    [[nodiscard]] bool Holds(const Source& of, uint64_t position) const {
      return source == &of && position - start < bytes.size();
    }

    const Source* source = nullptr;
    uint64_t start = 0;
    Buffer bytes{};
  };

  // Keeps the latest `capacity` stretches. Their sources must outlive this object.
  explicit PassedBytes(size_t capacity) : capacity_(capacity) {}

  void Leave(Stretch stretch);
  std::optional<Stretch> Take(const Source& source, uint64_t position);

 private:
  size_t capacity_;
  std::mutex mutex_;
  std::deque<Stretch> stretches_;
};

// Reads decompressed bytes at any position, for one thread at a time. It continues from where it
// stopped, if that is nearer than a seek point.
class SeekingReader {
 public:
  // Returns the last seek point that is not past the bytes to be read.
  using FindPoint = std::function<SeekPoint()>;

  explicit SeekingReader(PassedBytes& passed) : passed_(passed) {}

  // Fills `out`, which is not empty, from that position of the decompressed bytes. Throws as
  // DecompressFrom()'s streams do.
  void Read(const std::shared_ptr<const Source>& source, Compression compression, uint64_t position,
            std::span<std::byte> out, const FindPoint& find_point);

 private:
  // Fills the end of `out` if another reader has passed it, and returns what is left to fill.
  std::span<std::byte> CopyPassed(const Source& source, uint64_t position,
                                  std::span<std::byte> out);

  PassedBytes& passed_;
  PassedBytes::Stretch taken_;
  std::unique_ptr<Stream> stream_;
  const Source* source_ = nullptr;  // the source that `stream_` reads
  uint64_t position_ = 0;           // the position of `stream_` in the decompressed bytes
};

}  // namespace headrace
