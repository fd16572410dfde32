#include "dataset/record_index.h"

#include <algorithm>

#include "base/pipeline.h"

namespace headrace {

RecordIndex::RecordIndex(std::span<const RecordFile> files, unsigned threads) {
  uint64_t total_size = 0;
  for (const RecordFile& file : files) total_size += file.source->size();
  // Files of ordinary size each get a thread. One that would keep the others waiting gets them all,
  // unless it is compressed: that pass is serial.
  const auto is_large = [&](const RecordFile& file) {
    return file.source->size() > std::max<uint64_t>(total_size / threads / 2, 1 << 20) &&
           (files.size() == 1 || !file.is_compressed());
  };
  const auto load = [&](uint64_t i) {
    std::optional<FileIndex> index = FileIndex::Find(files[i]);
    if (!index && !is_large(files[i])) index = FileIndex::Build(files[i], 1);
    return index;
  };
  auto pipeline = InParallel(NumberedTasks(files.size(), load), files.size() > 1 ? threads : 1);
  std::vector<PackFile> packs;
  while (std::optional<std::optional<FileIndex>> loaded = pipeline.Next()) {
    const RecordFile& file = files[packs.size()];
    FileIndex index = *loaded ? std::move(**loaded) : FileIndex::Build(file, threads);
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
  }
  if (std::ranges::any_of(files, &RecordFile::is_compressed))
    seeks = std::make_unique<PackSet>(packs, *FileIndex::seek_schema());
  entries = std::make_unique<PackSet>(std::move(packs), *FileIndex::schema());
}

bool RecordSet::has_compressed_files() const {
  return std::ranges::any_of(files_, &RecordFile::is_compressed);
}

bool RecordSet::IsIndexed() const {
  return index_.peek() != nullptr || std::ranges::all_of(files_, [](const RecordFile& file) {
           return FileIndex::Find(file).has_value();
         });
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
      if (damaged.entries->files()[i].source->name() == cache_file)
        FileIndex::RemoveFromCache(files_[i]);
    }
    return RecordIndex(files_, threads_);
  });
  if (rebuilt.rows.total() != damaged.rows.total())
    throw DataError({files_[0].name()}, "the files changed while they were open; open them again");
  return rebuilt;
}

}  // namespace headrace
