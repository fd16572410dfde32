// Opening files, here and again in another process. opening_columns.cc has the rest of Opening.
#include "dataset/opening.h"

#include <algorithm>

#include "base/fingerprint.h"
#include "base/text.h"
#include "base/threads.h"
#include "column/serialize.h"
#include "dataset/tfds.h"
#include "headrace/error.h"
#include "io/outputs.h"
#include "io/paths.h"
#include "io/ram_sink.h"
#include "io/read_plan.h"

namespace headrace {
namespace {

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
  if (options.schema) (void)Choose({});  // checks it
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
  if (!class_folders.empty()) out.AppendValue(listing.value_or(0));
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
  if (!opening.class_folders.empty()) opening.listing = in.Read<uint64_t>("a hash");
  if (const ByteSpan pack = in.Sized("a pack"); !pack.empty()) {
    RamSink sink;
    sink.Write(pack);
    opening.pack_in_ram = sink.Finish(std::string(kRamName));
  }
  if (!IsWhole(opening)) throw DataError("the parts of a serialized data set do not fit together");
  return opening;
}

}  // namespace headrace
