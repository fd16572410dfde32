// The pieces are copied out of mappings, but by the kernel: process_vm_writev() to our own process
// gathers them in one call, and stops at a page that is gone, where our own load would raise
// SIGBUS.
#include "io/scattered_read.h"

#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <climits>
#include <vector>

#include "base/threads.h"

namespace headrace {
namespace {

// Plain reads serve fewer pieces than kFewestPieces, which are not worth a mapping, and any piece
// above kLargestPiece, for which they are faster.
constexpr size_t kFewestPieces = 4;
constexpr size_t kLargestPiece = 8 << 10;

// Set once a sandbox has refused process_vm_writev. We never retry, since each refusal may be
// logged.
std::atomic<bool> is_refused = false;

void ReadEach(std::span<const FilePiece> pieces) {
  for (const FilePiece& piece : pieces) piece.file->Read(piece.offset, piece.out);
}

// Returns the piece's address in its file's mapping, or null if it should get a plain read.
const std::byte* AddressOf(const FilePiece& piece) {
  const uint64_t size = piece.file->size();
  if (piece.out.size() > kLargestPiece || piece.offset > size ||
      piece.out.size() > size - piece.offset) {
    return nullptr;
  }
  const std::byte* start = piece.file->AddressForKernel();
  return start != nullptr ? start + piece.offset : nullptr;
}

// Prefetches the start of a piece, or the kernel would wait for each piece's memory in turn. A
// prefetch never faults, and the CPU's own prefetcher follows the rest of the piece.
void Prefetch(const std::byte* address, size_t size) {
  for (size_t at = 0; at < std::min<size_t>(size, 1 << 10); at += 64)
    __builtin_prefetch(address + at, 0, 2);
}

// Copies at most IOV_MAX pieces. Returns false if some were not copied in full.
bool TryGather(std::span<const FilePiece> pieces) {
  std::vector<iovec> from;
  std::vector<iovec> to;  // adjacent outputs are merged, since the kernel pins each separately
  from.reserve(pieces.size());
  const std::byte* end = nullptr;
  size_t total = 0;
  for (const FilePiece& piece : pieces) {
    const std::byte* address = AddressOf(piece);
    if (address == nullptr) {
      piece.file->Read(piece.offset, piece.out);
      continue;
    }
    Prefetch(address, piece.out.size());
    from.push_back({const_cast<std::byte*>(address), piece.out.size()});
    if (to.empty() || piece.out.data() != end) to.push_back({piece.out.data(), 0});
    to.back().iov_len += piece.out.size();
    end = std::to_address(piece.out.end());
    total += piece.out.size();
  }
  if (total == 0) return true;
  const ssize_t got =
      process_vm_writev(ThreadId(), from.data(), from.size(), to.data(), to.size(), 0);
  if (got < 0 && (errno == EPERM || errno == ENOSYS)) is_refused = true;
  return got == static_cast<ssize_t>(total);
}

}  // namespace

void ReadScattered(std::span<const FilePiece> pieces) {
  while (!pieces.empty()) {
    const auto some = pieces.first(std::min<size_t>(pieces.size(), IOV_MAX));
    // Plain reads say what is wrong with a file, and work where a sandbox refuses the call.
    if (some.size() < kFewestPieces || is_refused || !TryGather(some)) ReadEach(some);
    pieces = pieces.subspan(some.size());
  }
}

}  // namespace headrace
