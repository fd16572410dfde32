#pragma once

#include <algorithm>

#include "io/remote_object.h"
#include "io/source.h"

namespace headrace {

// Returns whether each read of `source` may cost a round trip.
bool IsRemote(const Source& source);

// Returns whether this process has recently read from a disk, and not just from the page cache.
bool DiskIsInUse();

// Lets a reader say what it is about to read, so that it comes in one round of requests. It only
// saves time: the bytes are still read in the usual way, and must be checked then. For one thread
// at a time.
class ReadPlan {
 public:
  // Makes a plan that covers only remote sources.
  ReadPlan() = default;

  // Makes a plan for reading `rows`. It also covers local files if that is worth a system call for
  // each range: the disk is in use, and the rows are not in an order that the kernel can foresee.
  template <class Rows>
  static ReadPlan For(const Rows& rows) {
    const auto is_jump = [](uint64_t from, uint64_t to) { return to - from > 64; };
    ReadPlan plan;
    plan.covers_disks_ = std::ranges::adjacent_find(rows, is_jump) != rows.end() && DiskIsInUse();
    return plan;
  }

  [[nodiscard]] bool covers_disks() const { return covers_disks_; }

  // Adds a range of `source`, which must outlive the plan. Ignores a source that the plan does not
  // cover, and bytes past its end.
  void Add(const Source& source, Range bytes);

  // Asks for what was added since the last call. Remote bytes are waited for, and held as long as
  // the plan lasts. Throws as Source::Read() does.
  void Fetch();

 private:
  struct LocalPart {
    const Source* source;
    Range bytes;
  };

  void AnnounceLocal();

  bool covers_disks_ = false;
  std::vector<LocalPart> local_;
  std::vector<RemoteObject::Part> wanted_;
  std::vector<RemoteObject::FetchedRanges> held_;
};

}  // namespace headrace
