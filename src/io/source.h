#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "headrace/sink.h"

namespace headrace {

// Bytes of a known size that can be read at any offset, from many threads at once.
class Source {
 public:
  virtual ~Source() = default;

  // For messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  // All the bytes, if they can be addressed in place; otherwise null.
  [[nodiscard]] const std::byte* memory() const { return memory_; }

  // Fills `out`. Throws DataError if the source ends first, IoError if the system refuses.
  void Read(uint64_t offset, std::span<std::byte> out) const;

  // The same bytes in place if possible, or else in `scratch`.
  ByteSpan View(uint64_t offset, uint64_t size, Buffer& scratch) const {
    CheckRange(offset, size);
    if (memory_ != nullptr) return {memory_ + offset, size};
    scratch.Resize(size);
    Fetch(offset, scratch.As<std::byte>());
    return scratch.bytes();
  }

  // Has the system start reading those bytes, which are in range, and does not wait for them.
  virtual void Announce(Range /*bytes*/) const {}

  // For a mapping, the same bytes by positioned reads, if they can be had so. Otherwise this.
  [[nodiscard]] virtual const Source& Unmapped() const { return *this; }

 protected:
  Source(std::string name, uint64_t size, const std::byte* memory = nullptr)
      : name_(std::move(name)), size_(size), memory_(memory) {}

  // The range lies within the source. One that has no memory() overrides this.
  virtual void Fetch(uint64_t offset, std::span<std::byte> out) const;

 private:
  void CheckRange(uint64_t offset, uint64_t size) const {
    if (offset > size_ || size > size_ - offset) [[unlikely]]
      ThrowPastEnd(offset, size);
  }
  [[noreturn]] void ThrowPastEnd(uint64_t offset, uint64_t size) const;

  std::string name_;
  uint64_t size_;
  const std::byte* memory_;
};

// Of the size and of 32 stretches of 4 kB, spread evenly; so of every byte of a small source. Saved
// states hold it, so it must never change.
uint64_t HashSample(const Source& source);

class MemorySource final : public Source {
 public:
  MemorySource(std::string name, Buffer bytes)
      : Source(std::move(name), bytes.size(), bytes.data()), bytes_(std::move(bytes)) {}

 private:
  Buffer bytes_;
};

class MemorySink final : public Sink {
 public:
  void Write(ByteSpan bytes) override { buffer.Append(bytes); }

  Buffer buffer;
};

}  // namespace headrace
