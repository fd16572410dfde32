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

// Files that take their names together, once all are whole.
//
// Renaming is atomic for one file only. So a notice, which no reader takes for data, first takes
// the name of the first file. Then all the earlier files go, the new ones come, and last the first
// replaces the notice. Wherever that is cut short, what is there is of one version, and opening it
// with its first file fails.
class Outputs {
 public:
  // `inputs` need not exist.
  explicit Outputs(std::vector<std::filesystem::path> inputs = {}, FileSinkOptions options = {})
      : inputs_(std::move(inputs)), options_(options) {}

  // The names for the shards of `path`, still to be added: itself if there is one. Several also
  // replace any shards of that name with another count. Throws UsageError.
  std::vector<std::filesystem::path> NameShards(const std::filesystem::path& path, uint64_t shards);

  // Throws UsageError if `path` is one of the inputs, or was added before.
  Sink& Add(const std::filesystem::path& path);
  // Ends those added so far, so that many shards need little memory and few descriptors.
  void Finish();
  // Also removes the sidecars of the files that these replace, and MXNet's or DALI's index unless
  // something has written it meanwhile. If it throws, local files are as they were.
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
  std::map<std::filesystem::path, std::string> old_indexes_;  // with their stamps
  size_t finished_ = 0;
};

// Throws DataError if `file` is that notice.
void RefuseUnfinished(const Source& file);

}  // namespace headrace
