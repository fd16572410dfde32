// Cutting a RecordTable into pieces that carry their own offsets and schema.

#include "base/row_steps.h"
#include "formats/records/table.h"

namespace headrace {
namespace {

// Finds records by their place among the bytes of all files, decompressed and laid end to end.
class ByteMap {
 public:
  explicit ByteMap(const RecordSet& records)
      : alignment_(records.framing().alignment), rows_(records.index().rows), cursor_(records) {
    for (size_t file = 0; file < rows_.parts(); ++file) {
      bytes_.Add(rows_[file].size() == 0 ? 0
                                         : cursor_.BytesOf(rows_[file].end - 1).end -
                                               cursor_.BytesOf(rows_[file].begin).begin);
    }
  }

  // dmlc's rule, for every format: a record belongs to the part in which it starts.
  uint64_t FirstRecordOf(uint64_t part, uint64_t parts) {
    const uint64_t step = CeilDiv(CeilDiv(bytes_.total(), parts), alignment_) * alignment_;
    const uint64_t place = std::min(bytes_.total(), step * part);
    if (place == bytes_.total()) return rows_.total();
    const size_t file = bytes_.Find(place);
    Range rows = rows_[file];
    const uint64_t offset = cursor_.BytesOf(rows.begin).begin + place - bytes_[file].begin;
    while (rows.size() > 0) {
      const uint64_t middle = rows.begin + rows.size() / 2;
      rows = cursor_.BytesOf(middle).begin < offset ? Range{middle + 1, rows.end}
                                                    : Range{rows.begin, middle};
    }
    return rows.begin;
  }

 private:
  uint64_t alignment_;
  const Partition& rows_;
  RecordCursor cursor_;
  Partition bytes_;
};

// Shortens `records`, which are of one file, to those that lie end to end with no damage between.
// Returns the hash of their checks.
uint64_t KeepUnbroken(RecordCursor& cursor, Range& records) {
  ListHash content;
  uint64_t offset = cursor.BytesOf(records.begin).begin;
  for (RowSteps steps(records); steps.Next();) {
    cursor.Seek(steps.rows());
    for (size_t i = 0; i < steps.rows().size(); ++i) {
      if (cursor.offsets()[i] != offset) {
        records.end = steps.rows()[i];
        return content.value;
      }
      content.Add(cursor.checks()[i]);
      offset += cursor.sizes()[i];
    }
  }
  return content.value;
}

}  // namespace

RecordSplit::RecordSplit(const Opening& whole, const PayloadReading& how, bool keeps_payloads)
    : opening_(whole),
      state_{{}, how.hints.is_face_set, keeps_payloads},
      first_file_(whole.files[0]) {
  opening_.files.clear();
  opening_.files.shrink_to_fit();
  opening_.manifest.records.clear();
  opening_.warnings.clear();
  opening_.options.schema = *how.schema;
  opening_.options.skip_damage = false;  // the extents leave the damage out
  opening_.options.columns.reset();
  opening_.options.defaults.clear();
  opening_.options.payload = how.kind->name;
}

void RecordSplit::Add(std::shared_ptr<const FileSource> file, Extent extent) {
  opening_.files.push_back(std::move(file));
  state_.extents.push_back(std::move(extent));
}

TablePtr RecordSplit::Open() && {
  if (opening_.files.empty()) Add(first_file_, {});
  return RecordTable::Open(std::move(opening_), std::move(state_));
}

void ForEachExtent(const RecordSet& set, Range records, RecordCursor& cursor,
                   const std::function<void(size_t file, Extent extent)>& visit) {
  const Partition& files = set.index().rows;
  const std::vector<Damage>& damage = set.index().damage;
  while (records.begin < records.end) {
    const size_t file = files.Find(records.begin);
    const RecordFile& whole = set.files()[file];
    Range run{records.begin, std::min(records.end, files[file].end)};
    const bool needs_content = !whole.framing->has_checksums && whole.HasListedChecks();
    const uint64_t content = needs_content || !damage.empty() ? KeepUnbroken(cursor, run) : 0;
    const uint64_t first = whole.first_record() + run.begin - files[file].begin;
    visit(file, {{cursor.BytesOf(run.begin).begin, cursor.BytesOf(run.end - 1).end},
                 {first, first + run.size()},
                 cursor.SeekPointOf(run.begin),
                 needs_content ? std::optional(content) : std::nullopt});
    records.begin = run.end;
  }
}

Tables RecordTable::Split(uint64_t count) const {
  const PayloadReading& how = reading();
  const RecordSplit blank(opening(), how, takes_all());
  RecordCursor cursor(*set_);
  ByteMap bytes(*set_);
  Tables splits;
  for (uint64_t part = 0; part < count; ++part) {
    RecordSplit split = blank;
    const auto add = [&](size_t file, Extent extent) {
      split.Add(opening().files[file], std::move(extent));
    };
    Range rest{bytes.FirstRecordOf(part, count), bytes.FirstRecordOf(part + 1, count)};
    for (const Range skipped : how.skipped.records) {
      ForEachExtent(*set_, {rest.begin, std::min(rest.end, skipped.begin)}, cursor, add);
      rest.begin = std::max(rest.begin, skipped.end);
    }
    ForEachExtent(*set_, rest, cursor, add);
    splits.push_back(std::move(split).Open());
  }
  return splits;
}

}  // namespace headrace
