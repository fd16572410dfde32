#include "dataset/table.h"

#include "base/partition.h"
#include "dataset/formats.h"
#include "dataset/opening.h"
#include "dataset/views.h"
#include "io/paths.h"

namespace headrace {
namespace {

[[noreturn]] void RefuseGather() {
  throw UsageError("this view cannot make batches on a GPU; take the view first, then cache it");
}

}  // namespace

void TableReader::Gather(std::span<const uint64_t> /*rows*/, cuda::Gather& /*gather*/) {
  RefuseGather();
}

void TableReader::GatherListParts(size_t /*field*/, std::span<const RowPart> /*parts*/,
                                  Column /*skeleton*/, cuda::Gather& /*gather*/) {
  RefuseGather();
}

std::vector<std::filesystem::path> Table::InputFiles() const {
  const Opening& opened = opening();
  const bool has_idx = FindFormat(opened.options.format).has_idx;
  std::vector<std::filesystem::path> paths;
  for (const auto& file : opened.files) {
    paths.insert(paths.end(), {file->path(), SidecarPath(file->path())});
    if (has_idx) paths.push_back(IdxPath(file->path()));
  }
  if (opened.is_face_set) paths.push_back(paths.at(0).parent_path() / "property");
  for (const char* name : {"dataset_info.json", "features.json"}) {
    if (!opened.tfds_folder.empty()) paths.push_back(opened.tfds_folder / name);
  }
  return paths;
}

std::vector<std::string> Table::warnings() const { return opening().warnings; }

std::vector<std::shared_ptr<const Table>> Table::Split(uint64_t count) const {
  std::vector<std::shared_ptr<const Table>> slices;
  for (uint64_t part = 0; part < count; ++part) {
    const Range own = EvenPart(rows(), part, count);
    slices.push_back(SliceRows(shared_from_this(), own.begin, own.size(), 1));
  }
  return slices;
}

std::shared_ptr<const Table> Table::WithColumns(std::optional<std::vector<std::string>> columns,
                                                Schema schema) const {
  Opening again = opening();
  again.options.columns = std::move(columns);
  again.options.schema = std::move(schema);
  again.options.defaults.clear();
  again.keeps_payloads = false;
  return OpenTable(std::move(again));
}

}  // namespace headrace
