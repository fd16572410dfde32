// What lies behind URLs. The library has no client of its own: the Python package supplies one.
// Above this layer a URL is a path like any other.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "headrace/sink.h"

namespace headrace {

// Whether `path` starts with a scheme and "://".
bool IsUrl(const std::filesystem::path& path);

// A scheme may end in "+hr" and 16 hexadecimal digits, a tag by which the store knows the options
// to use. So they follow a URL to all that are derived from it. This is `text` with no such tags.
std::string WithoutTags(std::string text);

struct ObjectInfo {
  std::string url;
  int errnum = 0;  // ENOENT or EACCES if there is nothing to be seen, and then no more is known
  bool is_folder = false;
  uint64_t size = 0;
  std::string version{};  // changes with the content; empty if the store gives none
};

struct ObjectRange {
  ObjectInfo object;
  Range bytes;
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

  // Always asks the store afresh.
  virtual std::vector<ObjectInfo> Stat(std::vector<std::string> urls) = 0;
  // These two tell only URLs and which are folders.
  virtual std::vector<ObjectInfo> List(std::string folder) = 0;
  virtual std::vector<ObjectInfo> Glob(std::string pattern) = 0;

  // Fails with ESTALE if an object is no longer as described.
  virtual std::vector<Buffer> Read(std::vector<ObjectRange> ranges) = 0;

  virtual std::unique_ptr<Upload> Create(std::string url) = 0;
  // Ctrl-C does not stop this.
  virtual void Remove(std::string url) = 0;
};

// `store` must last as long as the process.
void SetObjectStore(ObjectStore* store);

// Throws UsageError, which says how to get one, if none is set.
ObjectStore& StoreFor(const std::filesystem::path& url);

}  // namespace headrace
