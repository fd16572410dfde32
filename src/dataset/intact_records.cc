#include "dataset/intact_records.h"

#include "base/text.h"
#include "base/threads.h"
#include "dataset/file_index.h"
#include "dataset/sidecar.h"
#include "io/paths.h"
#include "pack/reader.h"
#include "records/salvage.h"

namespace headrace {
namespace {

// Looks for each record that a sidecar lists: where it was, or else as far from the file's end as
// it was, in case bytes before it were lost or added.
class ListedRecords {
 public:
  ListedRecords(const RecordFile& file, const Sidecar& sidecar, std::vector<Damage>& damage)
      : file_(file),
        damage_(damage),
        growth_(file.source->size() - sidecar.indexed_size()),
        entries_({sidecar.pack()}, *FileIndex::schema()) {}

  bool Fill(BlockLimits limits, RecordBlock& block) {
    for (; block.records.size() < limits.records && block.bytes.size() < limits.bytes; ++next_) {
      if (next_ == entries_.rows()) {
        LoseUpTo(file_.source->size());
        return false;
      }
      if (next_ % kStep == 0) ReadEntries();
      const uint64_t offset = Entry<uint64_t>(FileIndex::kOffset);
      if (!Take(offset, block) && growth_ != 0) Take(offset + growth_, block);
    }
    return true;
  }

 private:
  static constexpr uint64_t kStep = 1024;

  void ReadEntries() {
    CheckInterrupt();
    for (const auto& column : batch_.columns) column->Clear();
    cursor_.Read(RowsOf({next_, std::min(next_ + kStep, entries_.rows())}), batch_.columns);
  }

  template <class T>
  [[nodiscard]] T Entry(FileIndex::ColumnNumber column) const {
    return batch_.columns[column]->Values<T>()[next_ % kStep];
  }

  bool Take(uint64_t offset, RecordBlock& block) {
    const Source& source = *file_.source;
    const uint64_t size = Entry<uint32_t>(FileIndex::kSize);
    if (offset < end_ || offset > source.size() || size > source.size() - offset) return false;
    const ByteSpan record = source.View(offset, size, read_);
    copy_.Clear();
    copy_.Append(record);
    try {
      if (file_.framing->unwrap(copy_.As<std::byte>()).check != Entry<uint32_t>(FileIndex::kCheck))
        return false;
    } catch (const DataError&) {
      return false;
    }
    LoseUpTo(offset);
    block.bytes.Append(record);
    block.records.push_back({&file_.name(), next_, offset, size});
    end_ = offset + size;
    first_lost_ = next_ + 1;
    return true;
  }

  void LoseUpTo(uint64_t offset) {
    const uint64_t lost = next_ - first_lost_;
    if (offset == end_ && lost == 0) return;
    std::string what = "these bytes are not records";
    if (lost == 1) what = fmt::format("record {} is not the one", first_lost_);
    if (lost > 1) what = fmt::format("records {} to {} are not those", first_lost_, next_ - 1);
    damage_.push_back({file_.name(), end_, offset - end_,
                       fmt::format("{} that {} lists; the file is damaged, or has been replaced",
                                   what, Printable(SidecarPath(file_.name()).native()))});
  }

  const RecordFile& file_;
  std::vector<Damage>& damage_;
  uint64_t growth_;  // wrapped around if the file has shrunk
  PackSet entries_;
  PackCursor cursor_{entries_};
  Batch batch_ = EmptyBatch(FileIndex::schema());
  uint64_t next_ = 0;        // of the entries
  uint64_t first_lost_ = 0;  // of those since the last that was found
  uint64_t end_ = 0;         // of that one
  Buffer read_;
  Buffer copy_;  // since unwrapping moves bytes
};

}  // namespace

BlockFiller ReadIntactRecords(const RecordFile& file, BlockLimits limits, SeekPointSink points,
                              std::vector<Damage>& damage) {
  try {
    if (file.HasSidecar()) {
      const Sidecar sidecar(*file.source, file.framing->name);
      sidecar.CheckWhole();
      if (!file.framing->has_checksums) {
        return [records = std::make_shared<ListedRecords>(file, sidecar, damage),
                limits](RecordBlock& block) { return records->Fill(limits, block); };
      }
      sidecar.CheckSize();
    }
  } catch (const DataError& error) {
    damage.push_back(file.Doubt(error));
  }
  const auto salvager = std::make_shared<RecordSalvager>(
      file.name(), *file.framing, Decompress(file.source, file.compression, std::move(points)),
      file.compressed_size());
  return [salvager, limits, &damage](RecordBlock& block) {
    return salvager->Fill(limits, block, damage);
  };
}

}  // namespace headrace
