#include "pack/file.h"

#include "base/crc.h"
#include "base/text.h"
#include "headrace/error.h"

namespace headrace {
namespace {

uint64_t ReadFooterSize(ByteSpan trailer, uint64_t room) {
  if (!AsText(trailer).ends_with(kPackMagic)) {
    throw DataError("the pack does not end with its trailer; the file is cut short or damaged");
  }
  const auto size = Load<uint64_t>(
      StripChecksum(trailer.first(trailer.size() - kPackMagic.size()), 0, "trailer").data());
  if (size > room) throw DataError(fmt::format("a footer of {} bytes does not fit the file", size));
  return size;
}

PackFooter ReadWhole(const Source& source) {
  CheckPackVersion(source, ReadPackVersion(source));
  return ReadPackFooter(source);
}

}  // namespace

PackFile::PackFile(const std::shared_ptr<const Source>& from) : PackFile(from, ReadWhole(*from)) {}

PackFile::PackFile(std::shared_ptr<const Source> from, PackFooter contents)
    : source(std::move(from)), footer(std::move(contents)) {
  for (const PackFooter::Group& group : footer.groups) rows += group.rows;
}

uint32_t ReadPackVersion(const Source& source) {
  Buffer scratch;
  try {
    if (source.size() < kPackHeaderSize) throw DataError("the pack is cut short");
    const ByteSpan header = source.View(0, kPackHeaderSize, scratch);
    if (!AsText(header).starts_with(kPackMagic)) throw DataError("this is not a pack");
    return Load<uint32_t>(StripChecksum(header, 0, "header").data() + kPackMagic.size());
  } catch (const DataError& error) {
    throw error.Within({source.name(), 0});
  }
}

void CheckPackVersion(const Source& source, uint32_t version) {
  if (version >= 1 && version <= kPackVersion) return;
  throw DataError({source.name(), 0},
                  fmt::format("pack version {} is unknown; a newer headrace may read it", version));
}

PackFooter ReadPackFooter(const Source& source) {
  Buffer scratch;
  uint64_t at = source.size();
  try {
    if (at < kPackHeaderSize + kPackTrailerSize) throw DataError("the pack is cut short");
    at -= kPackTrailerSize;
    const uint64_t size =
        ReadFooterSize(source.View(at, kPackTrailerSize, scratch), at - kPackHeaderSize);
    at -= size;
    ByteCursor in(StripChecksum(source.View(at, size, scratch), 0, "footer"));
    PackFooter footer = PackFooter::Read(in);

    uint64_t end = kPackHeaderSize;
    bool fits = true;
    for (PackFooter::Group& group : footer.groups) {
      fits = fits && group.size <= at - end;
      group.offset = std::exchange(end, end + group.size);
    }
    if (!fits || end != at)
      throw DataError("the row groups do not fill the file; bytes were added or removed");
    return footer;
  } catch (const DataError& error) {
    throw error.Within({source.name(), at});
  }
}

}  // namespace headrace
