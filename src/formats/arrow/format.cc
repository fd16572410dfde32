#include "formats/arrow/format.h"

#include "formats/arrow/table.h"
#include "formats/spool/cached_table.h"

namespace headrace {
namespace {

constexpr std::string_view kIpcFileMagic = "ARROW1";
// Each message of a stream starts with these bytes and its size, and a size of 0 ends the stream.
constexpr uint32_t kIpcMessageMark = 0xffffffff;

bool IsArrow(const FileSource& file, ByteSpan head) {
  if (AsText(head).starts_with(kIpcFileMagic)) return true;
  if (head.size() < 8 || Load<uint32_t>(head.data()) != kIpcMessageMark) return false;
  const auto size = Load<uint32_t>(&head[4]);
  return kArrowFormat.Names(file.path()) || (size > 0 && size % 8 == 0 && size < file.size());
}

// The library takes a stream that is cut between two batches for a whole one.
void CheckHasEnd(const FileSource& file) {
  if (AsText(file.Head(FileSource::kMagicSize).bytes()).starts_with(kIpcFileMagic)) return;
  Buffer scratch;
  if (file.size() < 8 ||
      Load<uint64_t>(file.View(file.size() - 8, 8, scratch).data()) != kIpcMessageMark) {
    throw DataError(
        {file.name(), file.size()},
        "the file is cut short, or its writer was not closed: the Arrow stream has no end");
  }
}

PartSource ReadIpc(const std::shared_ptr<const FileSource>& file, const ColumnChoice& /*choice*/,
                   bool /*skip_damage*/, ProgressMeter* meter) {
  CheckHasEnd(*file);
  return PartsOfBatches(LentArrowLibrary().ReadIpc(file), file->size(), meter);
}

constexpr PartFormat kIpcParts = {
    .read = ReadIpc,
    .pack_size = [](const FileSource& file) { return file.size() / 2; },
    .has_schema = true,
    .takes_json_type = true};
using CachedIpc = ThroughCache<kIpcParts>;

// Returns null if the file is compressed.
std::shared_ptr<const MappedArrowFile> FindBatches(const std::shared_ptr<const Source>& mapping) {
  struct Owner {
    std::shared_ptr<const Source> mapping;
    MappedArrowFile batches{};
  };
  const auto owner = std::make_shared<Owner>(Owner{mapping});
  for (const LentBatches next = LentArrowLibrary().FindIpcBatches(mapping); auto batch = next();)
    owner->batches.push_back(std::move(batch));
  if (owner->batches.empty()) return nullptr;
  return {owner, &owner->batches};
}

// Returns null for files that are compressed or cannot all be mapped. Those go through packs.
TablePtr TryOpenInPlace(const Opening& opening) {
  RefusePayload(opening);
  if (!opening.manifest.columns.empty()) return nullptr;
  std::vector<std::shared_ptr<const Source>> mappings;
  for (const auto& file : opening.files) {
    if (!mappings.emplace_back(file->Map())) return nullptr;
  }
  ProgressMeter meter("mapping", ProgressUnit::kBytes, opening.bytes());
  MappedArrowFiles files;
  for (const auto& file : opening.files) try {
      CheckHasEnd(*file);
      if (!files.emplace_back(FindBatches(mappings[files.size()]))) return nullptr;
      meter.Advance(file->size());
    } catch (const DataError& error) {
      throw error.Within({file->name()});
    }
  return OpenMappedArrow(opening, FirstChoice(kIpcParts, opening), std::move(files));
}

TablePtr OpenArrow(Opening opening) {
  TablePtr table = TryOpenInPlace(opening);
  return table ? table : CachedIpc::Open(std::move(opening));
}

TablePtr RestoreArrow(Opening opening, ByteCursor& state) {
  if (opening.files.empty()) ThrowUnfitParts();
  // The state of a CachedTable starts with its count of no files.
  if (state.empty() || state.rest()[0] != kMappedArrowState)
    return CachedIpc::Restore(std::move(opening), state);
  state.Take(1, "a mark");
  return OpenArrow(std::move(opening));
}

}  // namespace

const Format kArrowFormat = {.name = "arrow",
                             .extensions = {".arrow", ".feather", ".arrows"},
                             .is_nested = true,
                             .recognizes = IsArrow,
                             .load_library = LoadArrowLibrary,
                             .open = OpenArrow,
                             .restore = RestoreArrow,
                             .spool = CachedIpc::Spool,
                             .verify = CachedIpc::Verify};

}  // namespace headrace
