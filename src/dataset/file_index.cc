#include "dataset/file_index.h"

#include "base/text.h"
#include "dataset/index_writer.h"
#include "io/file_sink.h"
#include "io/paths.h"
#include "records/mxnet_index.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

// Raise this whenever the same file would be indexed or surveyed differently.
constexpr int kIndexVersion = 2;

// Named by the file's path, so that a new version of the file replaces the old one's index.
std::optional<fs::path> CachePath(const RecordFile& file) {
  const bool has_own_name = !file.extent && !file.name().starts_with("/proc/self/fd/");
  const std::optional<fs::path> folder = has_own_name ? CacheFolder() : std::nullopt;
  if (!folder) return std::nullopt;
  uint64_t hash = file.skip_damage ? 1 : 0;
  const std::string path = RealPath(file.source->path());
  for (const char c : WithoutTags(path)) hash = Mix(hash + static_cast<uint8_t>(c));
  return *folder / fmt::format("{:016x}.hri", hash);
}

// All that survives copying.
std::string SidecarKey(const RecordFile& file) {
  return fmt::format("version {}, {} of {} bytes", kIndexVersion, file.framing->name,
                     file.source->size());
}

std::shared_ptr<const FileSource> FindMxnetIndex(const RecordFile& file) {
  const fs::path path = IdxPath(file.source->path());
  const bool applies =
      file.is_recordio() && !file.extent && path != file.source->path() && PathExists(path);
  return applies ? FileSource::Open(path) : nullptr;
}

std::string CacheKey(const RecordFile& file) {
  std::string key = SidecarKey(file);
  for (const auto& source : {file.source, FindMxnetIndex(file)}) {
    if (!source) continue;
    const FileVersion& version = source->version();
    key += fmt::format(", {} {} {} {}", version.size, version.inode, version.modified_ns,
                       version.changed_ns);
  }
  return key;
}

// We need no .idx, but one that disagrees shows that a file is cut or that two were mixed up.
void CheckMxnetIndex(const RecordFile& file, const FileIndex& index) {
  const std::shared_ptr<const FileSource> theirs = FindMxnetIndex(file);
  if (!theirs) return;
  uint64_t count = 0;
  uint64_t sum = 0;
  try {
    ReadMxnetIndex(*PreferMapped(theirs), [&](std::string_view /*key*/, uint64_t offset) {
      if (offset >= file.source->size())
        throw DataError(fmt::format("offset {} is past the end of the data", offset));
      ++count;
      sum += FileIndex::HashOffset(offset);
    });
    if (count != index.pack.rows)
      throw DataError(fmt::format("it lists {}, but the data has {}", Counted(count, "record"),
                                  index.pack.rows));
    if (sum != index.notes.offset_sum) throw DataError("its offsets are not those of the records");
  } catch (const DataError& error) {
    throw DataError(
        {theirs->name()},
        fmt::format("{0}; if {1} is whole, rebuild this index with `headrace index --mxnet {1}`",
                    error.problem(), Printable(file.name())));
  }
}

FileIndex ReadIndex(PackFile pack, const RecordFile& file) {
  ByteCursor in(AsBytes(pack.footer.metadata["notes"]));
  FileIndex::Notes notes = FileIndex::Notes::Read(in, file.name());
  pack.footer.metadata.clear();
  return {std::move(pack), std::move(notes)};
}

FileIndex ReadSidecar(const fs::path& path, const RecordFile& file) {
  try {
    PackFile pack(PreferMapped(FileSource::Open(path)));
    if (const std::string& key = pack.footer.metadata["key"]; key != SidecarKey(file)) {
      throw DataError(fmt::format("it is the index of another file ({}, not {})", Printable(key),
                                  SidecarKey(file)));
    }
    return ReadIndex(std::move(pack), file);
  } catch (const DataError& error) {
    throw DataError(
        {path, error.location().offset},
        fmt::format("{0}; if {1} is whole, rebuild this index with `headrace index {1}`",
                    error.problem(), Printable(file.name())));
  }
}

