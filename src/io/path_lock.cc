#include "io/path_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>
#include <set>
#include <thread>

#include "base/threads.h"
#include "headrace/error.h"
#include "io/paths.h"

namespace headrace {
namespace {

thread_local std::set<std::filesystem::path> markers_held;

bool IsAt(const Descriptor& file, const std::filesystem::path& path) {
  struct stat held{};
  struct stat named{};
  return fstat(file.get(), &held) == 0 && stat(path.c_str(), &named) == 0 &&
         held.st_ino == named.st_ino;
}

}  // namespace

PathLock::PathLock(const std::filesystem::path& path, IfTaken if_taken) : marker_(RealPath(path)) {
  if (IsUrl(path)) return;
  marker_.replace_filename("." + marker_.filename().native() + ".lock");
  if (markers_held.contains(marker_)) return;
  // Each holder removes the marker file as it leaves, so a lock counts only if the locked file is
  // still the one at that path.
  do {
    descriptor_ =
        Descriptor(open(marker_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666));
    if (!descriptor_) {
      const int errnum = errno;
      throw IoError({path}, errnum);
    }
    while (flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      gave_up_ = if_taken == IfTaken::kGiveUp;
      if (gave_up_) return;
      CheckInterrupt();
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  } while (!IsAt(descriptor_, marker_));
  markers_held.insert(marker_);
}

PathLock::~PathLock() {
  if (!descriptor_ || gave_up_) return;
  markers_held.erase(marker_);
  unlink(marker_.c_str());
  flock(descriptor_.get(), LOCK_UN);  // closing would not do if a forked child has the descriptor
}

}  // namespace headrace
