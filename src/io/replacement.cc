#include "io/replacement.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#include "base/text.h"
#include "headrace/error.h"
#include "io/descriptor.h"
#include "io/object_store.h"
#include "io/paths.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void Fail(const fs::path& path) {
  const int errnum = errno;
  throw IoError({path}, errnum);
}

}  // namespace

fs::path HiddenBeside(const fs::path& path, std::string_view ending) {
  std::random_device random;
  std::string name = path.filename();
  if (name.size() > 200) name = "headrace";  // a name has at most 255 bytes
  return path.parent_path() / fmt::format(".{}.{:08x}{:08x}.{}", name, random(), random(), ending);
}

void RequireRenames(const fs::path& path) {
  const fs::path probe = HiddenBeside(path, "new");
  const fs::path moved = HiddenBeside(path, "new");
  int errnum = 0;
  {
    const Descriptor file(open(probe.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
    if (!file && errno == ENOENT)
      throw IoError({path}, ENOENT, "There is no such folder to write the file in");
    if (!file) Fail(path);
    // Mountpoint finishes an empty file only some time after it is closed, unless it is synced.
    if (fsync(file.get()) != 0 && errno != EINVAL) errnum = errno;
  }
  if (errnum == 0 && std::rename(probe.c_str(), moved.c_str()) != 0) errnum = errno;
  TryRemove(errnum == 0 ? moved : probe);
  if (errnum == 0) return;
  if (errnum != ENOSYS && errnum != EOPNOTSUPP && errnum != EPERM) throw IoError({path}, errnum);
  throw IoError({path}, errnum,
                "files cannot be renamed here, as under Mountpoint for S3, so no output could "
                "appear whole; write to the bucket's URL (s3://...), or to another folder");
}

Replacement::~Replacement() {
  while (!steps_.empty() && Undo(steps_.back())) steps_.pop_back();
}

bool Replacement::Undo(const Step& step) {
  if (!step.backup.empty()) {
    if (std::rename(step.backup.c_str(), step.path.c_str()) != 0) return false;
    unlink(step.backup.c_str());  // renaming does nothing if both are links to one file
    return true;
  }
  if (step.had_file) return false;
  if (!IsUrl(step.path)) return unlink(step.path.c_str()) == 0;
  try {
    StoreFor(step.path).Remove(step.path);
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

bool Replacement::HasFile(const fs::path& path) const {
  if (removed_.contains(path)) return false;
  if (IsUrl(path)) return PathExists(path);
  struct stat status{};
  if (lstat(path.c_str(), &status) == 0) return !S_ISDIR(status.st_mode);
  if (errno != ENOENT && errno != ENAMETOOLONG) Fail(path);
  return false;
}

void Replacement::Note(Step step) {
  if (!IsUrl(step.path)) unsynced_folders_.insert(step.path.parent_path());
  steps_.push_back(std::move(step));
}

void Replacement::Remove(const fs::path& path) {
  if (!HasFile(path)) return;
  Step step{path, true};
  if (IsUrl(path)) {
    StoreFor(path).Remove(path);
  } else {
    step.backup = HiddenBeside(path, "old");
    if (std::rename(path.c_str(), step.backup.c_str()) != 0) {
      if (errno == ENOENT) return;  // another writer was quicker
      Fail(path);
    }
  }
  removed_.insert(path);
  Note(std::move(step));
}

void Replacement::Put(const fs::path& path, const std::function<void()>& place) {
  Step step{path, HasFile(path)};
  if (step.had_file && !IsUrl(path)) {
    // A hard link backs up the old file, so that its name is never missing.
    step.backup = HiddenBeside(path, "old");
    if (link(path.c_str(), step.backup.c_str()) == 0) {
      Note(std::move(step));
      return place();
    }
    if (errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS && errno != ENOENT) Fail(path);
    if (is_at_last_) {
      place();
      unsynced_folders_.insert(path.parent_path());
      return Keep();
    }
    Remove(path);
    step = {path};
  }
  place();
  removed_.erase(path);
  Note(std::move(step));
}

void Replacement::Sync() {
  for (const fs::path& folder : unsynced_folders_) SyncFolder(folder);
  unsynced_folders_.clear();
}

void Replacement::SyncBeforeLast() {
  Sync();
  is_at_last_ = true;
}

void Replacement::Keep() {
  for (const Step& step : steps_) {
    if (!step.backup.empty()) unlink(step.backup.c_str());
  }
  steps_.clear();
}

}  // namespace headrace
