#include "index/record_index.h"

#include <algorithm>
#include <numeric>

#include "base/progress.h"
#include "index/bundles.h"
#include "index/by_file.h"
#include "index/index_cache.h"

namespace headrace {

RecordIndex::RecordIndex(std::span<const Bundle> bundles, unsigned threads,
                         std::vector<FileIndex> found) {
  std::vector<uint64_t> sizes;
  for (const Bundle files : bundles) {
    sizes.push_back(0);
    for (const RecordFile& file : files) sizes.back() += file.size();
  }
  std::vector<PackFile> packs;
  const auto add = [&](uint64_t i, FileIndex index) {
    Add(bundles[i], index);
    packs.push_back(std::move(index.pack));
  };
  const auto is_compressed = [](Bundle files) { return files[0].is_compressed(); };
  if (found.empty()) {
    ProgressMeter progress("indexing", ProgressUnit::kBytes,
                           std::reduce(sizes.begin(), sizes.end()));
    ShareOutFiles(
        sizes, threads,
        [&](uint64_t i) { return bundles[i].size() == 1 && is_compressed(bundles[i]); },
        [&](uint64_t i, unsigned own_threads, PathLock::IfTaken if_taken) {
          return FindOrBuildIndex(bundles[i], own_threads, if_taken, progress);
        },
        add);
  }
  for (size_t i = 0; i < found.size(); ++i) add(i, std::move(found[i]));
  if (std::ranges::any_of(bundles, is_compressed))
    seeks = std::make_unique<PackSet>(packs, *FileIndex::seek_schema());
  entries = std::make_unique<PackSet>(std::move(packs), *FileIndex::schema());
}

void RecordIndex::Add(Bundle files, FileIndex& index) {
  auto next_damage = index.notes.damage.begin();
  for (size_t i = 0; i < files.size(); ++i) {
    const RecordFile& file = files[i];
    const auto [records, faults] = index.members[i];
    file.CheckCount(records);
    if (file.declared_records.value_or(records) != records && faults == 0) {
      damage.push_back({file.name(), file.source->size(), 0,
                        "the record count is not the one in dataset_info.json"});
    }
    for (uint64_t fault = 0; fault < faults; ++fault) damage.push_back(std::move(*next_damage++));
    rows.Add(records);
  }
  rows_by_bundle.Add(index.pack.rows);
  survey.Append(index.notes.survey);
  content.Append(index.notes.content);
}

std::span<const Bundle> RecordSet::bundles() const {
  return bundles_.Get([&] { return CutIntoBundles(files_); });
}

bool RecordSet::has_compressed_files() const {
  return std::ranges::any_of(files_, &RecordFile::is_compressed);
}

bool RecordSet::TryLoadIndex() const {
  if (index_.peek() != nullptr) return true;
  std::vector<FileIndex> found;
  for (const Bundle files : bundles()) {
    CheckInterrupt();
    std::optional<FileIndex> index = FindIndex(files);
    if (!index) return false;
    found.push_back(std::move(*index));
  }
  index_.Get([&] { return RecordIndex(bundles(), threads_, std::move(found)); });
  return true;
}

const RecordIndex& RecordSet::index() const {
  const RecordIndex* index = &index_.Get([&] { return RecordIndex(bundles(), threads_); });
  while (const RecordIndex* next = index->repaired.peek()) index = next;
  return *index;
}

const RecordIndex& RecordSet::Repair(const RecordIndex& damaged,
                                     const std::string& cache_file) const {
  const RecordIndex& rebuilt = damaged.repaired.Get([&] {
    for (size_t i = 0; i < bundles().size(); ++i) {
      if (damaged.entries->files()[i].source->name() == cache_file)
        RemoveCachedIndexes(bundles()[i][0]);
    }
    return RecordIndex(bundles(), threads_);
  });
  if (rebuilt.rows.total() != damaged.rows.total())
    throw DataError({files_[0].name()}, "the files changed while they were open; open them again");
  return rebuilt;
}

}  // namespace headrace
