#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "base/bytes.h"
#include "headrace/sink.h"

namespace headrace {

class RemoteObject;

// Bytes of a known size that can be read at any offset, from many threads at once.
class Source {
 public:
  virtual ~Source() = default;

  // Returns the name to use in messages.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] uint64_t size() const { return size_; }

  // Returns the address of the bytes if they are all in memory or mapped, and otherwise null.
  [[nodiscard]] const std::byte* memory() const { return memory_; }

  // Fills `out`. Throws DataError if the source ends first, IoError if the system refuses.
  void Read(uint64_t offset, std::span<std::byte> out) const;

  // Returns a range of bytes: in place if the source has memory(), or else read into `scratch`.
  // Throws as Read() does.
  ByteSpan View(uint64_t offset, uint64_t size, Buffer& scratch) const {
    CheckRange(offset, size);
    if (memory_ != nullptr) return {memory_ + offset, size};
    scratch.Resize(size);
    Fetch(offset, scratch.As<std::byte>());
    return scratch.bytes();
  }

  // Returns the object that the bytes are fetched from, or null if they are not in an object store.
  [[nodiscard]] virtual const RemoteObject* object() const { return nullptr; }

  // Asks the system to start reading a range, which must lie within the source. Does not wait.
  virtual void Announce(Range /*bytes*/) const {}

  // For a mapping, returns a source of the same bytes that uses positioned reads, if there is one.
  // Otherwise returns this source.
  [[nodiscard]] virtual const Source& Unmapped() const { return *this; }

 protected:
  Source(std::string name, uint64_t size, const std::byte* memory = nullptr)
      : name_(std::move(name)), size_(size), memory_(memory) {}

  // Copies a range, already checked to lie within the source. A source with no memory() must
  // override this.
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
