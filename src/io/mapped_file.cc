#include "io/mapped_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <cerrno>

#include "base/threads.h"
#include "headrace/error.h"
#include "io/paths.h"

namespace headrace {

MappedFile::MappedFile(const std::filesystem::path& path, Access access) : name_(path.string()) {
  int flags = access == Access::kRead ? O_RDONLY : O_RDWR;
  if (access == Access::kCreate) {
    flags |= O_CREAT | O_EXCL;
    unsynced_folder_ = AbsolutePath(path).parent_path();
  }
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  descriptor_ = Descriptor(open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666));
  if (!descriptor_) Fail(errno);
  if (access == Access::kRead) return;
  if (flock(descriptor_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) Fail(EBUSY);
  writer_ = getpid();
}

MappedFile::~MappedFile() {
  // Closing the descriptor would not unlock the file: mappings and forked children hold the lock
  // too.
  if (IsWriter()) flock(descriptor_.get(), LOCK_UN);
}

void MappedFile::Fail(int errnum) const { throw IoError({name_}, errnum); }

bool MappedFile::IsWriter() const { return writer_ == getpid(); }

uint64_t MappedFile::Size() const {
  struct stat status{};
  if (fstat(descriptor_.get(), &status) != 0) Fail(errno);
  return static_cast<uint64_t>(status.st_size);
}

bool MappedFile::Read(uint64_t offset, std::span<std::byte> out) const {
  if (offset > Size()) return false;
  while (!out.empty()) {
    const ssize_t got =
        pread(descriptor_.get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (got == 0) return false;
    if (got < 0 && errno == EINTR) continue;
    if (got < 0) Fail(errno);
    offset += static_cast<uint64_t>(got);
    out = out.subspan(static_cast<size_t>(got));
  }
  return true;
}

Mapping MappedFile::Map(uint64_t offset, uint64_t size) const {
  const uint64_t lead = offset % static_cast<uint64_t>(sysconf(_SC_PAGESIZE));
  const auto map = [&](int flags) {
    return mmap(nullptr, lead + size, writer_ != 0 ? PROT_READ | PROT_WRITE : PROT_READ, flags,
                descriptor_.get(), static_cast<off_t>(offset - lead));
  };
  // Plain MAP_SHARED | MAP_SYNC would succeed where it promises nothing.
  void* address = map(MAP_SHARED_VALIDATE | MAP_SYNC);
  if (address == MAP_FAILED) address = map(MAP_SHARED);
  if (address == MAP_FAILED) Fail(errno);
  return {OwnMapping(address, lead + size), static_cast<std::byte*>(address) + lead};
}

void MappedFile::Reserve(uint64_t offset, uint64_t size) const {
  const uint64_t before = Size();
  int errnum = 0;
  do {
    CheckInterrupt();
    errnum =
        posix_fallocate(descriptor_.get(), static_cast<off_t>(offset), static_cast<off_t>(size));
  } while (errnum == EINTR);
  if (errnum == 0) return;
  Truncate(before);  // gives back the part that fitted
  Fail(errnum);
}

void MappedFile::Truncate(uint64_t size) const {
  if (ftruncate(descriptor_.get(), static_cast<off_t>(size)) != 0) Fail(errno);
}

void MappedFile::Sync() {
  // Linux reports lost pages once and then counts them as clean, so a retry would falsely succeed.
  if (sync_failure_ == 0 && fdatasync(descriptor_.get()) != 0) sync_failure_ = errno;
  if (sync_failure_ != 0) Fail(sync_failure_);
  if (!unsynced_folder_.empty()) SyncFolder(unsynced_folder_);
  unsynced_folder_.clear();
}

}  // namespace headrace
