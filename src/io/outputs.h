#pragma once

#include <deque>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "io/file_sink.h"
#include "io/source.h"

namespace headrace {

// A set of output files that get their final names together, once all are complete.
//
// Renaming is atomic for one file only. So a notice, a short text file that no reader takes for
// data, first takes the name of the first file. Then the old files are removed, the new ones are
// renamed into place, and last the first file replaces the notice. Wherever that is interrupted,
// the files present are all of one version, and opening the set with its first file fails.
class Outputs {
 public:
  // `inputs` are the files that must not be overwritten. They need not exist.
  explicit Outputs(std::vector<std::filesystem::path> inputs = {}, FileSinkOptions options = {})
      : inputs_(std::move(inputs)), options_(options) {}

  // Returns the names of the shards of `path`, for the caller to Add(): just `path` if `shards` is
  // 1. With more, Commit() also removes shards of that name with another count. Throws UsageError.
  std::vector<std::filesystem::path> NameShards(const std::filesystem::path& path, uint64_t shards);

  // Starts a file and returns its sink. Throws UsageError if `path` is one of the inputs, or was
  // added before.
  Sink& Add(const std::filesystem::path& path);
  // Finishes the files added so far, so that many shards need little memory and few descriptors.
  void Finish();
  // Gives every file its final name. Also removes the sidecar indexes of the files that they
  // replace, and MXNet's or DALI's index unless something has written it meanwhile. If this throws,
  // local files are unchanged.
  void Commit();

 private:
  void RefuseInput(const std::filesystem::path& path);
  [[nodiscard]] std::vector<std::filesystem::path> FindOtherShards() const;

  std::vector<std::filesystem::path> inputs_;
  std::optional<std::set<std::string>> input_identities_;
  FileSinkOptions options_;
  std::filesystem::path set_name_;  // empty unless there are shards
  uint64_t shards_ = 1;
  std::deque<FileSink> sinks_;
  std::set<std::filesystem::path> taken_;
  std::vector<std::filesystem::path> sidecars_;
  std::map<std::filesystem::path, std::string> old_indexes_;  // each with its StampOf()
  size_t finished_ = 0;
};

// Throws DataError if `file` is the notice of an unfinished Outputs::Commit().
void RefuseUnfinished(const Source& file);

}  // namespace headrace
