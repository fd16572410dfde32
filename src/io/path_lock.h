#pragma once

#include <filesystem>

#include "io/descriptor.h"

namespace headrace {

// Lets one thread of one process at a time make the file at a path; the others wait. It ends with
// its process, however that ends. On a file system with no locks, and for a URL, nobody waits.
class PathLock {
 public:
  // Throws IoError if the path's folder cannot be written.
  explicit PathLock(const std::filesystem::path& path);
  PathLock(const PathLock&) = delete;
  PathLock& operator=(const PathLock&) = delete;
  ~PathLock();

 private:
  std::filesystem::path marker_;  // a hidden file beside that one
  Descriptor descriptor_;
};

}  // namespace headrace
