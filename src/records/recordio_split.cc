#include <deque>

#include "base/text.h"
#include "headrace/error.h"
#include "headrace/recordio.h"
#include "io/file_source.h"
#include "records/recordio.h"

namespace headrace {

struct RecordIOSplit::Impl {
  struct FileExtent {
    std::shared_ptr<const Source> file;
    Range rest;
  };

  std::deque<FileExtent> pieces;
  Buffer bytes;
};

RecordIOSplit::RecordIOSplit(const std::vector<std::filesystem::path>& files, unsigned part_index,
                             unsigned num_parts)
    : impl_(std::make_unique<Impl>()) {
  if (part_index >= num_parts)
    throw UsageError(
        fmt::format("part {} is out of range for {}", part_index, Counted(num_parts, "part")));
  std::vector<std::shared_ptr<const Source>> sources;
  uint64_t total = 0;
  for (const std::filesystem::path& path : files) {
    const Source& file = *sources.emplace_back(FileSource::Open(path));
    if (file.size() % 4 != 0)
      throw DataError({file.name(), file.size()},
                      "the file is cut short: its size is no multiple of 4");
    total += file.size();
  }
  uint64_t before = 0;
  for (const auto& file : sources) {
    const auto start_of = [&](uint64_t part) {
      const uint64_t nominal = recordio::NominalStart(total, part, num_parts);
      return nominal <= before ? 0 : recordio::FindRecord(*file, nominal - before);
    };
    const Range range{start_of(part_index), start_of(uint64_t{part_index} + 1)};
    before += file->size();
    if (range.size() == 0) continue;
    impl_->pieces.push_back({file, range});
  }
}

RecordIOSplit::RecordIOSplit(RecordIOSplit&&) noexcept = default;
RecordIOSplit& RecordIOSplit::operator=(RecordIOSplit&&) noexcept = default;
RecordIOSplit::~RecordIOSplit() = default;

bool RecordIOSplit::NextChunk(ByteSpan* chunk) {
  // A chunk is small enough to be in the L2 cache still when the caller reads it.
  constexpr uint64_t kChunkSize = 96 << 10;
  if (impl_->pieces.empty()) return false;
  auto& [file, rest] = impl_->pieces.front();
  *chunk = recordio::ReadRecords(*file, rest, kChunkSize, impl_->bytes);
  rest.begin += chunk->size();
  if (rest.size() == 0) impl_->pieces.pop_front();
  return true;
}

}  // namespace headrace
