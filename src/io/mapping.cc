#include "io/mapping.h"

#include <sys/mman.h>

#include <new>

namespace headrace {

Mapping OwnMapping(void* address, size_t size) {
  return {static_cast<std::byte*>(address), [size](std::byte* data) { munmap(data, size); }};
}

Mapping MapRam(uint64_t size) {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED) throw std::bad_alloc();
  madvise(address, size, MADV_HUGEPAGE);  // only a hint
  return OwnMapping(address, size);
}

}  // namespace headrace
