// Reading from object stores, where a request's latency equals the transfer time of megabytes.
// Fetched ranges are kept in one cache for the process, and sequential reads fetch ever further
// ahead.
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
  // Cached ranges. While they are held, reading their bytes takes no request.
  using FetchedRanges = std::vector<std::shared_ptr<FetchedRange>>;

  explicit RemoteObject(ObjectInfo info) : info_(std::move(info)) {}
  RemoteObject(const RemoteObject&) = delete;
  RemoteObject& operator=(const RemoteObject&) = delete;
  ~RemoteObject();

  [[nodiscard]] const ObjectInfo& info() const { return info_; }

  // Fills `out` from `offset` on. Throws IoError, or DataError if the object has changed.
  void Read(uint64_t offset, std::span<std::byte> out) const;
  // Fetches `parts` in one round of requests, merging those that lie near each other. Throws
  // IoError, or DataError if an object has changed.
  static FetchedRanges Fetch(std::vector<Part> parts);

 private:
  ObjectInfo info_;
};

}  // namespace headrace
