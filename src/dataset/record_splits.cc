// Cutting a RecordTable into pieces that carry their own offsets and schema.
#include "dataset/formats.h"
#include "dataset/record_table.h"
#include "dataset/row_steps.h"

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

Opening RecordTable::BlankPiece(const Reading& how) const {
  Opening blank = opening_;
  blank.files.clear();
  blank.extents.clear();
  blank.declared_records.clear();
  blank.warnings.clear();
  blank.is_face_set = how.hints.is_face_set;
  blank.keeps_payloads = opening_.takes_all();
  blank.options.schema = *how.schema;
  blank.options.skip_damage = false;  // the extents leave it out
  blank.options.columns.reset();
  blank.options.defaults.clear();
  blank.options.payload = how.kind->name;
  return blank;
}

void RecordTable::AddExtents(Range records, RecordCursor& cursor, Opening& piece) const {
  const Partition& files = records_->index().rows;
  const std::vector<Damage>& damage = records_->index().damage;
  while (records.begin < records.end) {
    const size_t file = files.Find(records.begin);
    const RecordFile& whole = records_->files()[file];
    Range run{records.begin, std::min(records.end, files[file].end)};
    const bool needs_content = !whole.framing->has_checksums && whole.HasListedChecks();
    const uint64_t content = needs_content || !damage.empty() ? KeepUnbroken(cursor, run) : 0;
    const uint64_t first = whole.first_record() + run.begin - files[file].begin;
    piece.files.push_back(opening_.files[file]);
    piece.extents.push_back({{cursor.BytesOf(run.begin).begin, cursor.BytesOf(run.end - 1).end},
                             {first, first + run.size()},
                             cursor.SeekPointOf(run.begin),
                             needs_content ? std::optional(content) : std::nullopt});
    records.begin = run.end;
  }
}

std::shared_ptr<const Table> RecordTable::OpenPiece(Opening piece) const {
  if (piece.files.empty()) {
    piece.files = {opening_.files[0]};
    piece.extents = {Extent()};
  }
  return OpenTable(std::move(piece));
}

std::vector<std::shared_ptr<const Table>> RecordTable::Split(uint64_t count) const {
  const Reading& how = reading();
  const Opening blank = BlankPiece(how);
  RecordCursor cursor(*records_);
  ByteMap bytes(*records_);
  std::vector<std::shared_ptr<const Table>> pieces;
  for (uint64_t part = 0; part < count; ++part) {
    Opening piece = blank;
    Range rest{bytes.FirstRecordOf(part, count), bytes.FirstRecordOf(part + 1, count)};
    for (const Range skipped : how.skipped.records) {
      AddExtents({rest.begin, std::min(rest.end, skipped.begin)}, cursor, piece);
      rest.begin = std::max(rest.begin, skipped.end);
    }
    AddExtents(rest, cursor, piece);
    pieces.push_back(OpenPiece(std::move(piece)));
  }
  return pieces;
}

}  // namespace headrace
