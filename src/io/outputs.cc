#include "io/outputs.h"

#include <algorithm>
#include <array>
#include <cerrno>

#include "base/text.h"
#include "base/threads.h"
#include "headrace/error.h"
#include "io/limits.h"
#include "io/path_lock.h"
#include "io/paths.h"
#include "io/replacement.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kNotice =
    "headrace was replacing this file and others of its set, and has not finished.\n";

// Returns the path at which MXNet, Megatron or DALI would keep its index of `data`.
std::optional<fs::path> ForeignIndexOf(const fs::path& data) {
  if (data.extension() == ".rec" || data.extension() == ".bin") return IdxPath(data);
  if (data.filename().native().find(".tfrec") != std::string::npos) return DaliIndexPath(data);
  return std::nullopt;
}

// Returns whether a file other than `data` may also keep its index at `index`.
bool MayBeAnothers(const fs::path& index, const fs::path& data) {
  return std::ranges::any_of(std::array{".bin", ".rec", ".recordio", ""}, [&](const char* ending) {
    const fs::path other = fs::path(index).replace_extension(ending);
    return other != data && (*ending != '\0' || ForeignIndexOf(other) == index) &&
           PathExists(other);
  });
}

// Returns the path and StampOf() of another tool's index of `data`, if both files exist. Skips an
// empty index, which the caller is writing anew, and an .idx beside a .bin, which is Megatron's.
std::optional<std::pair<fs::path, std::string>> FindOldIndex(const fs::path& data) {
  const std::optional<fs::path> index = ForeignIndexOf(data);
  const std::optional<std::string> stamp = index ? StampOf(*index) : std::nullopt;
  if (!stamp || !PathExists(data) || data.extension() == ".bin" || MayBeAnothers(*index, data))
    return std::nullopt;
  return std::pair(*index, *stamp);
}

// Returns `path` and, if it is a link, its target. Side files may lie beside either.
std::vector<fs::path> NamesOf(const fs::path& path) {
  std::vector<fs::path> names = {AbsolutePath(path)};
  std::error_code error;
  if (IsUrl(path) || !fs::is_symlink(path, error)) return names;
  if (fs::path real = fs::canonical(path, error); !error) names.push_back(std::move(real));
  return names;
}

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
    // Side files are removed first, since a later writer finds them only through their data file.
    others.push_back(SidecarPath(path));
    if (const std::optional<fs::path> index = ForeignIndexOf(path);
        index && !MayBeAnothers(*index, path))
      others.push_back(*index);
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
  const std::vector<fs::path> names = NamesOf(path);
  std::map<fs::path, std::string> old_indexes;
  for (const fs::path& name : names) {
    if (const auto found = FindOldIndex(name)) {
      RefuseInput(found->first);
      old_indexes.insert(*found);
    }
  }
  FileSink& sink = sinks_.emplace_back(path, options_);
  if (!sink.is_draft()) {
    for (const fs::path& name : names) TryRemove(SidecarPath(name));
    for (const auto& [index, stamp] : old_indexes) TryRemove(index);
    return sink;
  }
  old_indexes_.merge(old_indexes);
  if (!taken_.insert(sink.path()).second)
    throw UsageError(Printable(path.native()) + " would be written twice; use another name");
  sidecars_.push_back(SidecarPath(sink.path()));
  if (sink.path() != names[0]) sidecars_.push_back(SidecarPath(names[0]));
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
  for (const auto& [index, stamp] : old_indexes_) {
    if (StampOf(index) == stamp) earlier.push_back(index);
  }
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
  for (FileSink& sink : sinks_) sink.Close();  // closes the files that are written in place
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
