#include "io/file_source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "base/fingerprint.h"
#include "base/text.h"
#include "base/threads.h"
#include "headrace/error.h"
#include "io/cache_folder.h"
#include "io/file_sink.h"
#include "io/hash_sample.h"
#include "io/limits.h"
#include "io/mapped_source.h"
#include "io/paths.h"
#include "io/remote_object.h"

namespace headrace {
namespace {

// A file below this size is copied, which spares a mapping, while the copies fit their budget.
constexpr uint64_t kSmallestMapping = 32 << 10;
constexpr uint64_t kMostCopied = 256 << 20;

std::atomic<uint64_t> descriptors_held = 0;
std::atomic<uint64_t> mappings_held = 0;
std::atomic<uint64_t> copied_bytes_held = 0;

// The budget for AddressForKernel()'s optional mappings. The machine's memory is divided into this
// many shares, and each mapping takes at least one. That bounds the number of mappings and their
// page tables, which are never evicted.
constexpr uint64_t kMappingShares = 8192;
std::atomic<uint64_t> mapping_shares_held = 0;

uint64_t MappingShares(uint64_t size) {
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return CeilDiv(size, memory / kMappingShares);
}

// Returns `source`, which adds `amount` to `held` for as long as it lives.
std::shared_ptr<const Source> Charged(const std::shared_ptr<const Source>& source,
                                      std::atomic<uint64_t>& held, uint64_t amount) {
  if (!source) return nullptr;
  held += amount;
  return {source.get(), [source, &held, amount](const Source*) { held -= amount; }};
}

int64_t Nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

// Throws IoError if `file` failed to open, and UsageError unless it is a regular file.
FileStatus StatusOf(const Descriptor& file, const std::string& name) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) {
    const int errnum = errno;
    throw IoError({name}, errnum);
  }
  if (S_ISDIR(status.st_mode)) throw IoError({name}, EISDIR);
  if (!S_ISREG(status.st_mode)) {
    throw UsageError(Printable(name) + " is a pipe or a device; save its data to a file first");
  }
  return {static_cast<uint64_t>(status.st_size), status.st_ino, Nanoseconds(status.st_mtim),
          Nanoseconds(status.st_ctim)};
}

// Returns when the file was created, or 0 if the system does not say.
int64_t BirthOf(const Descriptor& file) {
  struct statx status{};
  const bool is_known = statx(file.get(), "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 &&
                        (status.stx_mask & STATX_BTIME) != 0;
  return is_known ? Nanoseconds({status.stx_btime.tv_sec, status.stx_btime.tv_nsec}) : 0;
}

std::pair<Descriptor, FileStatus> OpenRegular(const std::string& path, const std::string& name) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const FileStatus status = StatusOf(descriptor, name);
  return {std::move(descriptor), status};
}

// Copies this version of a remote file to the cache folder, unless it is already there. Returns the
// copy's path, or nullopt if it cannot be written.
std::optional<std::filesystem::path> CopyToCache(const FileSource& file) {
  const std::optional<std::filesystem::path> folder = CacheFolder();
  if (!folder) return std::nullopt;
  const std::string stem = fmt::format("{:016x}-", HashBytes(AsBytes(WithoutTags(file.name()))));
  std::filesystem::path path =
      *folder /
      fmt::format("{}{:016x}.copy", stem, static_cast<uint64_t>(file.version().modified_ns));
  if (PathExists(path) && SizeOrZero(path) == file.size()) return path;
  TrimCache();
  try {
    // Small copies of other versions are left to age, or many shards would each list the folder.
    if (file.size() >= kSmallestMapping) {
      for (const std::filesystem::path& other : ListFolder(*folder)) {
        if (other.filename().native().starts_with(stem) && other != path) TryRemove(other);
      }
    }
    FileSink copy(path);
    Buffer scratch;
    for (uint64_t at = 0; at < file.size(); at += scratch.size())
      copy.Write(file.View(at, std::min<uint64_t>(file.size() - at, 16 << 20), scratch));
    copy.Commit();
  } catch (const IoError& error) {
    if (error.location().file == file.name()) throw;
    return std::nullopt;
  }
  return path;
}

[[noreturn]] void ThrowReplaced(const std::string& name) {
  throw DataError({name}, "the file was replaced while it was open; open it again");
}

}  // namespace

std::shared_ptr<const FileSource> FileSource::Open(const std::filesystem::path& path,
                                                   bool may_map) {
  return OpenAll({&path, 1}, may_map)[0];
}

