#include "index/intact_records.h"

#include <algorithm>

#include "base/row_steps.h"
#include "base/text.h"
#include "column/builder.h"
#include "index/file_index.h"
#include "io/paths.h"
#include "pack/reader.h"

namespace headrace {
namespace {

// Takes a record for intact if a sidecar lists its size and checksum after those of the last one,
// wherever it now lies. Those that follow the whole list are left to the framing.
class ListedRecords {
 public:
  ListedRecords(const RecordFile& file, const Sidecar& sidecar) : file_(file) {
    const PackSet listed({sidecar.pack()}, *FileIndex::schema());
    PackCursor cursor(listed);
    for (RowSteps steps({0, listed.rows()}); steps.Next();) {
      const Batch batch = EmptyBatch(FileIndex::schema());
      cursor.Read(steps.rows(), batch.columns);
      const auto checks = batch.columns[FileIndex::kCheck]->Values<uint32_t>();
      for (size_t i = 0; i < checks.size(); ++i) {
        sizes_.push_back(batch.columns[FileIndex::kSize]->Values<uint32_t>()[i]);
        entries_.emplace_back(KeyOf(sizes_.back(), checks[i]), steps.rows()[i]);
      }
    }
    std::ranges::sort(entries_);
  }

  uint64_t operator()(Lookahead& in) {
    if (next_ == sizes_.size()) return file_.framing->measure_intact(in);
    const uint64_t size = MeasureWhole(*file_.framing, in);
    if (size == 0) return size;
    copy_.Clear();
    copy_.Append(in.From(0, size).first(size));
    const uint64_t key = KeyOf(size, file_.framing->unwrap(copy_.As<std::byte>()).check);
    const auto found = std::ranges::lower_bound(entries_, Entry{key, next_});
    // Among millions of checksums, a changed record's may by chance be a later record's.
    const bool stands_for_next = in.position() == end_ && size == sizes_[next_];
    if (found == entries_.end() || found->first != key ||
        (stands_for_next && found->second != next_)) {
      throw DataError(
          fmt::format("{} does not list this record; the file is damaged, or has been replaced",
                      Printable(SidecarPath(file_.name()).native())));
    }
    next_ = found->second + 1;
    end_ = in.position() + size;
    return size;
  }

 private:
  using Entry = std::pair<uint64_t, uint64_t>;  // a key and a record's number

  static uint64_t KeyOf(uint64_t size, uint32_t check) { return size << 32 | check; }

  const RecordFile& file_;
  std::vector<uint32_t> sizes_;
  std::vector<Entry> entries_;
  uint64_t next_ = 0;  // the number after the last record that was taken
  uint64_t end_ = 0;   // of that record
  Buffer copy_;        // since unwrapping moves bytes
};

}  // namespace

RecordSalvager SalvagerFor(const RecordFile& file, const std::optional<Sidecar>& sidecar,
                           SeekPointSink points, std::vector<Damage>& damage) {
  RecordSalvager::Judge judge;
  try {
    if (sidecar && !file.framing->has_checksums) {
      judge = [listed = std::make_shared<ListedRecords>(file, *sidecar)](Lookahead& in) {
        return (*listed)(in);
      };
    }
    if (sidecar) sidecar->CheckSize();
  } catch (const DataError& error) {
    Damage& lost = damage.emplace_back(file.MismatchAsDamage(error));
    if (!file.is_compressed() && sidecar->indexed_size() > lost.offset)
      lost.size = sidecar->indexed_size() - lost.offset;
  }
  return {file.name(), *file.framing, Decompress(file.source, file.compression, std::move(points)),
          file.compressed_size(), std::move(judge)};
}

}  // namespace headrace
