#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "io/source.h"

namespace headrace {

// Owns a mapping of a file.
class MappedSource final : public Source {
 public:
  // Maps a file, or returns null with errno set. `file` is what Unmapped() will return.
  static std::shared_ptr<const Source> Of(std::string name, int descriptor, uint64_t size,
                                          std::shared_ptr<const Source> file = nullptr) {
    void* address = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (address == MAP_FAILED) return nullptr;
    return std::make_shared<MappedSource>(std::move(name), size, static_cast<std::byte*>(address),
                                          std::move(file));
  }

  MappedSource(std::string name, uint64_t size, std::byte* address,
               std::shared_ptr<const Source> file)
      : Source(std::move(name), size, address), address_(address), file_(std::move(file)) {}
  MappedSource(const MappedSource&) = delete;
  MappedSource& operator=(const MappedSource&) = delete;
  ~MappedSource() override { munmap(address_, size()); }

  void Announce(Range bytes) const override {
    if (file_) return file_->Announce(bytes);  // cheaper than madvise()
    bytes.begin -= bytes.begin % static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
    madvise(address_ + bytes.begin, bytes.size(), MADV_WILLNEED);
  }

  [[nodiscard]] const Source& Unmapped() const override { return file_ ? *file_ : *this; }

 private:
  std::byte* address_;
  std::shared_ptr<const Source> file_;
};

}  // namespace headrace