std::vector<std::shared_ptr<const FileSource>> FileSource::OpenAll(
    std::span<const std::filesystem::path> paths, bool may_map) {
  std::vector<std::string> urls;
  std::ranges::copy_if(paths, std::back_inserter(urls), IsUrl);
  const std::vector<ObjectInfo> objects =
      urls.empty() ? std::vector<ObjectInfo>() : StoreFor(urls[0]).Stat(urls);
  std::vector<std::shared_ptr<const FileSource>> files;
  files.reserve(paths.size());
  size_t next = 0;
  for (const std::filesystem::path& path : paths) {
    if (!files.empty()) CheckInterrupt();
    files.push_back(IsUrl(path) ? std::make_shared<FileSource>(objects.at(next++), may_map)
                                : std::make_shared<FileSource>(path.native(), path, may_map));
  }
  return files;
}

FileSource::FileSource(const std::string& name, const std::filesystem::path& path, bool may_map)
    : FileSource(name, path, OpenRegular(path.native(), name), may_map) {}

FileSource::FileSource(std::string name, const std::filesystem::path& path,
                       std::pair<Descriptor, FileStatus> opened, bool may_map)
    : Source(std::move(name), opened.second.size), status_(opened.second), may_map_(may_map) {
  if (!path.is_absolute() || path.native() != this->name()) path_ = AbsolutePath(path);
  const bool keeps_descriptor = descriptors_held < DescriptorLimit() / 4;
  // CheckSame() needs the ends as they are now.
  if (!keeps_descriptor || !may_map) ends_.Get([&] { return ReadEnds(opened.first); });
  if (!keeps_descriptor) {
    born_ns_ = BirthOf(opened.first);
    return;
  }
  descriptor_ = std::move(opened.first);
  ++descriptors_held;
}

FileSource::FileSource(const ObjectInfo& object, bool may_map)
    : Source(object.url, object.size),
      status_{object.size},
      may_map_(may_map),
      object_(std::make_unique<RemoteObject>(object)) {
  if (object.errnum != 0) throw IoError({name()}, object.errnum);
  if (object.is_folder) throw IoError({name()}, EISDIR);
  status_.modified_ns = static_cast<int64_t>(
      object.version.empty() ? HashSample(*this) : HashBytes(AsBytes(object.version)));
}

FileSource::~FileSource() {
  if (descriptor_) --descriptors_held;
}

FileVersion FileSource::version() const {
  return {status_.size, status_.modified_ns, status_.changed_ns, object_ ? 0 : ends().hash};
}

FileSource::Ends FileSource::ReadEnds(const Descriptor& file) const {
  constexpr uint64_t kEndSize = 4096;
  std::array<std::byte, 2 * kEndSize> room;
  const std::span bytes = std::span(room).first(std::min<uint64_t>(size(), room.size()));
  if (size() <= room.size()) {
    ReadFrom(file, 0, bytes);
  } else {
    ReadFrom(file, 0, bytes.first(kEndSize));
    ReadFrom(file, size() - kEndSize, bytes.last(kEndSize));
  }
  Ends read{HashBytes(bytes), {}};
  std::copy_n(bytes.begin(), std::min(size(), kMagicSize), read.magic.begin());
  return read;
}

const FileSource::Ends& FileSource::ends() const {
  return ends_.Get([&] { return ReadEnds(descriptor_); });
}

// Touching a file, linking it or appending to it changes its status, and Mountpoint may give an
// unchanged file a new inode. In those cases the content decides.
void FileSource::CheckSame(const Descriptor& file, const FileStatus& now) const {
  if (now == status_) return;
  const uint64_t seen = HashBytes(std::as_bytes(std::span(&now, 1)));
  if (seen == accepted_) return;
  // Once a file is closed and removed, a new one can get its inode's number.
  const bool is_as_old = descriptor_ || (born_ns_ != 0 ? BirthOf(file) == born_ns_
                                                       : now.modified_ns == status_.modified_ns);
  const bool has_inode = now.inode == status_.inode && is_as_old;
  const bool has_all_else =
      FileStatus{now.size, status_.inode, now.modified_ns, now.changed_ns} == status_;
  if (!has_inode && !has_all_else) ThrowReplaced(name());
  if (ReadEnds(file).hash != ends().hash) {
    if (!has_inode) ThrowReplaced(name());
    throw DataError({name()}, "the file was rewritten while it was open; open it again");
  }
  accepted_ = seen;
}

