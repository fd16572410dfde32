// The headers of a tar archive, in the ustar, GNU and pax forms. See docs/formats/webdataset.md.
#pragma once

#include <optional>
#include <string>

#include "base/bytes.h"
#include "headrace/sink.h"

namespace headrace::tar {

inline constexpr uint64_t kBlockSize = 512;
// Most writers pad an archive with zeros to a multiple of this.
inline constexpr uint64_t kPaddedSize = 20 * kBlockSize;

// Returns whether `bytes` start with a header whose checksum holds.
bool StartsWithHeader(ByteSpan bytes);

// Returns the size of the data, with its padding, that a header claims. It ignores the checksum.
std::optional<uint64_t> ClaimedSize(ByteSpan header);

struct Member {
  enum class Kind : uint8_t { kFile, kLink, kOther };

  Kind kind = Kind::kOther;
  std::string name{};
  Range data{};
  uint64_t end = 0;  // after the data's padding
};

// Reads the headers of the member that starts at `at`, whose data may lie past `bytes`. If its
// headers do too, it returns nothing and sets `needed` to a size that has more of them. Throws
// DataError.
std::optional<Member> ReadMember(ByteSpan bytes, uint64_t at, uint64_t& needed);

// Writes members with no owner and no time, so that equal rows give equal bytes.
class Writer {
 public:
  explicit Writer(Sink& sink) : sink_(sink) {}

  // `data` must be smaller than 8 GiB.
  void Add(std::string_view name, ByteSpan data);
  // Writes the end of the archive.
  void Finish();

 private:
  void WriteEntry(std::string_view name, char type, ByteSpan data);
  void WriteZeros(uint64_t count);

  Sink& sink_;
  uint64_t size_ = 0;
};

}  // namespace headrace::tar
