#include "streams/lookahead.h"

#include "base/expansion.h"
#include "base/threads.h"
#include "headrace/error.h"

namespace headrace {

void Lookahead::ReadUpTo(uint64_t size) {
  constexpr size_t kStep = 128 << 10;
  if (!stream_) return;
  if (compressed_size_) CheckExpansion(size, *compressed_size_, "a record");
  if (start_ > ahead()) {
    std::memcpy(bytes_.data(), bytes_.data() + start_, ahead());
    bytes_.Resize(bytes_.size() - std::exchange(start_, 0));
  }
  while (stream_ && ahead() < size) {
    CheckInterrupt();
    const size_t end = bytes_.size();
    size_t got = 0;
    try {
      got = stream_->Read({bytes_.Extend(kStep), kStep});
    } catch (const DataError& error) {
      fault_ = error.problem();
    }
    bytes_.Resize(end + got);
    if (got == 0) stream_.reset();
  }
}

}  // namespace headrace
