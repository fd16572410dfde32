// Reading from object stores, where a request takes as long as megabytes do. What was fetched is
// kept for a while, in one cache for the process, and reads that follow on fetch ever more ahead.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "io/object_store.h"

namespace headrace {

// One version of an object. Safe on many threads, and in a forked child.
class RemoteObject {
 public:
  struct Part {
    const RemoteObject* object;
    Range bytes;  // within the object
  };
  struct FetchedRange;
  // While they are held, reading them takes no request.
  using FetchedRanges = std::vector<std::shared_ptr<FetchedRange>>;

  explicit RemoteObject(ObjectInfo info) : info_(std::move(info)) {}
  RemoteObject(const RemoteObject&) = delete;
  RemoteObject& operator=(const RemoteObject&) = delete;
  ~RemoteObject();

  [[nodiscard]] const ObjectInfo& info() const { return info_; }

  // These throw IoError, or DataError if an object has changed.
  void Read(uint64_t offset, std::span<std::byte> out) const;
  // In one round of requests, with parts that lie near each other merged.
  static FetchedRanges Fetch(std::vector<Part> parts);

 private:
  ObjectInfo info_;
};

}  // namespace headrace
