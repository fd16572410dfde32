// The interface to the object stores behind URLs. The library has no client of its own: the Python
// package supplies one. Above this layer a URL is a path like any other.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "headrace/sink.h"

namespace headrace {

// Returns whether `path` starts with a scheme and "://".
bool IsUrl(const std::filesystem::path& path);

// Returns `text` without storage-option tags. A tag is "+hr" and 16 hexadecimal digits at the end
// of a URL's scheme. It tells the store which options to use, and so carries them to every URL
// derived from that one.
std::string WithoutTags(std::string text);

struct ObjectInfo {
  std::string url;
  int errnum = 0;  // ENOENT or EACCES if it cannot be seen; the fields below are then unset
  bool is_folder = false;
  uint64_t size = 0;
  std::string version{};  // changes with the content; empty if the store gives none
};

struct ObjectRange {
  ObjectInfo object;
  Range bytes;
};

// A copy of bytes that a store has sent. A large one has pages of its own, which go back to the
// system with it. The allocator would keep them, in the arena of each thread that has made
// requests.
class FetchedBytes {
 public:
  explicit FetchedBytes(ByteSpan bytes = {});

  [[nodiscard]] ByteSpan bytes() const { return {data_.get(), size_}; }

 private:
  std::shared_ptr<std::byte> data_;
  size_t size_;
};

// An object that is being written. Destroying it before Publish() leaves nothing.
class Upload : public Sink {
 public:
  // Sends the last bytes.
  virtual void Finish() = 0;
  // Gives the object its name. Ctrl-C does not stop this.
  virtual void Publish() = 0;
};

// Methods may run on many threads at once, and throw IoError. Those that take a list work on
// several of its items at a time.
class ObjectStore {
 public:
  virtual ~ObjectStore() = default;

  // Describes each URL. Always asks the store, never a cache.
  virtual std::vector<ObjectInfo> Stat(std::vector<std::string> urls) = 0;
  // List() and Glob() fill in only `url` and `is_folder`.
  virtual std::vector<ObjectInfo> List(std::string folder) = 0;
  virtual std::vector<ObjectInfo> Glob(std::string pattern) = 0;

  // Reads each range. Fails with ESTALE if an object no longer matches its ObjectInfo.
  virtual std::vector<FetchedBytes> Read(std::vector<ObjectRange> ranges) = 0;

  virtual std::unique_ptr<Upload> Create(std::string url) = 0;
  // Removes the object. Ctrl-C does not stop this.
  virtual void Remove(std::string url) = 0;
};

// `store` must last as long as the process.
void SetObjectStore(ObjectStore* store);

// Returns the process's store. If none is set, throws a UsageError that says how to get one.
ObjectStore& StoreFor(const std::filesystem::path& url);

}  // namespace headrace
