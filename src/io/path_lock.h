#pragma once

#include <filesystem>

#include "io/descriptor.h"

namespace headrace {

// Lets one thread of one process at a time make the file at a path; the others wait. The lock is
// released when its process ends, even by a crash. On a file system with no locks, and for a URL,
// nobody waits. Nor does a signal handler whose own thread has the lock.
class PathLock {
 public:
  enum class IfTaken : uint8_t { kWait, kGiveUp };

  // Throws IoError if the path's folder cannot be written.
  explicit PathLock(const std::filesystem::path& path, IfTaken if_taken = IfTaken::kWait);
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;
  ~PathLock();

  // Whether another had the lock, so that this object gave up.
  [[nodiscard]] bool gave_up() const { return gave_up_; }

 private:
  std::filesystem::path marker_;  // a hidden lock file beside the path
  Descriptor descriptor_;
  bool gave_up_ = false;
};

}  // namespace headrace
