#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include "io/descriptor.h"
#include "io/mapping.h"

namespace headrace {

// A file that grows, and is read and written through mappings. Methods throw IoError.
class MappedFile {
 public:
  // kWrite and kCreate hold the file's lock, so a second writer fails with EBUSY.
  enum class Access : uint8_t { kRead, kWrite, kCreate };

  MappedFile(const std::filesystem::path& path, Access access);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] const std::string& name() const { return name_; }
  // Returns whether this process opened the file for writing. A forked child of the writer did not.
  [[nodiscard]] bool IsWriter() const;
  [[nodiscard]] uint64_t Size() const;

  // Fills `out` from `offset` on. Returns false if the file ends too soon.
  [[nodiscard]] bool Read(uint64_t offset, std::span<std::byte> out) const;
  // Maps a range, with MAP_SYNC on a DAX mount. The bytes must exist, and be reserved if they are
  // to be written.
  [[nodiscard]] Mapping Map(uint64_t offset, uint64_t size) const;

  // Allocates disk blocks for a range, so that a store to it cannot fail for lack of room.
  void Reserve(uint64_t offset, uint64_t size) const;
  void Truncate(uint64_t size) const;
  // Waits until every store so far is on the disk. Once it has failed, it always does.
  void Sync();

 private:
  [[noreturn]] void Fail(int errnum) const;

  std::string name_;
  Descriptor descriptor_;
  std::filesystem::path unsynced_folder_;  // a new file's folder, until it is synced
  pid_t writer_ = 0;
  int sync_failure_ = 0;
};

}  // namespace headrace
