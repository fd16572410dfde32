#include "streams/seeking_reader.h"

#include <algorithm>

namespace headrace {
namespace {

// Looking up a seek point costs about as much as inflating this many bytes.
constexpr uint64_t kShortSkip = 32 << 10;
// The longest stretch that is left for another reader. Seek points lie further apart than this only
// around a very large block or record.
constexpr uint64_t kLongestStretch = 1 << 20;
// Threads that share out a file each read more than this in one go.
constexpr uint64_t kLongRun = 1 << 20;

// Returns whether a reader that stopped at `end` was reading in order, and so has neighbors who
// will want what it passes. While `taken` has no bytes, its `start` is where the reader last sought
// to, or 0 if it then came to the start of a file or to another reader's stretch.
bool WasInOrder(const PassedBytes::Stretch& taken, uint64_t end) {
  return !taken.bytes.empty() || taken.start == 0 || end - taken.start >= kLongRun;
}

}  // namespace

void PassedBytes::Leave(Stretch stretch) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return;
  stretches_.push_back(std::move(stretch));
  if (stretches_.size() > capacity_) stretches_.pop_front();
}

std::optional<PassedBytes::Stretch> PassedBytes::Take(const Source& source, uint64_t position) {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock) return std::nullopt;
  const auto found = std::ranges::find_if(
      stretches_, [&](const Stretch& stretch) { return stretch.Holds(source, position); });
  if (found == stretches_.end()) return std::nullopt;
  Stretch stretch = std::move(*found);
  stretches_.erase(found);
  return stretch;
}

std::span<std::byte> SeekingReader::CopyPassed(const Source& source, uint64_t position,
                                               std::span<std::byte> out) {
  const uint64_t end = position + out.size();
  if (!taken_.Holds(source, end - 1)) {
    if (!taken_.bytes.empty()) taken_ = {};
    std::optional<PassedBytes::Stretch> found = passed_.Take(source, end - 1);
    if (!found) return out;
    taken_ = std::move(*found);
  }
  const uint64_t begin = std::max(position, taken_.start);
  std::memcpy(&out[begin - position], taken_.bytes.data() + (begin - taken_.start), end - begin);
  return out.first(begin - position);
}

void SeekingReader::Read(const std::shared_ptr<const Source>& source, Compression compression,
                         uint64_t position, std::span<std::byte> out, const FindPoint& find_point) {
  out = CopyPassed(*source, position, out);
  if (out.empty()) return;
  std::unique_ptr<Stream> stream = std::move(stream_);  // one that has thrown is not used again
  if (source_ != source.get() || position_ > position) stream.reset();
  if (!stream || position - position_ > kShortSkip) {
    if (const SeekPoint point = find_point(); !stream || point.position > position_) {
      const bool shares = source_ != nullptr && WasInOrder(taken_, position_);
      if (taken_.bytes.empty()) taken_.start = position;
      stream = DecompressFrom(source, compression, point);
      source_ = source.get();
      position_ = point.position;
      if (const uint64_t size = position - position_;
          shares && size > 0 && size <= kLongestStretch) {
        PassedBytes::Stretch stretch{source_, std::exchange(position_, position)};
        stream->ReadExactly({stretch.bytes.Extend(size), size});
        passed_.Leave(std::move(stretch));
      }
    }
  }
  stream->Skip(position - position_);
  stream->ReadExactly(out);
  stream_ = std::move(stream);
  position_ = position + out.size();
}

}  // namespace headrace
