#include "tests/cpp/faulty_system.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <optional>

namespace headrace {
namespace {

using Kind = Faults::Kind;

std::optional<Faults> active;
std::vector<std::string> made;

// Whether this call is to fail.
bool Fails(const char* name) {
  if (!active) return false;
  const size_t number = made.size();
  made.emplace_back(name);
  if (active->kind == Kind::kDie && number == active->call) _exit(Faults::kDied);
  const bool fails = (active->kind == Kind::kFail && number == active->call) ||
                     (active->kind == Kind::kKeepFailing && number >= active->call);
  if (fails) errno = EIO;
  return fails;
}

bool IsRefused() {
  if (!active || !active->is_plain) return false;
  errno = EOPNOTSUPP;
  return true;
}

}  // namespace

FaultySystem::FaultySystem(Faults faults) {
  made.clear();
  active = faults;
}

FaultySystem::~FaultySystem() { active.reset(); }

const std::vector<std::string>& FaultySystem::calls() { return made; }

// tests/cpp/CMakeLists.txt lists these names.
#define WRAP(name)                           \
  extern "C" decltype(::name) __real_##name; \
  extern "C" auto __wrap_##name

WRAP(open)(const char* path, int flags, ...)->int {
  const bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
  va_list rest;
  va_start(rest, flags);
  const mode_t mode = is_unnamed || (flags & O_CREAT) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  return (is_unnamed && IsRefused()) || Fails("open") ? -1 : __real_open(path, flags, mode);
}

WRAP(write)(int file, const void* bytes, size_t size)->ssize_t {
  if (active && active->kind == Kind::kDribble) {
    made.emplace_back("write");
    errno = EINTR;
    return made.size() % 2 == 0 ? -1 : __real_write(file, bytes, std::min<size_t>(size, 7));
  }
  if (!active || size < 2) return Fails("write") ? -1 : __real_write(file, bytes, size);
  // As on a disk that fills up, the call before the faulty one is short.
  const bool is_short = active->cuts_write && made.size() + 1 == active->call;
  return Fails("write") ? -1 : __real_write(file, bytes, is_short ? size / 2 : size);
}

WRAP(fsync)(int file)->int {
  if (!active) return __real_fsync(file);
  struct stat status{};
  fstat(file, &status);
  return Fails(S_ISDIR(status.st_mode) ? "fsync-folder" : "fsync") ? -1 : 0;
}

WRAP(fdatasync)(int file)->int {
  if (!active) return __real_fdatasync(file);
  return Fails("fdatasync") ? -1 : 0;
}

// The descriptor is gone even if closing fails.
WRAP(close)(int file)->int {
  const int result = __real_close(file);
  return Fails("close") ? -1 : result;
}

WRAP(pread)(int file, void* bytes, size_t size, off_t offset)->ssize_t {
  return Fails("pread") ? -1 : __real_pread(file, bytes, size, offset);
}

WRAP(process_vm_writev)(pid_t process, const iovec* from, size_t pieces, const iovec* to,
                        size_t places, uint64_t flags)
    ->ssize_t {
  return Fails("gather") ? -1 : __real_process_vm_writev(process, from, pieces, to, places, flags);
}

WRAP(lstat)(const char* path, struct stat* status)->int {
  return Fails("lstat") ? -1 : __real_lstat(path, status);
}

WRAP(rename)(const char* from, const char* to)->int {
  return Fails("rename") ? -1 : __real_rename(from, to);
}

WRAP(link)(const char* from, const char* to)->int {
  return IsRefused() || Fails("link") ? -1 : __real_link(from, to);
}

WRAP(linkat)(int from_folder, const char* from, int to_folder, const char* to, int flags)->int {
  return Fails("link") ? -1 : __real_linkat(from_folder, from, to_folder, to, flags);
}

WRAP(unlink)(const char* path)->int { return Fails("unlink") ? -1 : __real_unlink(path); }

WRAP(ftruncate)(int file, off_t size)->int {
  return Fails("ftruncate") ? -1 : __real_ftruncate(file, size);
}

WRAP(posix_fallocate)(int file, off_t offset, off_t size)->int {
  return Fails("posix_fallocate") ? ENOSPC : __real_posix_fallocate(file, offset, size);
}

}  // namespace headrace
