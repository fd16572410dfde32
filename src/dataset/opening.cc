#include "dataset/opening.h"

#include <fnmatch.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/fingerprint.h"
#include "base/spelling.h"
#include "base/text.h"
#include "base/threads.h"
#include "column/builder.h"
#include "column/positions.h"
#include "column/serialize.h"
#include "dataset/tfds.h"
#include "headrace/error.h"
#include "io/outputs.h"
#include "io/paths.h"
#include "io/ram_sink.h"
#include "io/read_plan.h"

namespace headrace {
namespace {

void CheckDefault(const Field& field) {
  try {
    if (field.type.default_value) DefaultRow(field.type);
  } catch (const DataError& error) {
    throw UsageError(fmt::format("the default of column {} does not fit: {}", Quoted(field.name),
                                 error.problem()));
  }
}

void CheckSchema(const Schema& schema) {
  if (schema.size() > kMaxColumns) throw UsageError("a schema has at most 100,000 columns");
  std::unordered_set<std::string_view> names;
  for (const Field& field : schema) {
    std::string_view problem = TypeProblem(field.type);
    if (!names.insert(field.name).second) problem = "it is listed twice";
    if (!IsUtf8(field.name)) problem = "its name is not UTF-8";
    if (!problem.empty())
      throw UsageError(fmt::format("column {}: {}", Quoted(field.name), problem));
    CheckDefault(field);
  }
}

std::vector<std::shared_ptr<const FileSource>> OpenFiles(
    std::span<const std::filesystem::path> paths, bool may_map) {
  std::vector<std::shared_ptr<const FileSource>> files = FileSource::OpenAll(paths, may_map);
  // What tells their format, and a pack's footer.
  constexpr uint64_t kEnd = 16 << 10;
  ReadPlan ends;
  for (const auto& file : files) {
    ends.Add(*file, {0, kEnd / 4});
    if (file->path().extension() == ".hrp")
      ends.Add(*file, {file->size() - std::min(file->size(), kEnd), file->size()});
  }
  ends.Fetch();
  for (const auto& file : files) {
    RefuseUnfinished(*file);
    // A writer replaces the first shard before any other. If it is still there, all are its own.
    const std::optional<ShardName> shard = ParseShardName(file->path());
    if (shard && shard->number == 0) file->CheckInPlace();
  }
  return files;
}

// What every machine that mounts a file sees of its version. A time can be set back, so both ends
// of the content count too; a store's own version needs no such help.
std::string Stamp(const FileSource& file) {
  uint64_t hash = 0;
  if (file.object() == nullptr) {
    const uint64_t size = std::min<uint64_t>(file.size(), 4096);
    Buffer scratch;
    for (const uint64_t offset : {uint64_t{0}, file.size() - size})
      hash = HashBytes(file.View(offset, size, scratch), hash);
  }
  return fmt::format("{} {} {:x}", file.size(), file.version().modified_ns, hash);
}

Schema PickColumns(const Schema& all, const std::vector<std::string>& names) {
  const Positions positions(all);
  Schema picked;
  for (const std::string& name : names) {
    const std::optional<size_t> position = positions.Find(name);
    picked.push_back(all[position ? *position : FindField(all, name)]);
  }
  return picked;
}

// A column that must have a value and is not stored fails when a row is read, where other columns'
// names are not known. So one that looks like a slip for a column left out is refused here.
void CheckSpelling(const Schema& chosen, const Schema& given, const Schema& stored) {
  const Positions positions(stored);
  const auto absent = std::ranges::find_if(chosen, [&](const Field& field) {
    return !field.type.nullable && !field.type.default_value && !positions.Find(field.name);
  });
  if (absent == chosen.end()) return;
  std::vector<std::string_view> others = NamesOf(stored);
  std::erase_if(others,
                [listed = Positions(given)](auto name) { return listed.Find(name).has_value(); });
  if (!ClosestName(absent->name, others)) return;
  throw DataError(
      fmt::format("the first rows have no column {}; if that is the name, make it "
                  "nullable or give it a default",
                  QuotedWithHint(absent->name, others)));
}

// A glob fills only columns that can be missing, so that "dense_*" and even "*" are easy to write.
void ApplyDefaults(const OpenOptions& options, const Schema& all, Schema& chosen) {
  if (options.defaults.empty()) return;
  const auto matches = [](const std::string& pattern, const Field& field) {
    return fnmatch(pattern.c_str(), field.name.c_str(), 0) == 0;
  };
  const Positions positions(all);
  std::unordered_map<std::string_view, const Default*> by_name;
  std::vector<const std::pair<std::string, Default>*> globs;
  for (const auto& entry : options.defaults) {
    const std::string& pattern = entry.first;
    if (!positions.Find(pattern) && std::ranges::none_of(all, std::bind_front(matches, pattern))) {
      throw KeyError(fmt::format("the default for {} matches no column; the columns are {}",
                                 QuotedWithHint(pattern, NamesOf(all)), ListNames(all)));
    }
    by_name.try_emplace(pattern, &entry.second);
    if (pattern.find_first_of("*?[\\") != std::string::npos) globs.push_back(&entry);
  }
  const auto default_of = [&](const Field& field) -> const Default* {
    if (const auto named = by_name.find(field.name); named != by_name.end()) return named->second;
    if (field.type.default_value || !(field.type.nullable || options.schema)) return nullptr;
    const auto glob =
        std::ranges::find_if(globs, [&](const auto* each) { return matches(each->first, field); });
    return glob != globs.end() ? &(*glob)->second : nullptr;
  };
  for (Field& field : chosen) {
    const Default* fill = default_of(field);
    if (fill == nullptr) continue;
    if (field.type.dtype == DType::kNull) field.type.dtype = DTypeOf(*fill);
    field.type.default_value = *fill;
    field.type.nullable = false;
  }
}

// The lists that go with the files have an entry for each or none, and there is one kind of source.
bool IsWhole(const Opening& opening) {
  const auto fits = [&](const auto& list) {
    return list.empty() || list.size() == opening.files.size();
  };
  if (opening.pack_in_ram)
    return opening.files.empty() && opening.options.format == "pack" &&
           opening.options.payload.empty();
  return opening.files.empty() != opening.class_folders.empty() && fits(opening.extents) &&
         fits(opening.declared_records);
}

}  // namespace

Opening::Opening(const Discovery& found, OpenOptions given)
    : options(std::move(given)),
      warnings(found.warnings),
      class_folders(found.class_folders),
      tfds_folder(found.tfds_folder),
      declared_records(found.declared_records) {
  if (options.schema) CheckSchema(Choose({}));
  if (!options.image_root.empty()) options.image_root = AbsolutePath(options.image_root);
  warnings.insert(warnings.end(), found.gaps.begin(), found.gaps.end());
  files = OpenFiles(found.files, options.mmap);
  if (!tfds_folder.empty()) declarations = ReadTfdsFeatures(tfds_folder);
}

unsigned Opening::threads() const {
  constexpr unsigned kMost = 256;
  // Those that read from a store mostly wait.
  const unsigned least = !files.empty() && files[0]->object() != nullptr ? 16 : 1;
  return std::min(kMost, options.threads > 0 ? options.threads : std::max(least, DefaultThreads()));
}

uint64_t Opening::bytes() const {
  uint64_t total = pack_in_ram ? pack_in_ram->size() : 0;
  for (const auto& file : files) total += file->size();
  return total;
}

ColumnFilter Opening::Filter() const {
  std::unordered_set<std::string> names;
  if (options.columns) {
    names.insert(options.columns->begin(), options.columns->end());
  } else if (options.schema) {
    for (const Field& field : *options.schema) names.insert(field.name);
  } else {
    return [](const std::string&) { return true; };
  }
  return [names = std::move(names)](const std::string& name) { return names.contains(name); };
}

Schema Opening::Choose(const Schema& stored) const {
  const Schema& all = options.schema ? *options.schema : stored;
  Schema chosen = options.columns ? PickColumns(all, *options.columns) : all;
  ApplyDefaults(options, all, chosen);
  CheckSchema(chosen);
  if (options.schema && !stored.empty()) CheckSpelling(chosen, *options.schema, stored);
  return chosen;
}

std::vector<ColumnSummary> Opening::Summaries(const std::vector<ColumnSummary>& stored,
                                              const Schema& chosen) {
  const Positions positions(stored);
  std::vector<ColumnSummary> summaries;
  for (const Field& field : chosen) {
    if (const auto position = positions.Find(field.name)) summaries.push_back(stored[*position]);
  }
  return summaries;
}

void Opening::AppendTo(Buffer& out) const {
  const auto append_list = [&](const auto& items, auto append) {
    AppendVarint(items.size(), out);
    for (const auto& item : items) append(item);
  };
  const auto append_text = [&](const std::string& text) { AppendText(text, out); };
  append_list(files, [&](const auto& file) { append_text(file->path()); });
  append_list(class_folders, append_text);
  append_list(declared_records, [&](uint64_t count) { AppendVarint(count, out); });
  for (const bool flag : {options.columns.has_value(), options.schema.has_value(),
                          options.skip_damage, options.mmap, is_face_set, keeps_payloads})
    out.AppendValue(flag);
  if (options.columns) append_list(*options.columns, append_text);
  if (options.schema) AppendSchema(*options.schema, out);
  append_list(options.defaults, [&](const auto& entry) {
    append_text(entry.first);
    AppendDefault(entry.second, out);
  });
  for (const std::string& text :
       {tfds_folder.native(), options.image_root.native(), options.format, options.payload})
    append_text(text);
  AppendVarint(options.threads, out);
  append_list(extents, [&](const Extent& extent) { extent.AppendTo(out); });
  for (const auto& file : files) append_text(Stamp(*file));
  AppendSized(pack_in_ram ? ByteSpan(pack_in_ram->memory(), pack_in_ram->size()) : ByteSpan(), out);
}

Opening Opening::Read(ByteCursor& in) {
  const auto read_list = [&](auto& items, auto read) {
    items.resize(in.Count("a list's length"));
    for (auto& item : items) item = read();
  };
  const auto read_text = [&] { return std::string(in.Text("a name")); };
  Discovery found;
  read_list(found.files, read_text);
  read_list(found.class_folders, read_text);
  read_list(found.declared_records, [&] { return in.Varint("a count"); });
  std::array<bool, 6> flags{};
  for (bool& flag : flags) flag = in.VarintUpTo(1, "a flag") == 1;
  const auto [has_columns, has_schema, skip_damage, mmap, is_face_set, keeps_payloads] = flags;
  OpenOptions options{.skip_damage = skip_damage, .mmap = mmap};
  if (has_columns) read_list(options.columns.emplace(), read_text);
  if (has_schema) options.schema = ReadSchema(in);
  read_list(options.defaults, [&] { return std::pair{read_text(), ReadDefault(in)}; });
  found.tfds_folder = read_text();
  options.image_root = read_text();
  options.format = read_text();
  options.payload = read_text();
  options.threads = static_cast<unsigned>(in.VarintUpTo(UINT32_MAX, "the thread count"));

  Opening opening(found, std::move(options));
  opening.is_face_set = is_face_set;
  opening.keeps_payloads = keeps_payloads;
  read_list(opening.extents, [&] { return Extent::Read(in); });
  for (const auto& file : opening.files) {
    if (read_text() != Stamp(*file))
      throw DataError({file->name()},
                      "the file has changed since the data set was opened; open it again");
  }
  if (const ByteSpan pack = in.Sized("a pack"); !pack.empty()) {
    RamSink sink;
    sink.Write(pack);
    opening.pack_in_ram = sink.Finish(std::string(kRamName));
  }
  if (!IsWhole(opening)) throw DataError("the parts of a serialized data set do not fit together");
  return opening;
}

}  // namespace headrace
