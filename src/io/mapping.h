#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace headrace {

// Mapped memory, which lasts as long as any copy of its pointer.
using Mapping = std::shared_ptr<std::byte>;

// Takes over what mmap() returned.
Mapping OwnMapping(void* address, size_t size);

// Maps `size` zeroed bytes of RAM, on huge pages where offered. Throws std::bad_alloc.
Mapping MapRam(uint64_t size);

}  // namespace headrace
