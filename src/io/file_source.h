#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "base/lazy.h"
#include "io/descriptor.h"
#include "io/source.h"

namespace headrace {

// Tells one version of a file from another. It leaves out the inode's number, which gcsfuse and
// Mountpoint do not keep from one mount to the next.
struct FileVersion {
  uint64_t size = 0;
  int64_t modified_ns = 0;  // for an object, a hash of the store's version
  int64_t changed_ns = 0;
  // A hash of the first and last 4 kB of a local file, since times can be coarse, or be set back.
  uint64_t ends = 0;

  bool operator==(const FileVersion&) const = default;
};

// What the system says of an open file.
struct FileStatus {
  uint64_t size = 0;
  uint64_t inode = 0;
  int64_t modified_ns = 0;
  int64_t changed_ns = 0;

  bool operator==(const FileStatus&) const = default;
};

class RemoteObject;
struct ObjectInfo;

// A regular file or an object in a store, read with positioned reads, so a file that shrinks gives
// an error and not SIGBUS. All FileSources together hold a quarter of the process's descriptors at
// most; the rest open their file for each read. Those, and the ones that may not be mapped, also
// throw DataError if the file has been replaced or rewritten.
class FileSource final : public Source {
 public:
  // Open() and OpenAll() throw IoError, or UsageError for a pipe or a device. OpenAll() asks a
  // store about all its objects at once.
  static std::shared_ptr<const FileSource> Open(const std::filesystem::path& path,
                                                bool may_map = true);
  static std::vector<std::shared_ptr<const FileSource>> OpenAll(
      std::span<const std::filesystem::path> paths, bool may_map = true);

  FileSource(const std::string& name, const std::filesystem::path& path, bool may_map);
  FileSource(const ObjectInfo& object, bool may_map);
  ~FileSource() override;

  // Returns the absolute path, which survives a change of directory.
  [[nodiscard]] std::filesystem::path path() const { return path_text(); }
  [[nodiscard]] const std::string& path_text() const { return path_.empty() ? name() : path_; }
  [[nodiscard]] FileVersion version() const;
  [[nodiscard]] const RemoteObject* object() const override { return object_.get(); }

  // Returns up to `most` of the file's first bytes, for format detection. A file that has no
  // descriptor keeps the first kMagicSize of them, and so need not be opened again for those.
  static constexpr uint64_t kHeadSize = 512;
  static constexpr uint64_t kMagicSize = 16;
  [[nodiscard]] Buffer Head(uint64_t most = kHeadSize) const;

  // Returns a source of the same bytes that has memory(), or null if the file is remote, or may not
  // or cannot be mapped. These sources take half of the process's mappings at most. Given `self`,
  // the mapping keeps it for Unmapped().
  [[nodiscard]] std::shared_ptr<const Source> Map(
      std::shared_ptr<const FileSource> self = nullptr) const;

  // Returns the start of a mapping of the file, or null if the file is not to be mapped. Only
  // system calls may read there: if the file has shrunk they fail, where a load would raise a
  // signal.
  [[nodiscard]] const std::byte* AddressForKernel() const;

  // Opens `path`, an index of this file, for many small reads. The index is mapped if this file may
  // be, and a remote index is first copied to the cache folder.
  [[nodiscard]] std::shared_ptr<const Source> OpenIndex(const std::filesystem::path& path) const;

  void Announce(Range bytes) const override;

  // Throws DataError if the path now names a different file.
  void CheckInPlace() const;

 private:
  struct Ends {
    uint64_t hash;
    std::array<std::byte, kMagicSize> magic;
  };

  FileSource(std::string name, const std::filesystem::path& path,
             std::pair<Descriptor, FileStatus> opened, bool may_map);

  void Fetch(uint64_t offset, std::span<std::byte> out) const override;
  void ReadFrom(const Descriptor& file, uint64_t offset, std::span<std::byte> out) const;
  [[nodiscard]] Ends ReadEnds(const Descriptor& file) const;
  [[nodiscard]] const Ends& ends() const;
  // Throws DataError unless `file`, whose status is `now`, holds the bytes that were opened.
  void CheckSame(const Descriptor& file, const FileStatus& now) const;
  [[nodiscard]] Descriptor Reopen() const;
  [[nodiscard]] Descriptor ReopenIfClosed() const { return descriptor_ ? Descriptor() : Reopen(); }

  std::string path_;  // empty if it is the name
  FileStatus status_;
  Descriptor descriptor_;
  int64_t born_ns_ = 0;  // only if there is no descriptor, and the file system knows it
  bool may_map_;
  std::unique_ptr<RemoteObject> object_;
  Lazy<Ends> ends_;
  mutable std::atomic<uint64_t> accepted_ = 0;  // a hash of the last status that passed CheckSame()
  Lazy<std::shared_ptr<const Source>> for_kernel_;
};

// Returns `file` mapped if it can be, or else as it is. With `keep_file` the mapping keeps the file
// open, so that long reads can go through Source::Unmapped().
std::shared_ptr<const Source> PreferMapped(const std::shared_ptr<const FileSource>& file,
                                           bool keep_file = false);

}  // namespace headrace
