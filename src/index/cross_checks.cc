#include "index/cross_checks.h"

#include "base/text.h"
#include "io/paths.h"
#include "io/text_lines.h"
#include "records/mxnet_index.h"

namespace headrace {
namespace {

void CheckSidecar(const RecordFile& file, const Sidecar& sidecar, const FileIndex::Notes& found) {
  sidecar.CheckSize();
  const FileIndex::Notes indexed = FileIndex(sidecar.pack(), {&file, 1}).notes;
  if (found.content.value != indexed.content.value || found.offsets.hash != indexed.offsets.hash)
    throw sidecar.Mismatch("the records are not those that it lists");
}

}  // namespace

std::shared_ptr<const FileSource> FindMxnetIndex(const RecordFile& file) {
  const std::filesystem::path path = IdxPath(file.source->path());
  const bool applies =
      file.has_mxnet_index() && !file.extent && path != file.source->path() && PathExists(path);
  return applies ? FileSource::Open(path) : nullptr;
}

void CheckMxnetIndex(const RecordFile& file, OffsetSum found) {
  if (const auto index = FindMxnetIndex(file)) CheckTextIndex(file, found, *index);
}

void CrossCheck(const RecordFile& file, const std::optional<Sidecar>& sidecar,
                const FileIndex::Notes& found) {
  if (sidecar) CheckSidecar(file, *sidecar, found);
  CheckMxnetIndex(file, found.offsets);
  if (file.extent && file.extent->content.value_or(found.content.value) != found.content.value) {
    throw DataError({file.name(), file.extent->bytes.begin},
                    fmt::format("a record in the next {} has changed since the file was indexed",
                                Counted(file.extent->bytes.size(), "byte")));
  }
}

// A line of MXNet's index is a key and an offset; one of DALI's, an offset and a size.
void CheckTextIndex(const RecordFile& file, OffsetSum found, const Source& index) {
  OffsetSum listed;
  uint64_t last = 0;
  try {
    ReadMxnetIndex(index, [&](std::string_view first, uint64_t second) {
      const std::optional<uint64_t> offset = file.has_mxnet_index() ? second : ParseWhole(first);
      if (!offset) throw DataError("expected an offset, found " + Quoted(first.substr(0, 60)));
      listed.Add(*offset);
      last = std::max(last, *offset);
    });
    if (listed.count > 0 && last >= file.source->size()) {
      throw DataError(
          fmt::format("it lists {}, the last at byte {}, but the data has {} and ends at byte {}",
                      Counted(listed.count, "record"), last, found.count, file.source->size()));
    }
    if (listed.count != found.count) {
      throw DataError(fmt::format("it lists {}, but the data has {}",
                                  Counted(listed.count, "record"), found.count));
    }
    if (listed.hash != found.hash) throw DataError("its offsets are not those of the records");
  } catch (const DataError& error) {
    throw DataError(
        {index.name()},
        fmt::format("{0}; if {1} is whole, rebuild this index with `headrace index --{2} {1}`",
                    error.problem(), Printable(file.name()),
                    file.has_mxnet_index() ? "mxnet" : "dali"));
  }
}

}  // namespace headrace
