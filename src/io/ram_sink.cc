#include "io/ram_sink.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

namespace headrace {

struct RamSink::Memory {
  static constexpr size_t kHugePage = 2 << 20;

  Memory() = default;
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() {
    if (data != nullptr) munmap(data, capacity);
  }

  void Resize(size_t size) {
    void* address = data == nullptr ? mmap(nullptr, size, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                    : mremap(data, capacity, size, MREMAP_MAYMOVE);
    if (address == MAP_FAILED) throw std::bad_alloc();
    data = static_cast<std::byte*>(address);
    capacity = size;
  }

  std::byte* data = nullptr;
  size_t capacity = 0;
};

RamSink::RamSink() : memory_(std::make_unique<Memory>()) {}
RamSink::~RamSink() = default;

void RamSink::Write(ByteSpan bytes) {
  if (const size_t end = size_ + bytes.size(); end > memory_->capacity) {
    memory_->Resize(CeilDiv(end + end / 4, Memory::kHugePage) * Memory::kHugePage);
    madvise(memory_->data, memory_->capacity, MADV_HUGEPAGE);  // only a hint
  }
  std::ranges::copy(bytes, memory_->data + size_);
  size_ += bytes.size();
}

std::shared_ptr<const Source> RamSink::Finish(std::string name) {
  class Written final : public Source {
   public:
    Written(std::string name, size_t size, std::unique_ptr<Memory> memory)
        : Source(std::move(name), size, memory->data), owned_(std::move(memory)) {}

   private:
    std::unique_ptr<Memory> owned_;
  };
  memory_->Resize(std::max<size_t>(size_, 1));
  return std::make_shared<Written>(std::move(name), size_, std::move(memory_));
}

}  // namespace headrace
