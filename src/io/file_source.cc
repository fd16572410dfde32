#include "io/file_source.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <atomic>
#include <cerrno>

#include "base/fingerprint.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/cache_folder.h"
#include "io/file_sink.h"
#include "io/hash_sample.h"
#include "io/mapped_source.h"
#include "io/paths.h"
#include "io/remote_object.h"

namespace headrace {
namespace {

// A file below this size is copied instead of mapped: a process has only some 65,000 mappings.
constexpr uint64_t kSmallestMapping = 32 << 10;

std::atomic<uint64_t> descriptors_held = 0;

// The budget for AddressForKernel()'s optional mappings. The machine's memory is divided into this
// many shares, and each mapping takes at least one. That bounds the number of mappings and their
// page tables, which are never evicted.
constexpr uint64_t kMappingShares = 8192;
std::atomic<uint64_t> mapping_shares_held = 0;

uint64_t MappingShares(uint64_t size) {
  const auto memory = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  return CeilDiv(size, memory / kMappingShares);
}

// Returns whether address space is capped, as by `ulimit -v`. A mapping may then take room that
// allocations need.
bool IsAddressSpaceLimited() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

int64_t Nanoseconds(const timespec& time) { return time.tv_sec * 1'000'000'000 + time.tv_nsec; }

std::pair<Descriptor, FileVersion> OpenRegular(const std::filesystem::path& path,
                                               const std::string& name) {
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  Descriptor descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status{};
  if (!descriptor || fstat(descriptor.get(), &status) != 0) {
    const int errnum = errno;
    throw IoError({name}, errnum);
  }
  if (S_ISDIR(status.st_mode)) throw IoError({name}, EISDIR);
  if (!S_ISREG(status.st_mode)) {
    throw UsageError(Printable(name) + " is a pipe or a device; save its data to a file first");
  }
  return {std::move(descriptor),
          FileVersion{static_cast<uint64_t>(status.st_size), status.st_ino,
                      Nanoseconds(status.st_mtim), Nanoseconds(status.st_ctim)}};
}

std::shared_ptr<const FileSource> OpenLocal(const std::string& name,
                                            const std::filesystem::path& path, bool may_map) {
  auto [descriptor, version] = OpenRegular(path, name);
  return std::make_shared<FileSource>(name, path, std::move(descriptor), version, may_map);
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
    for (const std::filesystem::path& other : ListFolder(*folder)) {
      if (other.filename().native().starts_with(stem) && other != path) TryRemove(other);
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
  size_t next = 0;
  for (const std::filesystem::path& path : paths) {
    files.push_back(IsUrl(path) ? std::make_shared<FileSource>(objects.at(next++), may_map)
                                : OpenLocal(path, path, may_map));
  }
  return files;
}

FileSource::FileSource(std::string name, const std::filesystem::path& path, Descriptor descriptor,
                       FileVersion version, bool may_map)
    : Source(std::move(name), version.size),
      path_(AbsolutePath(path)),
      version_(version),
      may_map_(may_map) {
  if (descriptors_held < DescriptorLimit() / 4) {
    descriptor_ = std::move(descriptor);
    ++descriptors_held;
  }
}

FileSource::FileSource(const ObjectInfo& object, bool may_map)
    : Source(object.url, object.size),
      path_(object.url),
      version_{object.size},
      object_(std::make_unique<RemoteObject>(object)),
      may_map_(may_map) {
  if (object.errnum != 0) throw IoError({name()}, object.errnum);
  if (object.is_folder) throw IoError({name()}, EISDIR);
  version_.modified_ns = static_cast<int64_t>(
      object.version.empty() ? HashSample(*this) : HashBytes(AsBytes(object.version)));
}

FileSource::~FileSource() {
  if (descriptor_) --descriptors_held;
}

Descriptor FileSource::Reopen() const {
  auto [descriptor, version] = OpenRegular(path_, name());
  if (version.inode != version_.inode) ThrowReplaced(name());
  return std::move(descriptor);
}

void FileSource::CheckInPlace() const {
  if (!object_) return (void)Reopen();
  if (Open(path_)->version() != version_) ThrowReplaced(name());
}

std::shared_ptr<const Source> FileSource::OpenIndex(const std::filesystem::path& path) const {
  const std::shared_ptr<const FileSource> index = Open(path, may_map_);
  const std::optional<std::filesystem::path> copy =
      index->object_ ? CopyToCache(*index) : std::nullopt;
  return PreferMapped(copy ? OpenLocal(index->name(), *copy, may_map_) : index);
}

void FileSource::Fetch(uint64_t offset, std::span<std::byte> out) const {
  if (object_) return object_->Read(offset, out);
  const Descriptor reopened = ReopenIfClosed();
  const int number = (reopened ? reopened : descriptor_).get();
  while (!out.empty()) {
    const ssize_t got = pread(number, out.data(), out.size(), static_cast<off_t>(offset));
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

ByteSpan FileSource::Head() const {
  const auto read = [&] {
    Buffer bytes;
    View(0, std::min(size(), kHeadSize), bytes);
    return bytes;
  };
  return head_.Get(read).bytes();
}

void FileSource::Announce(Range bytes) const {
  const Descriptor reopened = ReopenIfClosed();
  posix_fadvise((reopened ? reopened : descriptor_).get(), static_cast<off_t>(bytes.begin),
                static_cast<off_t>(bytes.size()), POSIX_FADV_WILLNEED);
}

std::shared_ptr<const Source> FileSource::Map(std::shared_ptr<const FileSource> self) const {
  if (object_ || !may_map_) return nullptr;
  if (size() < kSmallestMapping) {
    Buffer bytes;
    View(0, size(), bytes);
    return std::make_shared<MemorySource>(name(), std::move(bytes));
  }
  // A mapping survives the removal of its file, but positioned reads do so only if the file stays
  // open. So Unmapped() gets the file only if it holds a descriptor.
  if (!descriptor_) return MappedSource::Of(name(), Reopen().get(), size());
  return MappedSource::Of(name(), descriptor_.get(), size(), std::move(self));
}

const std::byte* FileSource::AddressForKernel() const {
  const std::shared_ptr<const Source>& mapped = for_kernel_.Get([&] {
    const uint64_t shares = MappingShares(size());
    const bool fits = size() >= kSmallestMapping &&
                      mapping_shares_held + shares <= kMappingShares && !IsAddressSpaceLimited();
    std::shared_ptr<const Source> mapping = fits ? Map() : nullptr;
    if (!mapping) return mapping;
    // Without MADV_RANDOM, each page fault would read megabytes around it.
    madvise(const_cast<std::byte*>(mapping->memory()), size(), MADV_RANDOM);
    mapping_shares_held += shares;
    return std::shared_ptr<const Source>(
        mapping.get(), [mapping, shares](const Source*) { mapping_shares_held -= shares; });
  });
  return mapped ? mapped->memory() : nullptr;
}

std::shared_ptr<const Source> PreferMapped(const std::shared_ptr<const FileSource>& file,
                                           bool keep_file) {
  std::shared_ptr<const Source> mapped = file->Map(keep_file ? file : nullptr);
  return mapped ? mapped : file;
}

}  // namespace headrace
