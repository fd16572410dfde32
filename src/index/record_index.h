#pragma once

#include <memory>
#include <vector>

#include "base/lazy.h"
#include "index/file_index.h"
#include "pack/reader.h"
#include "streams/seeking_reader.h"

namespace headrace {

// The indexes of all the files of a data set, as one.
struct RecordIndex {
  // Finds or builds each bundle's index, unless `found` already holds them all.
  RecordIndex(std::span<const Bundle> bundles, unsigned threads, std::vector<FileIndex> found = {});

  Partition rows;  // by file
  Partition rows_by_bundle;
  Survey survey;
  ListHash content;
  std::vector<Damage> damage;
  std::unique_ptr<PackSet> entries;
  std::unique_ptr<PackSet> seeks;  // if any file is compressed
  Lazy<RecordIndex> repaired;      // replaces this one once it has proved damaged

 private:
  void Add(Bundle files, FileIndex& index);
};

// Record files, and their index once something has needed it. Safe on many threads.
class RecordSet {
 public:
  RecordSet(std::vector<RecordFile> files, unsigned threads)
      : files_(std::move(files)), threads_(threads), passed_bytes_(2 * size_t{threads}) {}

  // A set has at least one file.
  [[nodiscard]] std::span<const RecordFile> files() const { return files_; }
  [[nodiscard]] const Framing& framing() const { return *files_[0].framing; }
  [[nodiscard]] bool has_compressed_files() const;
  [[nodiscard]] PassedBytes& passed_bytes() const { return passed_bytes_; }

  // Loads the index if that takes no reading of the files, and says whether it is loaded.
  [[nodiscard]] bool TryLoadIndex() const;
  [[nodiscard]] const RecordIndex& index() const;

  // Builds again the part of `damaged` that lives in the cache file of that name.
  [[nodiscard]] const RecordIndex& Repair(const RecordIndex& damaged,
                                          const std::string& cache_file) const;

 private:
  [[nodiscard]] std::span<const Bundle> bundles() const;

  std::vector<RecordFile> files_;
  unsigned threads_;
  Lazy<std::vector<Bundle>> bundles_;
  Lazy<RecordIndex> index_;
  mutable PassedBytes passed_bytes_;
};

}  // namespace headrace
