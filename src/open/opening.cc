// Opening files, here and again in another process. opening_columns.cc has the rest of Opening.
#include "open/opening.h"

#include <algorithm>

#include "base/text.h"
#include "base/threads.h"
#include "column/serialize.h"
#include "headrace/error.h"
#include "io/limits.h"
#include "io/outputs.h"
#include "io/paths.h"
#include "io/read_plan.h"
#include "open/tfds.h"

namespace headrace {
namespace {

std::vector<std::shared_ptr<const FileSource>> OpenFiles(
    std::span<const std::filesystem::path> paths, bool may_map) {
  std::vector<std::shared_ptr<const FileSource>> files = FileSource::OpenAll(paths, may_map);
  // What tells their format, and a pack's footer.
  constexpr uint64_t kEnd = 16 << 10;
  // What is fetched of all files must fit the cache of remote ranges.
  const uint64_t start = files.size() < 10'000 ? kEnd / 4 : FileSource::kHeadSize;
  ReadPlan ends;
  for (const auto& file : files) {
    ends.Add(*file, {0, start});
    if (file->name().ends_with(".hrp"))
      ends.Add(*file, {file->size() - std::min(file->size(), kEnd), file->size()});
  }
  ends.Fetch();
  for (size_t i = 0; i < files.size(); ++i) {
    RefuseUnfinished(*files[i]);
    // A writer replaces the first shard before any other. If it is still there, all are its own.
    const std::optional<ShardName> shard = ParseShardName(paths[i]);
    if (shard && shard->number == 0) files[i]->CheckInPlace();
  }
  return files;
}

// The part of a file's version that its links, owner and permissions do not change.
std::string Stamp(const FileSource& file) {
  const FileVersion version = file.version();
  return fmt::format("{} {} {:x}", version.size, version.modified_ns, version.ends);
}

}  // namespace

unsigned ThreadCount::count() const {
  constexpr unsigned kMost = 256;
  return std::min(kMost,
                  std::max({chosen, least_default, least_default > 0 ? DefaultThreads() : 0}));
}

void ThrowUnfitParts() {
  throw DataError("the parts of a serialized data set do not fit together");
}

Opening::Opening(const Discovery& found, OpenOptions given)
    : folders(found.folders),
      manifest(found.manifest),
      options(std::move(given)),
      warnings(found.warnings) {
  if (options.schema) (void)Choose({});  // checks it
  if (!options.image_root.empty()) options.image_root = AbsolutePath(options.image_root);
  warnings.insert(warnings.end(), found.gaps.begin(), found.gaps.end());
  files = OpenFiles(found.files, options.mmap);
  if (options.classes && folders.empty())
    throw UsageError(
        "classes is an option for a folder that holds a folder of images for each class");
  if (!manifest.folder.empty()) ReadTfdsFeatures(manifest);
}

ThreadCount Opening::thread_count() const {
  if (options.threads > 0) return {options.threads, 0};
  // Threads that read from a store mostly wait, so there are more of them than cores.
  const auto is_remote = [](const auto& file) { return file->object() != nullptr; };
  return {0, std::ranges::any_of(files, is_remote) ? 16U : 1U};
}

uint64_t Opening::bytes() const {
  uint64_t total = 0;
  for (const auto& file : files) total += file->size();
  return total;
}

Opening Opening::WithFiles(Range kept) const {
  const auto part_of = [&]<class T>(const std::vector<T>& all) {
    const auto part =
        all.empty() ? std::span(all) : std::span(all).subspan(kept.begin, kept.size());
    return std::vector<T>(part.begin(), part.end());
  };
  Opening part({}, options);
  part.files = part_of(files);
  part.manifest = {manifest.folder, part_of(manifest.records), manifest.classes,
                   manifest.declarations};
  for (const auto& [name, has_integers, values] : manifest.columns)
    part.manifest.columns.push_back({name, has_integers, part_of(values)});
  return part;
}

void Opening::AppendTo(Buffer& out) const {
  const auto append_list = [&](const auto& items, auto append) {
    AppendVarint(items.size(), out);
    for (const auto& item : items) append(item);
  };
  const auto append_text = [&](const std::string& text) { AppendText(text, out); };
  append_list(files, [&](const auto& file) { append_text(file->path_text()); });
  append_list(folders, append_text);
  append_list(manifest.records, [&](uint64_t count) { AppendVarint(count, out); });
  for (const bool flag : {options.columns.has_value(), options.schema.has_value(),
                          options.skip_damage, options.mmap, options.classes.has_value()})
    out.AppendValue(flag);
  if (options.classes) append_list(*options.classes, append_text);
  if (options.columns) append_list(*options.columns, append_text);
  if (options.schema) AppendSchema(*options.schema, out);
  append_list(options.defaults, [&](const auto& entry) {
    append_text(entry.first);
    AppendDefault(entry.second, out);
  });
  append_list(options.as_json, append_text);
  append_list(options.casts, [&](const auto& entry) {
    append_text(entry.first);
    AppendType({entry.second, {}, true}, out);
  });
  AppendType({options.dtype.value_or(DType::kNull), {}, true}, out);
  out.AppendValue(options.eos.has_value());
  if (options.eos) out.AppendValue(*options.eos);
  append_list(manifest.columns, [&](const FolderColumn& column) {
    append_text(column.name);
    out.AppendValue(column.has_integers);
    for (const auto& value : column.values) append_text(value ? '=' + *value : "");
  });
  for (const std::string& text :
       {manifest.folder.native(), options.image_root.native(), options.format, options.payload})
    append_text(text);
  AppendVarint(options.threads, out);
  for (const auto& file : files) append_text(Stamp(*file));
}

Opening Opening::Read(ByteCursor& in) {
  const auto read_list = [&](auto& items, auto read) {
    items.resize(in.Count("a list's length"));
    for (auto& item : items) item = read();
  };
  const auto read_text = [&] { return std::string(in.Text("a name")); };
  Discovery found;
  read_list(found.files, read_text);
  read_list(found.folders, read_text);
  read_list(found.manifest.records, [&] { return in.Varint("a count"); });
  std::array<bool, 5> flags{};
  for (bool& flag : flags) flag = in.VarintUpTo(1, "a flag") == 1;
  const auto [has_columns, has_schema, skip_damage, mmap, has_classes] = flags;
  OpenOptions options{.skip_damage = skip_damage, .mmap = mmap};
  if (has_classes) read_list(options.classes.emplace(), read_text);
  if (has_columns) read_list(options.columns.emplace(), read_text);
  if (has_schema) options.schema = ReadSchema(in);
  read_list(options.defaults, [&] { return std::pair{read_text(), ReadDefault(in)}; });
  read_list(options.as_json, read_text);
  for (size_t left = in.Count("the cast count"); left > 0; --left) {
    const std::string name = read_text();
    options.casts[name] = ReadType(in).dtype;
  }
  if (const DType dtype = ReadType(in).dtype; dtype != DType::kNull) options.dtype = dtype;
  if (in.VarintUpTo(1, "a flag") == 1) options.eos = in.Read<int64_t>("a token");
  read_list(found.manifest.columns, [&] {
    FolderColumn column{read_text(), in.VarintUpTo(1, "a flag") == 1};
    while (column.values.size() < found.files.size()) {
      const std::string text = read_text();
      column.values.push_back(text.empty() ? std::nullopt : std::optional(text.substr(1)));
    }
    return column;
  });
  found.manifest.folder = read_text();
  options.image_root = read_text();
  options.format = read_text();
  options.payload = read_text();
  options.threads = static_cast<unsigned>(in.VarintUpTo(UINT32_MAX, "the thread count"));

  Opening opening(found, std::move(options));
  for (const auto& file : opening.files) {
    if (read_text() != Stamp(*file))
      throw DataError({file->name()},
                      "the file has changed since the data set was opened; open it again");
  }
  if (!found.manifest.records.empty() && found.manifest.records.size() != found.files.size())
    ThrowUnfitParts();
  return opening;
}

}  // namespace headrace
