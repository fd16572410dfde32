#include "formats/spool/pack_cache.h"

#include <cerrno>
#include <numeric>
#include <tuple>

#include "base/fingerprint.h"
#include "base/text.h"
#include "formats/format.h"
#include "index/by_file.h"
#include "io/cache_folder.h"
#include "io/file_sink.h"
#include "io/path_lock.h"
#include "io/paths.h"

namespace headrace {
namespace {

// Raise this whenever the same file would give other rows or findings.
constexpr int kPackCacheVersion = 2;

constexpr std::string_view kVersionKey = "rows.version";
constexpr std::string_view kSourceKey = "rows.source";
constexpr std::string_view kFindingsKey = "rows.findings";

constexpr std::string_view kCacheAdvice =
    "set HEADRACE_CACHE to a folder with room, or read in order with schema=, which needs no pack";

std::string VersionOf(const FileSource& file) {
  const auto [size, modified_ns, changed_ns, ends] = file.version();
  return fmt::format("{} {} {} {} {}", kPackCacheVersion, size, modified_ns, changed_ns, ends);
}

}  // namespace

void AppendNesting(const Nesting& nesting, Buffer& out) {
  const auto append_names = [&](const auto& names) {
    AppendVarint(names.size(), out);
    for (const std::string& name : names) AppendText(name, out);
  };
  append_names(nesting.json);
  AppendVarint(nesting.lists.size(), out);
  for (const auto& [list, columns] : nesting.lists) {
    AppendText(list, out);
    append_names(columns);
  }
}

Nesting ReadNesting(ByteCursor& in) {
  const auto read_names = [&](auto& names) {
    for (size_t left = in.Count("a count of names"); left > 0; --left)
      names.insert(names.end(), std::string(in.Text("a name")));
  };
  Nesting nesting;
  read_names(nesting.json);
  for (size_t left = in.Count("a count of lists"); left > 0; --left)
    read_names(nesting.lists[std::string(in.Text("a name"))]);
  return nesting;
}

std::string SourceOfCachedPack(const std::filesystem::path& path) {
  try {
    return PackFile(FileSource::Open(path)).footer.metadata[std::string(kSourceKey)];
  } catch (const Error&) {
    return "";
  }
}

PackCache::PackCache(const PartFormat& format, Opening opening, std::optional<Nesting> nesting)
    : format_(format),
      opening_(std::move(opening)),
      choice_(FirstChoice(format, opening_)),
      nesting_(std::move(nesting)) {
  RefusePayload(opening_);
}

// A pack is named by its file's path, so that a new version of the file replaces the old one's.
std::filesystem::path PackCache::PathOf(const Request& request) const {
  const FileSource& file = *opening_.files[request.file];
  const std::optional<std::filesystem::path> folder = CacheFolder();
  if (!folder)
    throw IoError({file.name()}, ENOENT, fmt::format("there is no cache folder; {}", kCacheAdvice));

  const OpenOptions& options = opening_.options;
  Opening reading({}, {.columns = options.columns,
                       .schema = options.schema,
                       .skip_damage = options.skip_damage,
                       .format = options.format,
                       .as_json = options.as_json,
                       .casts = options.casts});
  if (options.schema) reading.options.defaults = options.defaults;
  reading.manifest.columns = opening_.WithFiles({request.file, request.file + 1}).manifest.columns;
  Buffer recipe;
  reading.AppendTo(recipe);
  AppendNesting(request.nesting, recipe);
  AppendText(WithoutTags(RealPath(file.path())), recipe);
  return *folder / fmt::format("{:016x}.rows", HashBytes(recipe.bytes()));
}

PackMetadata PackCache::Label(size_t file, const Findings& findings) const {
  Buffer saved;
  findings.AppendTo(saved);
  return {{std::string(kVersionKey), VersionOf(*opening_.files[file])},
          {std::string(kSourceKey), WithoutTags(opening_.files[file]->path())},
          {std::string(kFindingsKey), std::string(AsText(saved.bytes()))}};
}

std::optional<PackCache::Entry> PackCache::Find(const Request& request) const {
  const std::filesystem::path path = PathOf(request);
  const FileSource& file = *opening_.files[request.file];
  if (!PathExists(path)) return std::nullopt;
  try {
    PackFile pack(PreferMapped(FileSource::Open(path, opening_.options.mmap), true));
    PackMetadata label = std::exchange(pack.footer.metadata, {});
    if (label[std::string(kVersionKey)] != VersionOf(file)) return std::nullopt;
    ByteCursor in(AsBytes(label[std::string(kFindingsKey)]));
    Findings findings = Findings::Read(in, file.name());
    if (request.needs_rows && pack.rows != findings.rows()) return std::nullopt;
    return Entry{std::move(pack), std::move(findings)};
  } catch (const Error&) {
    return std::nullopt;
  }
}

void PackCache::Build(const Request& request, unsigned threads, ProgressMeter& meter) const {
  const Request alone{request.file};
  const std::optional<Entry> first = request.nesting != Nesting() ? Find(alone) : std::nullopt;
  ColumnChoice choice = choice_;
  choice.nesting.lists = request.nesting.lists;
  choice.nesting.json.insert(request.nesting.json.begin(), request.nesting.json.end());
  if (first)
    choice.nesting.json.insert(first->findings.json().begin(), first->findings.json().end());

  RereadAsNeeded(choice, [&] {
    FileSink sink(PathOf(request), {.sync = false});
    LooseWriter writer(sink, choice, GivenSchema(opening_), /*codec=*/std::nullopt);
    WriteParts(PartsOf(format_, opening_, request.file, choice, &meter), choice, threads, writer);
    writer.Finish(Label(request.file, writer.findings()));
    sink.Commit();
  });
  if (!first) return;
  // Of the first pack, only the findings are still needed.
  FileSink sink(PathOf(alone), {.sync = false});
  PackWriter(sink, {}).Finish(Label(request.file, first->findings));
  sink.Commit();
}

// A pack appears only once it is whole, so the files that were finished outlast a kill.
void PackCache::BuildAll(std::span<const Request> requests) const {
  constexpr unsigned kMostThreads = 16;  // each holds a few batches
  std::vector<uint64_t> sizes;
  uint64_t needed = 0;
  for (const Request& request : requests) {
    sizes.push_back(opening_.files[request.file]->size());
    needed += format_.pack_size(*opening_.files[request.file]);
  }
  const std::filesystem::path folder = PathOf(requests[0]).parent_path();
  TrimCache();
  // What a choice of columns takes is not known.
  if (const uint64_t room = RoomIn(folder).value_or(UINT64_MAX); room < needed && !choice_.names) {
    throw IoError({folder}, ENOSPC,
                  fmt::format("the packs of {} need about {}, but only {} is free",
                              Counted(sizes.size(), "file"), HumanSize(needed), HumanSize(room)));
  }
  const PathLock speaker(PathOf({0}).replace_extension(".notice"), PathLock::IfTaken::kGiveUp);
  // Another process may have told of these packs, and finished them, since they were looked for.
  const auto is_built = [&](const Request& request) { return Find(request).has_value(); };
  if (!speaker.gave_up() && !std::ranges::all_of(requests, is_built) && !has_told_.exchange(true)) {
    ProgressMeter::Tell(fmt::format(
        "packing {} once, for random access: {} {} in {}, which `headrace cache` lists and clears",
        Counted(sizes.size(), opening_.options.format + " file"),
        choice_.names ? "up to about" : "about", HumanSize(needed), Printable(folder.native())));
  }

  ProgressMeter meter("packing", ProgressUnit::kBytes, std::reduce(sizes.begin(), sizes.end()));
  const auto build = [&](uint64_t i, unsigned threads, PathLock::IfTaken if_taken) {
    const PathLock lock(PathOf(requests[i]), if_taken);
    if (lock.gave_up()) return std::optional<bool>();
    if (!Find(requests[i])) Build(requests[i], threads, meter);
    return std::optional(true);
  };
  ShareOutFiles(
      sizes, std::min(opening_.threads(), kMostThreads), [](uint64_t /*i*/) { return false; },
      build, [](uint64_t /*i*/, bool /*is_done*/) {});
}

std::vector<PackCache::Entry> PackCache::Get(std::span<const Request> requests) const {
  // Another process may clear the cache meanwhile.
  constexpr int kMostAttempts = 3;
  for (int attempt = 0;; ++attempt) {
    std::vector<Entry> entries;
    std::vector<Request> missing;
    for (const Request& request : requests) {
      CheckInterrupt();
      std::optional<Entry> entry = Find(request);
      entry ? entries.push_back(std::move(*entry)) : missing.push_back(request);
    }
    if (missing.empty()) return entries;
    const std::filesystem::path path = PathOf(missing[0]);
    if (attempt == kMostAttempts) throw IoError({path}, EIO, "the pack cannot be read back");
    try {
      BuildAll(missing);
    } catch (const IoError& error) {
      if (!error.location().file.starts_with(path.parent_path().native())) throw;
      throw IoError(error.location(), error.errnum(),
                    fmt::format("{}; {}", error.reason(), kCacheAdvice));
    }
  }
}

std::vector<Findings> PackCache::ReadAlone() const {
  std::vector<Request> requests;
  for (size_t file = 0; file < opening_.files.size(); ++file) requests.push_back({file});
  std::vector<Findings> findings;
  for (Entry& entry : Get(requests)) findings.push_back(std::move(entry.findings));
  return findings;
}

// Each file is first read alone. One that the others show to need another nesting is read again.
PackCache::Outcome PackCache::Settle(std::vector<Findings> alone) const {
  if (alone.empty()) alone = ReadAlone();
  std::vector<Findings> current = alone;
  ColumnChoice choice = choice_;
  Outcome outcome{.by_file = std::vector<Nesting>(alone.size())};
  while (true) {
    if (!nesting_) {
      outcome.findings =
          JoinFindings(current, choice, [&](size_t file) { return opening_.files[file]->name(); });
    }
    outcome.nesting = nesting_.value_or(choice.nesting);
    std::vector<Request> requests;
    for (size_t file = 0; file < alone.size(); ++file) {
      const Nesting own = alone[file].Affecting(outcome.nesting);
      if (std::exchange(outcome.by_file[file], own) != own) requests.push_back({file, own});
    }
    if (requests.empty()) break;
    std::vector<Entry> entries = Get(requests);
    for (size_t i = 0; i < requests.size(); ++i)
      current[requests[i].file] = std::move(entries[i].findings);
  }
  if (opening_.options.schema) std::ignore = outcome.findings.Columns(choice_);  // which checks it
  for (const Findings& findings : current) outcome.rows.push_back(findings.rows());
  return outcome;
}

const PackCache::Outcome& PackCache::outcome(std::vector<Findings> alone) const {
  return outcome_.Get([&] { return Settle(std::move(alone)); });
}

bool PackCache::IsWarm() const {
  for (size_t file = 0; peek() == nullptr && file < opening_.files.size(); ++file) {
    if (!CacheFolder() || !Find({file})) return false;
  }
  return true;
}

std::vector<PackFile> PackCache::Packs() const {
  std::vector<Request> requests;
  for (const Nesting& nesting : outcome().by_file)
    requests.push_back({requests.size(), nesting, /*needs_rows=*/true});
  std::vector<PackFile> packs;
  for (Entry& entry : Get(requests)) packs.push_back(std::move(entry.pack));
  return packs;
}

}  // namespace headrace
