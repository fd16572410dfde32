#include "varlen/segment.h"

#include <atomic>

#include "base/crc.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr size_t kCheckedEndSize = sizeof(uint64_t) + kChecksumSize;

std::atomic_ref<uint32_t> CrcOf(std::byte* entry) {
  return std::atomic_ref(*reinterpret_cast<uint32_t*>(entry + kCheckedEndSize));
}

uint64_t EndOf(const VarLenSegment& segment, uint64_t row) {
  const std::byte* entry = segment.Entry(row);
  if (segment.in_file) StripChecksum({entry, kCheckedEndSize}, row, "a row's entry");
  return Load<uint64_t>(entry);
}

}  // namespace

uint32_t VarLenRowCrc(uint64_t row, ByteSpan bytes) {
  return Crc32c(bytes, static_cast<uint32_t>(row + 1));
}

bool VarLenSegment::Holds(uint64_t end_row, uint64_t end_offset) const {
  const uint64_t room = size - kHeaderSize;
  const uint64_t rows = end_row - first_row;
  return rows <= room / EntrySize(in_file) &&
         end_offset - first_offset <= room - rows * EntrySize(in_file);
}

Range VarLenSegment::Find(uint64_t row) const {
  const Range range{row == first_row ? first_offset : EndOf(*this, row - 1), EndOf(*this, row)};
  if (range.begin < first_offset || range.begin > range.end || !Holds(row + 1, range.end))
    throw DataError("the row does not lie within its segment; the file is damaged");
  return range;
}

void VarLenSegment::Write(uint64_t row, uint64_t offset, ByteSpan values) const {
  std::byte* entry = Entry(row);
  Store<uint64_t>(offset + values.size(), entry);
  if (in_file) Store(VarLenRowCrc(row, {entry, sizeof(uint64_t)}), entry + sizeof(uint64_t));
  Overwrite(row, offset, values);
}

void VarLenSegment::Overwrite(uint64_t row, uint64_t offset, ByteSpan values) const {
  if (!values.empty()) std::memmove(At(offset), values.data(), values.size());
  if (!in_file) return;
  // The checksum is computed from our copy, since another thread may be changing `values`.
  const uint32_t crc = VarLenRowCrc(row, {At(offset), values.size()});
  CrcOf(Entry(row)).store(crc, std::memory_order_release);
}

uint32_t VarLenSegment::StoredCrc(uint64_t row) const { return CrcOf(Entry(row)).load(); }

}  // namespace headrace
