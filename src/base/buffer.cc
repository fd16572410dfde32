#include "headrace/buffer.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <new>

namespace headrace {
namespace {

// Hints that a large buffer should use huge pages. Faulting it in by small pages takes longer than
// filling it.
void AskForHugePages(std::byte* data, size_t size) {
  constexpr size_t kHugePage = 2 << 20;
  if (size < 2 * kHugePage) return;
  const size_t lead = (0 - reinterpret_cast<uintptr_t>(data)) % kHugePage;
  madvise(data + lead, (size - lead) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

}  // namespace

void Buffer::Free::operator()(std::byte* data) const {
  ::operator delete(data, std::align_val_t{kAlignment});
}

void Buffer::Grow(size_t size) {
  if (size > PTRDIFF_MAX / 2) throw std::bad_alloc();
  const size_t capacity = std::max(size + kAlignment, capacity_ + capacity_ / 2);
  std::unique_ptr<std::byte, Free> grown(
      static_cast<std::byte*>(::operator new(capacity + kSlack, std::align_val_t{kAlignment})));
  AskForHugePages(grown.get(), capacity);
  if (size_ > 0) std::memcpy(grown.get(), data(), size_);
  data_ = std::move(grown);
  capacity_ = capacity;
}

}  // namespace headrace