std::optional<FileIndex> ReadCached(const RecordFile& file) {
  const std::optional<fs::path> path = CachePath(file);
  if (!path || !PathExists(*path)) return std::nullopt;
  try {
    PackFile pack(PreferMapped(FileSource::Open(*path)));
    if (pack.footer.metadata["key"] != CacheKey(file)) return std::nullopt;
    return ReadIndex(std::move(pack), file);
  } catch (const Error&) {
    return std::nullopt;
  }
}

void WriteIndexFile(const RecordFile& file, unsigned threads, const std::string& key,
                    const fs::path& path, FileSinkOptions options) {
  std::optional<FileSink> sink;
  WriteIndex(file, threads, key, [&]() -> Sink& { return sink.emplace(path, options); });
  sink->Commit();
}

FileIndex BuildUnchecked(const RecordFile& file, unsigned threads) {
  if (const std::optional<fs::path> path = CachePath(file)) {
    try {
      WriteIndexFile(file, threads, CacheKey(file), *path, {.sync = false});
      if (std::optional<FileIndex> index = ReadCached(file)) return std::move(*index);
    } catch (const IoError& error) {
      if (error.location().file == file.name()) throw;  // else the cache is read-only or full
    }
  }
  std::optional<MemorySink> sink;
  WriteIndex(file, threads, "", [&]() -> Sink& { return sink.emplace(); });
  return ReadIndex(PackFile(std::make_shared<MemorySource>("the index of " + file.name(),
                                                           std::move(sink->buffer))),
                   file);
}

}  // namespace

const std::shared_ptr<const Schema>& FileIndex::schema() {
  static const auto kSchema = std::make_shared<const Schema>(Schema{
      {"offset", {DType::kUInt64}}, {"size", {DType::kUInt32}}, {"check", {DType::kUInt32}}});
  return kSchema;
}

const std::shared_ptr<const Schema>& FileIndex::seek_schema() {
  static const auto kSchema = std::make_shared<const Schema>(
      Schema{{"rows_since_seek", {DType::kUInt64}}, {"seek", {DType::kBytes}}});
  return kSchema;
}

void FileIndex::Notes::AppendTo(Buffer& out) const {
  survey.AppendTo(out);
  AppendVarint(offset_sum, out);
  out.AppendValue(content);
  AppendVarint(damage.size(), out);
  for (const Damage& each : damage) {
    AppendVarint(each.offset, out);
    AppendVarint(each.size, out);
    AppendText(each.problem, out);
  }
}

FileIndex::Notes FileIndex::Notes::Read(ByteCursor& in, const std::string& file) {
  Notes notes{Survey::Read(in), {}, in.Varint("a hash"), in.Read<ListHash>("a hash")};
  for (size_t left = in.Count("the damage count"); left > 0; --left) {
    notes.damage.push_back(
        {file, in.Varint("an offset"), in.Varint("a size"), std::string(in.Text("a message"))});
  }
  return notes;
}

std::optional<FileIndex> FileIndex::Find(const RecordFile& file) {
  const fs::path sidecar = SidecarPath(file.source->path());
  // Skipping damage needs a pass of its own, since the sidecar was made before the damage.
  if (!file.extent && !file.skip_damage && PathExists(sidecar)) return ReadSidecar(sidecar, file);
  return ReadCached(file);
}

FileIndex FileIndex::Build(const RecordFile& file, unsigned threads) {
  FileIndex index = BuildUnchecked(file, threads);
  try {
    CheckMxnetIndex(file, index);
  } catch (const DataError& error) {
    if (!index.notes.damage.empty()) return index;  // which explains the difference
    RemoveFromCache(file);
    if (!file.skip_damage) throw;
    index.notes.damage.push_back({file.name(), file.source->size(), 0, error.what()});
  }
  return index;
}

void FileIndex::WriteSidecar(const RecordFile& file, unsigned threads) {
  WriteIndexFile(file, threads, SidecarKey(file), SidecarPath(file.source->path()), {});
}

void FileIndex::RemoveFromCache(const RecordFile& file) {
  if (const std::optional<fs::path> path = CachePath(file)) TryRemove(*path);
}

}  // namespace headrace
