#include "io/outputs.h"

#include <algorithm>
#include <cerrno>

#include "base/text.h"
#include "base/threads.h"
#include "headrace/error.h"
#include "io/path_lock.h"
#include "io/paths.h"
#include "io/replacement.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNotice =
    "headrace was replacing this file and others of its set, and has not finished.\n";

}  // namespace

void Outputs::RefuseInput(const fs::path& path) {
  const std::optional<std::string> identity = IdentityOf(path);
  if (!identity) return;
  if (!input_identities_) {
    input_identities_.emplace();
    for (const fs::path& input : inputs_) {
      if (const std::optional<std::string> own = IdentityOf(input)) input_identities_->insert(*own);
    }
  }
  if (input_identities_->contains(*identity))
    throw UsageError(Printable(path.native()) + " is an input; write to another name");
}

std::vector<fs::path> Outputs::FindOtherShards() const {
  if (set_name_.empty()) return {};
  std::vector<fs::path> listed;
  try {
    listed = ListFolder(set_name_.parent_path());
  } catch (const IoError& error) {
    if (error.errnum() != ENOENT && error.errnum() != EACCES) throw;
  }
  std::vector<fs::path> others;
  for (const fs::path& path : listed) {
    const std::optional<ShardName> shard = ParseShardName(path);
    if (!shard || shard->count == shards_ || shard->count < 2 ||
        path.filename() != ShardOf(set_name_, shard->number, shard->count).filename()) {
      continue;
    }
    // Side files go first, since only their data shows them to a later writer.
    others.push_back(SidecarPath(path));
    if (path.extension() == ".bin" || path.extension() == ".rec") others.push_back(IdxPath(path));
    others.push_back(path);
  }
  return others;
}

std::vector<fs::path> Outputs::NameShards(const fs::path& path, uint64_t shards) {
  constexpr uint64_t kMost = 1'000'000;
  if (shards == 0 || shards > kMost)
    throw UsageError(fmt::format("shards must be from 1 to {}, got {}", kMost, shards));
  if (shards == 1) return {path};
  set_name_ = AbsolutePath(path);
  shards_ = shards;
  std::vector<fs::path> paths;
  for (uint64_t shard = 0; shard < shards; ++shard) {
    paths.push_back(ShardOf(path, shard, shards));
    RefuseInput(paths.back());  // before any work is done
  }
  for (const fs::path& other : FindOtherShards()) RefuseInput(other);
  return paths;
}

Sink& Outputs::Add(const fs::path& path) {
  RefuseInput(path);
  FileSink& sink = sinks_.emplace_back(path, options_);
  const fs::path named = AbsolutePath(path);
  if (!sink.is_draft()) {
    TryRemove(SidecarPath(named));
    return sink;
  }
  if (!taken_.insert(sink.path()).second)
    throw UsageError(Printable(path.native()) + " would be written twice; use another name");
  sidecars_.push_back(SidecarPath(sink.path()));
  if (sink.path() != named) sidecars_.push_back(SidecarPath(named));
  return sink;
}

void Outputs::Finish() {
  // An open file needs no name yet, and so leaves nothing even if the process is killed.
  const uint64_t most_open = DescriptorLimit() / 8;
  for (; finished_ < sinks_.size(); ++finished_) {
    sinks_[finished_].Finish();
    if (finished_ >= most_open) sinks_[finished_].Close();
  }
}

void Outputs::Commit() {
  Finish();
  std::vector<FileSink*> drafts;
  for (FileSink& sink : sinks_) {
    if (sink.is_draft()) drafts.push_back(&sink);
  }
  // Two writers of one set take turns.
  std::optional<PathLock> lock;
  if (drafts.size() > 1) lock.emplace(set_name_.empty() ? drafts[0]->path() : set_name_);
  std::vector<fs::path> earlier = FindOtherShards();
  earlier.insert(earlier.end(), sidecars_.begin(), sidecars_.end());
  for (const FileSink* draft : drafts) earlier.push_back(draft->path());
  const PathMemory known(earlier);
  if (!drafts.empty()) std::erase(earlier, drafts[0]->path());
  CheckInterrupt();

  Replacement change;
  if (drafts.size() > 1) {
    FileSink notice(drafts[0]->path());
    notice.Write(AsBytes(kNotice));
    notice.Place(change);
    change.Sync();
  }
  for (const fs::path& path : earlier) change.Remove(path);
  change.Sync();
  for (size_t i = drafts.size(); i-- > 0;) {
    if (i == 0) change.SyncBeforeLast();
    drafts[i]->Place(change);
  }
  change.Sync();
  for (FileSink& sink : sinks_) sink.Close();  // those that are written in place
  change.Keep();
}

void RefuseUnfinished(const Source& file) {
  Buffer scratch;
  if (file.size() != kNotice.size() || AsText(file.View(0, file.size(), scratch)) != kNotice)
    return;
  throw DataError({file.name()},
                  "this file and the others of its set are not whole: their writer was stopped, or "
                  "is just now finishing; write them again");
}

}  // namespace headrace
