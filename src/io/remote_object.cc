#include "io/remote_object.h"

#include <algorithm>
#include <cerrno>
#include <future>
#include <list>
#include <map>
#include <mutex>

#include "base/per_process.h"
#include "base/text.h"
#include "base/threads.h"
#include "headrace/error.h"

namespace headrace {

struct RemoteObject::FetchedRange {
  using Key = std::pair<uintptr_t, uint64_t>;

  static Key KeyOf(const RemoteObject* object, uint64_t offset) {
    return {reinterpret_cast<uintptr_t>(object), offset};
  }
  [[nodiscard]] Key key() const { return KeyOf(part.object, part.bytes.begin); }
  // Returns the memory that the range takes in the cache, bookkeeping included.
  [[nodiscard]] uint64_t cost() const { return part.bytes.size() + 512; }

  Part part;
  uint64_t streak = 0;  // the length of the run of adjacent fetches that ends with this one
  FetchedBytes bytes;
  std::shared_future<bool> arrived;  // false if the request failed
};

namespace {

using Part = RemoteObject::Part;
using FetchedRange = RemoteObject::FetchedRange;
using FetchedRanges = RemoteObject::FetchedRanges;

constexpr uint64_t kCapacity = 256 << 20;
// Parts this close are merged: fetching the gap is cheaper than making another request.
constexpr uint64_t kWidestGap = 32 << 10;
// A larger range is cut into requests that run concurrently.
constexpr uint64_t kLargestRequest = 2 << 20;
constexpr uint64_t kMostAhead = 16 << 20;

// The minimum fetch sizes: for an isolated read, and for one that continues a cached range.
struct Least {
  uint64_t alone = 0;
  uint64_t following = 0;
};

// An LRU cache of ranges that do not overlap. A range is entered before it is fetched, so that
// other threads wait for it.
class Cache {
 public:
  // Returns pieces that cover `parts`, in order. The caller must fetch those that are also added to
  // `missing`, and then fulfil `arrived`.
  FetchedRanges Cover(std::span<const Part> parts, Least least,
                      const std::shared_future<bool>& arrived, FetchedRanges& missing) {
    FetchedRanges covering;
    const std::lock_guard lock(mutex_);
    for (const auto& [object, bytes] : parts) {
      for (uint64_t at = bytes.begin; at < bytes.end; at = covering.back()->part.bytes.end) {
        const FetchedRange* before = Before(object, at);
        if (before == nullptr || before->part.bytes.end <= at) {
          const uint64_t streak =
              before != nullptr && before->part.bytes.end == at ? before->streak : 0;
          const uint64_t size =
              streak > 0 ? std::clamp(streak, least.following, kMostAhead) : least.alone;
          const uint64_t end = std::min(std::max(bytes.end, at + size), NextStart(object, at));
          Enter({object, {at, end}}, streak, arrived, missing);
        }
        const auto place = std::prev(places_.upper_bound(FetchedRange::KeyOf(object, at)))->second;
        by_use_.splice(by_use_.end(), by_use_, place);
        covering.push_back(*place);
      }
    }
    Evict();
    return covering;
  }

  void Forget(const FetchedRanges& pieces) {
    const std::lock_guard lock(mutex_);
    for (const auto& piece : pieces) Erase(places_.find(piece->key()));
  }

  void Forget(const RemoteObject* object) {
    const std::lock_guard lock(mutex_);
    const auto end = places_.upper_bound(FetchedRange::KeyOf(object, UINT64_MAX));
    for (auto entry = places_.lower_bound(FetchedRange::KeyOf(object, 0)); entry != end;)
      Erase(entry++);
  }

 private:
  using List = std::list<std::shared_ptr<FetchedRange>>;
  using Places = std::map<FetchedRange::Key, List::iterator>;

  // Returns the object's last piece that starts no later than `at`.
  [[nodiscard]] const FetchedRange* Before(const RemoteObject* object, uint64_t at) const {
    const auto after = places_.upper_bound(FetchedRange::KeyOf(object, at));
    if (after == places_.begin()) return nullptr;
    const FetchedRange& piece = **std::prev(after)->second;
    return piece.part.object == object ? &piece : nullptr;
  }

  [[nodiscard]] uint64_t NextStart(const RemoteObject* object, uint64_t at) const {
    const auto after = places_.upper_bound(FetchedRange::KeyOf(object, at));
    const bool is_own = after != places_.end() && (*after->second)->part.object == object;
    return is_own ? after->first.second : object->info().size;
  }

