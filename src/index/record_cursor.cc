#include "index/record_cursor.h"

#include <algorithm>

#include "base/expansion.h"
#include "base/text.h"
#include "index/index_cache.h"

namespace headrace {
namespace {

// A block is parsed right after it is read, while the L2 cache still holds it.
constexpr uint64_t kBlockBytes = 128 << 10;
// The more of a compressed file's records are read together, the less is inflated twice.
constexpr uint64_t kCompressedBlockBytes = 8 << 20;

}  // namespace

RecordCursor::RecordCursor(const RecordSet& records)
    : records_(records),
      index_(&records.index()),
      entries_(EmptyBatch(FileIndex::schema())),
      compressed_(records.passed_bytes()),
      is_remote_(std::ranges::any_of(records.files(), [](const RecordFile& file) {
        return file.source->object() != nullptr;
      })) {}

void RecordCursor::ReadEntries(bool of_seeks, std::span<const uint64_t> rows, Batch& batch) {
  for (std::string repaired;;) {
    try {
      std::unique_ptr<PackCursor>& cursor = cursors_[of_seeks ? 1 : 0];
      if (!cursor)
        cursor = std::make_unique<PackCursor>(of_seeks ? *index_->seeks : *index_->entries);
      for (const auto& column : batch.columns) column->Clear();
      return cursor->Read(rows, batch.columns);
    } catch (const DataError& error) {
      // A cached index is checked only as it is used, so its damage can show this late.
      if (std::exchange(repaired, error.location().file) == error.location().file) throw;
      index_ = &records_.Repair(*index_, repaired);
      cursors_ = {};
    }
  }
}

void RecordCursor::Seek(std::span<const uint64_t> rows) {
  rows_ = rows;
  next_ = 0;
  ReadEntries(false, rows, entries_);
}

void RecordCursor::FetchAhead() {
  fetched_ = ReadPlan::For(rows_);
  if (!is_remote_ && !fetched_.covers_disks()) return;
  for (size_t i = 0; i < rows_.size(); ++i) {
    const RecordFile& file = records_.files()[index_->rows.Find(rows_[i])];
    const Range bytes{offsets()[i], offsets()[i] + sizes()[i]};
    if (!file.is_compressed()) {
      fetched_.Add(*file.source, bytes);
    } else if (i > 0 && rows_[i] != rows_[i - 1] + 1) {
      // As if nothing had shrunk, and with what a decompressor takes in at a time.
      const SeekPoint point = SeekPointOf(rows_[i]);
      const uint64_t size = bytes.end - point.position + (64 << 10);
      fetched_.Add(*file.source, {point.offset, point.offset + size});
    }
  }
  fetched_.Fetch();
}

void RecordCursor::PlanRuns() {
  const uint64_t limit = index_->seeks ? kCompressedBlockBytes : kBlockBytes;
  runs_.clear();
  block_.Clear();
  uint64_t size = 0;
  for (; next_ < rows_.size() && size < limit; size += sizes()[next_++]) {
    const uint64_t row = rows_[next_];
    const size_t part = index_->rows.Find(row);
    const RecordFile& file = records_.files()[part];
    const uint64_t offset = offsets()[next_];
    block_.records.push_back({&file.name(), file.first_record() + row - index_->rows[part].begin,
                              offset, sizes()[next_]});
    try {
      CheckExpansion(sizes()[next_], file.source->size(), "the record");
    } catch (const DataError& error) {
      throw error.Within(block_.Locate(block_.records.size() - 1));
    }
    if (runs_.empty() || runs_.back().file != part ||
        runs_.back().offset + runs_.back().in_block.size() != offset) {
      runs_.push_back({row, part, offset, {size, size}});
    }
    runs_.back().in_block.end += sizes()[next_];
  }
  block_.bytes.Resize(size);
  if (index_->seeks) std::ranges::sort(runs_, {}, &Run::row);
}

const RecordBlock* RecordCursor::Next() {
  if (is_remote_ && next_ == rows_.size()) fetched_ = {};
  if (next_ == rows_.size()) return nullptr;
  next_ == 0 ? FetchAhead() : CheckInterrupt();
  const size_t first = next_;
  PlanRuns();
  ReadRuns();
  CheckBlock(first);
  return &block_;
}

void RecordCursor::ReadRuns() {
  pieces_.clear();
  for (const Run& run : runs_) {
    const RecordFile& file = records_.files()[run.file];
    const std::span<std::byte> out =
        block_.bytes.As<std::byte>().subspan(run.in_block.begin, run.in_block.size());
    if (file.is_compressed()) {
      Inflate(run, out);
    } else {
      pieces_.push_back({file.source.get(), run.offset, out});
    }
  }
  ReadScattered(pieces_);
}

void RecordCursor::Inflate(const Run& run, std::span<std::byte> out) {
  const RecordFile& file = records_.files()[run.file];
  try {
    compressed_.Read(file.source, file.compression, run.offset, out,
                     [&] { return SeekPointOf(run.row); });
  } catch (const DataError& error) {
    throw error.Within(
        {file.name(), run.offset, file.first_record() + run.row - index_->rows[run.file].begin});
  }
}

void RecordCursor::CheckBlock(size_t first) {
  try {
    block_.Unwrap(records_.framing());
    for (size_t i = 0; i < block_.checks.size(); ++i) {
      if (block_.checks[i] == checks()[first + i]) continue;
      const size_t bundle = index_->rows_by_bundle.Find(rows_[first + i]);
      const Source& index = *index_->entries->files()[bundle].source;
      throw DataError(block_.Locate(i), "the record has changed since the file was indexed in " +
                                            Printable(index.name()));
    }
  } catch (const DataError& error) {
    // So that opening the file again looks at it afresh.
    for (const RecordFile& file : records_.files()) {
      if (file.name() == error.location().file) RemoveCachedIndexes(file);
    }
    throw;
  }
}

Range RecordCursor::BytesOf(uint64_t row) {
  Seek({&row, 1});
  rows_ = {};
  return {offsets()[0], offsets()[0] + sizes()[0]};
}

Location RecordCursor::Locate(uint64_t row) {
  if (row >= index_->rows.total()) return {records_.files()[0].name()};
  const size_t part = index_->rows.Find(row);
  const RecordFile& file = records_.files()[part];
  return {file.name(), BytesOf(row).begin, file.first_record() + row - index_->rows[part].begin};
}

SeekPoint RecordCursor::SeekPointOf(uint64_t row) {
  if (!records_.files()[index_->rows.Find(row)].is_compressed()) {
    const uint64_t offset = BytesOf(row).begin;
    return {offset, offset};
  }
  Batch seek = EmptyBatch(FileIndex::seek_schema());
  ReadEntries(true, {&row, 1}, seek);
  row -= std::min(row, seek.columns[0]->Values<uint64_t>()[0]);
  ReadEntries(true, {&row, 1}, seek);
  ByteCursor in(AsBytes(seek.columns[1]->String(0)));
  return SeekPoint::Read(in);
}

}  // namespace headrace
