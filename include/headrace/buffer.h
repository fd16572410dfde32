#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <span>
#include <utility>

namespace headrace {

using ByteSpan = std::span<const std::byte>;

// Growable bytes that start on a 64-byte boundary. New bytes are not initialized, and growth
// invalidates pointers into the buffer.
class Buffer {
 public:
  static constexpr size_t kAlignment = 64;
  // Once a buffer has been sized, this many bytes past its end may be read or overwritten.
  static constexpr size_t kSlack = 64;

  Buffer() = default;
  Buffer(Buffer&& other) noexcept { *this = std::move(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    data_ = std::move(other.data_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, 0);
    return *this;
  }

  [[nodiscard]] std::byte* data() { return data_.get(); }
  [[nodiscard]] const std::byte* data() const { return data_.get(); }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] ByteSpan bytes() const { return {data(), size_}; }

  template <class T>
  [[nodiscard]] std::span<T> As() {
    return {reinterpret_cast<T*>(data()), size_ / sizeof(T)};
  }
  template <class T>
  [[nodiscard]] std::span<const T> As() const {
    return {reinterpret_cast<const T*>(data()), size_ / sizeof(T)};
  }

  // Sets the size to 0 and keeps the memory.
  void Clear() { size_ = 0; }

  // Makes room for `size` bytes in all, and keeps the present size.
  void Reserve(size_t size) {
    if (size >= capacity_) [[unlikely]]
      Grow(size);
  }

  void Resize(size_t size) {
    Reserve(size);
    size_ = size;
  }

  // Adds room for `count` values and returns a pointer to the first.
  template <class T = std::byte>
  T* Extend(size_t count) {
    const size_t start = size_;
    Resize(start + count * sizeof(T));
    return reinterpret_cast<T*>(data() + start);
  }

  void Append(ByteSpan bytes) {
    if (!bytes.empty()) std::memcpy(Extend(bytes.size()), bytes.data(), bytes.size());
  }

  template <class T>
  void AppendValue(T value) {
    std::memcpy(Extend(sizeof(T)), &value, sizeof(T));
  }

 private:
  struct Free {
    void operator()(std::byte* data) const;
  };

  void Grow(size_t size);

  std::unique_ptr<std::byte, Free> data_;
  size_t size_ = 0;
  size_t capacity_ = 0;
};

}  // namespace headrace
