// Reading a compressed file at any position, by way of its seek points.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "io/decompress.h"

namespace headrace {

// A reader that starts between two seek points must first decompress what lies before it. When
// threads share out a file, those are the bytes that another one needs last, so they are left here.
// Safe on many threads. Like a Pool, it does without rather than wait for its lock.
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

  // Keeps that many of the latest stretches. Their sources must outlive it.
  explicit PassedBytes(size_t capacity) : capacity_(capacity) {}

  void Leave(Stretch stretch);
  std::optional<Stretch> Take(const Source& source, uint64_t position);

 private:
  size_t capacity_;
  std::mutex mutex_;
  std::deque<Stretch> stretches_;
};

// For one thread at a time. It goes on from where it stopped, if that is nearer than a seek point.
class SeekingReader {
 public:
  // Gives the last seek point that is not past the bytes to be read.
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
  const Source* source_ = nullptr;  // of the stream
  uint64_t position_ = 0;           // likewise
};

}  // namespace headrace
