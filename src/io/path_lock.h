#pragma once

#include <filesystem>

#include "io/descriptor.h"

namespace headrace {

// Lets one thread of one process at a time make the file at a path; the others wait. The lock is
// released when its process ends, even by a crash. On a file system with no locks, and for a URL,
// nobody waits.
class PathLock {
 public:
  // Throws IoError if the path's folder cannot be written.
  explicit PathLock(const std::filesystem::path& path);
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;
  ~PathLock();

 private:
  std::filesystem::path marker_;  // a hidden lock file beside the path
  Descriptor descriptor_;
};

}  // namespace headrace