Descriptor FileSource::Reopen() const {
  auto [descriptor, status] = OpenRegular(path_text(), name());
  CheckSame(descriptor, status);
  return std::move(descriptor);
}

void FileSource::CheckInPlace() const {
  if (!object_) return (void)Reopen();
  if (Open(path())->version() != version()) ThrowReplaced(name());
}

std::shared_ptr<const Source> FileSource::OpenIndex(const std::filesystem::path& path) const {
  const std::shared_ptr<const FileSource> index = Open(path, may_map_);
  const std::optional<std::filesystem::path> copy =
      index->object_ ? CopyToCache(*index) : std::nullopt;
  return PreferMapped(copy ? std::make_shared<FileSource>(index->name(), *copy, may_map_) : index);
}

void FileSource::Fetch(uint64_t offset, std::span<std::byte> out) const {
  if (object_) return object_->Read(offset, out);
  const Descriptor reopened = ReopenIfClosed();
  const Descriptor& file = reopened ? reopened : descriptor_;
  ReadFrom(file, offset, out);
  // A write changes the status before the bytes, so this check must follow the read.
  if (!may_map_) CheckSame(file, StatusOf(file, name()));
}

void FileSource::ReadFrom(const Descriptor& file, uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t got = pread(file.get(), out.data(), out.size(), static_cast<off_t>(offset));
    if (got < 0) {
      const int errnum = errno;
      if (errnum == EINTR) continue;
      throw IoError({name(), offset}, errnum);
    }
    if (got == 0) {
      throw DataError({name(), offset},
                      fmt::format("the file shrank while it was open; it had {} bytes", size()));
    }
    offset += static_cast<uint64_t>(got);
    out = out.subspan(static_cast<size_t>(got));
  }
}

Buffer FileSource::Head(uint64_t most) const {
  most = std::min(size(), most);
  Buffer head;
  if (const Ends* kept = ends_.peek(); kept != nullptr && most > 0 && most <= kMagicSize) {
    head.Append(std::span(kept->magic).first(most));
  } else {
    View(0, most, head);
  }
  return head;
}

void FileSource::Announce(Range bytes) const {
  const Descriptor reopened = ReopenIfClosed();
  posix_fadvise((reopened ? reopened : descriptor_).get(), static_cast<off_t>(bytes.begin),
                static_cast<off_t>(bytes.size()), POSIX_FADV_WILLNEED);
}

std::shared_ptr<const Source> FileSource::Map(std::shared_ptr<const FileSource> self) const {
  if (object_ || !may_map_) return nullptr;
  if (size() < kSmallestMapping && copied_bytes_held + size() <= kMostCopied) {
    Buffer bytes;
    View(0, size(), bytes);
    return Charged(std::make_shared<MemorySource>(name(), std::move(bytes)), copied_bytes_held,
                   size());
  }
  if (mappings_held >= MappingLimit() / 2) return nullptr;
  // A mapping survives the removal of its file, but positioned reads do so only if the file stays
  // open. So Unmapped() gets the file only if it holds a descriptor.
  return Charged(descriptor_ ? MappedSource::Of(name(), descriptor_.get(), size(), std::move(self))
                             : MappedSource::Of(name(), Reopen().get(), size()),
                 mappings_held, 1);
}

const std::byte* FileSource::AddressForKernel() const {
  const std::shared_ptr<const Source>& mapped = for_kernel_.Get([&] {
    const uint64_t shares = MappingShares(size());
    const bool fits = size() >= kSmallestMapping &&
                      mapping_shares_held + shares <= kMappingShares && !IsAddressSpaceLimited();
    const std::shared_ptr<const Source> mapping = fits ? Map() : nullptr;
    // Without MADV_RANDOM, each page fault would read megabytes around it.
    if (mapping) madvise(const_cast<std::byte*>(mapping->memory()), size(), MADV_RANDOM);
    return Charged(mapping, mapping_shares_held, shares);
  });
  return mapped ? mapped->memory() : nullptr;
}

std::shared_ptr<const Source> PreferMapped(const std::shared_ptr<const FileSource>& file,
                                           bool keep_file) {
  std::shared_ptr<const Source> mapped = file->Map(keep_file ? file : nullptr);
  return mapped ? mapped : file;
}

}  // namespace headrace
