#include "index/record_index.h"

#include <algorithm>
#include <numeric>

#include "base/progress.h"
#include "index/by_file.h"
#include "index/index_cache.h"

namespace headrace {
namespace {

// How many bytes there are to read of each file.
std::vector<uint64_t> SizesOf(std::span<const RecordFile> files) {
  std::vector<uint64_t> sizes;
  for (const RecordFile& file : files)
    sizes.push_back(file.extent ? file.extent->bytes.size() : file.source->size());
  return sizes;
}

}  // namespace

RecordIndex::RecordIndex(std::span<const RecordFile> files, unsigned threads,
                         std::vector<FileIndex> found) {
  const std::vector<uint64_t> sizes = SizesOf(files);
  ProgressMeter progress("indexing", ProgressUnit::kBytes, std::reduce(sizes.begin(), sizes.end()));
  const auto load = [&](uint64_t i, unsigned own_threads) {
    std::optional<FileIndex> index = found.empty() ? FindIndex(files[i]) : std::move(found[i]);
    if (!index) return BuildIndex(files[i], own_threads, progress);
    progress.Skip(sizes[i]);
    return std::move(*index);
  };
  std::vector<PackFile> packs;
  const auto add = [&](uint64_t i, FileIndex index) {
    const RecordFile& file = files[i];
    file.CheckCount(index.pack.rows);
    if (file.declared_records.value_or(index.pack.rows) != index.pack.rows &&
        index.notes.damage.empty()) {
      damage.push_back({file.name(), file.source->size(), 0,
                        "the record count is not the one in dataset_info.json"});
    }
    rows.Add(index.pack.rows);
    survey.Append(index.notes.survey);
    content.Append(index.notes.content);
    std::ranges::move(index.notes.damage, std::back_inserter(damage));
    packs.push_back(std::move(index.pack));
  };
  ForEachFile(sizes, threads, [&](uint64_t i) { return files[i].is_compressed(); }, load, add);
  if (std::ranges::any_of(files, &RecordFile::is_compressed))
    seeks = std::make_unique<PackSet>(packs, *FileIndex::seek_schema());
  entries = std::make_unique<PackSet>(std::move(packs), *FileIndex::schema());
}

bool RecordSet::has_compressed_files() const {
  return std::ranges::any_of(files_, &RecordFile::is_compressed);
}

bool RecordSet::TryLoadIndex() const {
  if (index_.peek() != nullptr) return true;
  std::vector<FileIndex> found;
  for (const RecordFile& file : files_) {
    std::optional<FileIndex> index = FindIndex(file);
    if (!index) return false;
    found.push_back(std::move(*index));
  }
  index_.Get([&] { return RecordIndex(files_, threads_, std::move(found)); });
  return true;
}

const RecordIndex& RecordSet::index() const {
  const RecordIndex* index = &index_.Get([&] { return RecordIndex(files_, threads_); });
  while (const RecordIndex* next = index->repaired.peek()) index = next;
  return *index;
}

const RecordIndex& RecordSet::Repair(const RecordIndex& damaged,
                                     const std::string& cache_file) const {
  const RecordIndex& rebuilt = damaged.repaired.Get([&] {
    for (size_t i = 0; i < files_.size(); ++i) {
      if (damaged.entries->files()[i].source->name() == cache_file) RemoveCachedIndex(files_[i]);
    }
    return RecordIndex(files_, threads_);
  });
  if (rebuilt.rows.total() != damaged.rows.total())
    throw DataError({files_[0].name()}, "the files changed while they were open; open them again");
  return rebuilt;
}

}  // namespace headrace