  void Enter(Part rest, uint64_t streak, const std::shared_future<bool>& arrived,
             FetchedRanges& missing) {
    while (rest.bytes.size() > 0) {
      const Range bytes{rest.bytes.begin,
                        rest.bytes.begin + std::min(rest.bytes.size(), kLargestRequest)};
      streak += bytes.size();
      const auto piece = std::make_shared<FetchedRange>(
          FetchedRange{{rest.object, bytes}, streak, FetchedBytes(), arrived});
      places_[piece->key()] = by_use_.insert(by_use_.end(), piece);
      size_ += piece->cost();
      missing.push_back(piece);
      rest.bytes.begin = bytes.end;
    }
  }

  void Erase(Places::iterator entry) {
    size_ -= (*entry->second)->cost();
    by_use_.erase(entry->second);
    places_.erase(entry);
  }

  // Drops the least recently used ranges. Those that somebody holds stay, even beyond the capacity.
  void Evict() {
    for (auto place = by_use_.begin(); size_ > kCapacity && place != by_use_.end();) {
      const std::shared_ptr<FetchedRange>& piece = *place++;
      if (piece.use_count() == 1) Erase(places_.find(piece->key()));
    }
  }

  std::mutex mutex_;
  List by_use_;  // the least recently used first
  Places places_;
  uint64_t size_ = 0;
};

void Request(const FetchedRanges& pieces) {
  std::vector<ObjectRange> ranges;
  for (const auto& piece : pieces)
    ranges.push_back({piece->part.object->info(), piece->part.bytes});
  std::vector<FetchedBytes> replies;
  try {
    replies = StoreFor(ranges[0].object.url).Read(ranges);
  } catch (const IoError& error) {
    if (error.errnum() != ESTALE) throw;
    throw DataError(error.location(), "the object changed while it was open; open it again");
  }
  for (size_t i = 0; i < pieces.size(); ++i) {
    const auto& [object, bytes] = ranges[i];
    if (replies.at(i).bytes().size() != bytes.size()) {
      throw IoError({object.url, bytes.begin}, EIO,
                    fmt::format("asked for {}, but got {}", Counted(bytes.size(), "byte"),
                                replies[i].bytes().size()));
    }
    pieces[i]->bytes = std::move(replies[i]);
  }
}

bool HasArrived(const std::shared_ptr<FetchedRange>& piece) {
  while (piece->arrived.wait_for(std::chrono::milliseconds(50)) != std::future_status::ready)
    CheckInterrupt();
  return piece->arrived.get();
}

FetchedRanges Obtain(std::span<const Part> parts, Least least) {
  Cache& cache = PerProcess<Cache>();
  while (true) {
    std::promise<bool> arrived;
    FetchedRanges missing;
    FetchedRanges covering;
    try {
      covering = cache.Cover(parts, least, arrived.get_future(), missing);
      if (!missing.empty()) Request(missing);
    } catch (...) {
      cache.Forget(missing);
      arrived.set_value(false);
      throw;
    }
    arrived.set_value(true);
    // Retry if another thread's request failed: that thread may only have been told to stop.
    if (std::ranges::all_of(covering, HasArrived)) return covering;
  }
}

}  // namespace

RemoteObject::~RemoteObject() { PerProcess<Cache>().Forget(this); }

void RemoteObject::Read(uint64_t offset, std::span<std::byte> out) const {
  const Part part{this, {offset, offset + out.size()}};
  for (const auto& piece : Obtain({&part, 1}, {.alone = 16 << 10, .following = 256 << 10})) {
    const ByteSpan rest = piece->bytes.bytes().subspan(offset - piece->part.bytes.begin);
    const size_t size = std::min(rest.size(), out.size());
    std::memcpy(out.data(), rest.data(), size);
    offset += size;
    out = out.subspan(size);
  }
}

FetchedRanges RemoteObject::Fetch(std::vector<Part> parts) {
  std::ranges::sort(parts, {}, [](const Part& part) {
    return FetchedRange::KeyOf(part.object, part.bytes.begin);
  });
  std::vector<Part> merged;
  for (const Part& part : parts) {
    if (merged.empty() || merged.back().object != part.object ||
        merged.back().bytes.end + kWidestGap < part.bytes.begin) {
      merged.push_back(part);
    }
    merged.back().bytes.end = std::max(merged.back().bytes.end, part.bytes.end);
  }
  return Obtain(merged, {});
}

}  // namespace headrace
