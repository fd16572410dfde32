#include "io/file_sink.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>

#include "base/text.h"
#include "headrace/error.h"
#include "io/paths.h"
#include "io/replacement.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr size_t kBufferSize = 256 << 10;
constexpr int kWriteFlags = O_WRONLY | O_CLOEXEC;
constexpr mode_t kMode = 0666;

std::string ProcPath(const Descriptor& file) { return fmt::format("/proc/self/fd/{}", file.get()); }

// Opens an unnamed file, which vanishes even if the process is killed. Returns no descriptor where
// that is unsupported.
Descriptor OpenUnnamed(const fs::path& folder) {
  Descriptor file(open(folder.c_str(), kWriteFlags | O_TMPFILE, kMode));
  const bool can_be_named = file && access(ProcPath(file).c_str(), F_OK) == 0;
  return can_be_named ? std::move(file) : Descriptor();
}

// Pipes and devices cannot be synced, which is no failure.
bool Sync(const Descriptor& file) { return fsync(file.get()) == 0 || errno == EINVAL; }

}  // namespace

bool WriteAll(int descriptor, ByteSpan bytes) {
  while (!bytes.empty()) {
    const ssize_t wrote = write(descriptor, bytes.data(), bytes.size());
    if (wrote < 0 && errno != EINTR) return false;
    if (wrote > 0) bytes = bytes.subspan(static_cast<size_t>(wrote));
  }
  return true;
}

FileSink::FileSink(const fs::path& path, FileSinkOptions options)
    : name_(path.string()), options_(options) {
  if (IsUrl(path)) {
    if (!options.atomic)
      throw UsageError(Printable(name_) + " is a URL, which cannot be written in place");
    path_ = path;
    upload_ = StoreFor(path).Create(path);
    return;
  }
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  // These names stand for a file that is already open, perhaps for appending.
  const bool is_open = name_ == "/dev/stdout" || name_ == "/dev/stderr" ||
                       name_.starts_with("/dev/fd/") || name_.starts_with("/proc/self/fd/");
  // Renaming would replace a device or a pipe rather than write to it.
  if (is_open || (fs::exists(status) && !fs::is_regular_file(status))) options_.atomic = false;
  if (!options_.atomic) {
    descriptor_ = Descriptor(
        open(path.c_str(), kWriteFlags | (is_open ? O_APPEND : O_CREAT | O_TRUNC), kMode));
    Check(static_cast<bool>(descriptor_));
    return;
  }
  path_ = RealPath(path);  // so that a link is written through, not replaced
  descriptor_ = OpenUnnamed(path_.parent_path());
  if (!descriptor_) {
    RequireRenames(path_);
    temporary_ = HiddenBeside(path_, "new");
    descriptor_ = Descriptor(open(temporary_.c_str(), kWriteFlags | O_CREAT | O_EXCL, kMode));
    Check(static_cast<bool>(descriptor_));
  }
  // A private file stays private. Some file systems have no modes, so this may fail.
  if (fs::exists(status))
    fchmod(descriptor_.get(), static_cast<mode_t>(status.permissions() & fs::perms::all));
}

FileSink::~FileSink() {
  if (getpid() != process_) return;  // a forked child leaves the file to its parent
  if (!temporary_.empty()) unlink(temporary_.c_str());
  if (!options_.atomic && descriptor_ && failure_ == 0)
    WriteAll(descriptor_.get(), pending_.bytes());
}

void FileSink::Check(bool succeeded) {
  if (!succeeded && failure_ == 0) failure_ = errno;
  if (failure_ != 0) throw IoError({name_}, failure_);
}

template <class Step>
void FileSink::Send(Step step) {
  Check(true);
  failure_ = EIO;  // stays set if the step throws
  step();
  failure_ = 0;
}

void FileSink::WriteThrough(ByteSpan bytes) {
  if (upload_ && !bytes.empty()) return Send([&] { upload_->Write(bytes); });
  Check(failure_ == 0 && WriteAll(descriptor_.get(), bytes));
}

void FileSink::Write(ByteSpan bytes) {
  if (pending_.size() + bytes.size() > kBufferSize) Flush();
  if (bytes.size() >= kBufferSize) {
    WriteThrough(bytes);
  } else {
    pending_.Append(bytes);
  }
}

void FileSink::Flush() {
  WriteThrough(pending_.bytes());
  pending_.Clear();
}

void FileSink::Finish() {
  Flush();
  if (std::exchange(is_finished_, true)) return;
  pending_ = {};
  if (upload_) return Send([&] { upload_->Finish(); });
  if (options_.sync) Check(Sync(descriptor_));
}

void FileSink::Close() {
  Finish();
  if (!descriptor_) return;
  if (options_.atomic && temporary_.empty()) {
    // A link cannot replace a file, so the way to the final name leads through a temporary one.
    temporary_ = HiddenBeside(path_, "new");
    Check(linkat(AT_FDCWD, ProcPath(descriptor_).c_str(), AT_FDCWD, temporary_.c_str(),
                 AT_SYMLINK_FOLLOW) == 0);
  }
  Check(close(descriptor_.Release()) == 0);
}

void FileSink::Rename() {
  if (upload_) return Send([&] { upload_->Publish(); });
  Check(std::rename(temporary_.c_str(), path_.c_str()) == 0);
  temporary_.clear();
}

void FileSink::Place(Replacement& change) {
  Close();
  if (is_draft()) change.Put(path_, [&] { Rename(); });
}

void FileSink::Commit() {
  Close();
  if (!is_draft()) return;
  if (!options_.sync) return Rename();
  Replacement change;
  change.SyncBeforeLast();
  Place(change);
  change.Sync();
  change.Keep();
}

void StandardOutput::Write(ByteSpan bytes) {
  if (WriteAll(STDOUT_FILENO, bytes)) return;
  const int errnum = errno;
  throw IoError({"standard output"}, errnum);
}

}  // namespace headrace
