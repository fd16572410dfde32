#include "dataset/map.h"

#include "base/partition.h"
#include "base/text.h"
#include "column/builder.h"
#include "column/positions.h"
#include "dataset/formats.h"
#include "formats/pack/format.h"
#include "formats/spool/spool.h"
#include "headrace/dataset.h"
#include "table/batches.h"
#include "views/metered.h"
#include "views/view.h"

namespace headrace {
namespace {

[[noreturn]] void ThrowBadResult(Range source_rows, std::string_view problem) {
  throw UsageError(fmt::format("in the result for rows {} to {}: {}", source_rows.begin,
                               source_rows.end - 1, problem));
}

// Joins results, which may be of a few rows each, into batches of the size that a spool takes.
class ResultSpooler {
 public:
  explicit ResultSpooler(Spool& spool) : spool_(spool) {}

  void Add(const Batch& result, Range source_rows) {
    Schema schema;
    try {
      schema = CheckUsersBatch(result, "map");
    } catch (const UsageError& error) {
      ThrowBadResult(source_rows, error.what());
    }
    // An empty list says nothing of its type, so results with no rows count only if all are so.
    if (result.num_rows == 0 && pending_.schema) return;
    if (result.num_rows == 0 || !has_rows_) pending_ = EmptyBatch(std::make_shared<Schema>(schema));
    has_rows_ = result.num_rows > 0;

    const std::vector<const Column*> columns = InFirstOrder(result, source_rows);
    MakeRoomFor(columns);
    if (pending_.num_rows == 0) pending_rows_ = source_rows;
    pending_rows_.end = source_rows.end;
    pending_.num_rows += result.num_rows;
    uint64_t bytes = 0;
    for (size_t i = 0; i < columns.size(); ++i) {
      ColumnBuilder(*pending_.columns[i]).AppendColumn(*columns[i]);
      bytes += SizeInMemory(*pending_.columns[i]);
    }
    if (bytes >= LooseWriter::kBatchBytes) Flush();
  }

  void Finish() {
    if (pending_.num_rows > 0 || (pending_.schema && !has_rows_)) Flush();
  }

 private:
  // Returns the result's columns in the order of the first result's.
  [[nodiscard]] std::vector<const Column*> InFirstOrder(const Batch& result, Range rows) const {
    const Positions positions(*result.schema);
    std::vector<const Column*> columns;
    for (const Field& field : *pending_.schema) {
      const std::optional<size_t> own = positions.Find(field.name);
      if (!own || result.columns.size() != pending_.columns.size()) {
        ThrowBadResult(rows, fmt::format("the columns are {}, but earlier ones were {}",
                                         ListNames(*result.schema), ListNames(*pending_.schema)));
      }
      columns.push_back(result.columns[*own].get());
    }
    return columns;
  }

  // Gives the pending rows types that hold `columns` too. Other dtypes are left to the spool.
  void MakeRoomFor(std::span<const Column* const> columns) {
    Schema own = *pending_.schema;
    Schema merged = own;
    for (size_t i = 0; i < columns.size(); ++i) {
      const Feature& type = columns[i]->type;
      own[i].type = {type.dtype, type.shape, type.nullable};
      if (pending_.num_rows > 0 &&
          (type.dtype != merged[i].type.dtype || type.shape.size() != merged[i].type.shape.size()))
        Flush();
      if (pending_.num_rows > 0) merged[i].type = MergeTypes(merged[i].type, type).value();
    }
    if (pending_.num_rows == 0) merged = std::move(own);
    if (merged == *pending_.schema) return;
    Batch widened = EmptyBatch(std::make_shared<const Schema>(std::move(merged)));
    widened.num_rows = pending_.num_rows;
    for (size_t i = 0; i < columns.size(); ++i)
      ColumnBuilder(*widened.columns[i]).AppendColumn(*pending_.columns[i]);
    pending_ = std::move(widened);
  }

  void Flush() {
    try {
      spool_.Add(
          {.rows = std::exchange(pending_, EmptyBatch(pending_.schema)), .has_schema = true});
    } catch (const DataError& error) {
      ThrowBadResult(pending_rows_, error.problem());
    }
  }

  Spool& spool_;
  Batch pending_;
  Range pending_rows_;  // of the source
  bool has_rows_ = false;
};

TablePtr SpoolResults(const Table& source, const std::filesystem::path& destination,
                      const std::function<std::optional<MappedBatch>()>& next) {
  ProgressMeter meter("mapping", ProgressUnit::kRows, source.rows());
  Spool spool({{}, {.threads = source.traits().threads.chosen}}, destination, Codec::kAuto);
  ResultSpooler spooler(spool);
  Range rows;
  while (const std::optional<MappedBatch> mapped = next()) {
    rows = {rows.end, rows.end + mapped->source_rows};
    spooler.Add(mapped->result, rows);
    meter.Advance(rows.size());
  }
  spooler.Finish();
  return spool.Finish();
}

}  // namespace

TablePtr WriteMapped(const Table& source, const std::filesystem::path& destination,
                     const std::function<std::optional<MappedBatch>()>& next) {
  if (const Format* named = FormatByName(destination); named != nullptr && named != &kPackFormat) {
    throw UsageError(fmt::format("map writes a pack, but {} names a {} file; end it with .hrp",
                                 Printable(destination.native()), named->name));
  }
  if (source.rows() == 0) throw UsageError("map needs one or more rows to learn its columns from");
  Outputs outputs(InputFiles(source));
  Sink& sink = outputs.Add(destination);  // so that a bad path fails before the long pass
  const TablePtr results = SpoolResults(source, destination, next);
  ProgressMeter meter("writing", ProgressUnit::kRows);
  WritePackTo(sink, *Metered(*results, meter), {}, {});
  outputs.Commit();
  Discovery found;
  found.files = {destination};
  return OpenPacks({found, PackOptionsLike(source.traits())});
}

Dataset Dataset::Map(const std::function<Batch(const Batch&)>& function,
                     const std::filesystem::path& destination, uint64_t batch_size) const {
  if (batch_size == 0) throw UsageError("batch_size must be at least 1, got 0");
  const BatchReader reader(table_, PrefetchDepth(*table_));
  const std::shared_ptr<ReadAhead> ahead = ReadAheadFor(*table_);
  const auto map_batch = [&](uint64_t number) {
    const uint64_t first = number * batch_size;
    std::vector<uint64_t> rows = RowsOf({first, first + std::min(batch_size, size() - first)});
    Batch batch = reader.Read(rows);
    batch.step = {0, number, std::move(rows)};
    MappedBatch mapped{function(batch), batch.num_rows};
    ahead->Note(SizeInMemory(batch) + SizeInMemory(mapped.result));
    return mapped;
  };
  const unsigned threads = table_->threads();
  Pipeline<MappedBatch> results(NumberedTasks(CeilDiv(size(), batch_size), map_batch), threads,
                                threads > 1 ? PrefetchDepth(*table_) : 1,
                                [&] { return ahead->depth(); });
  return Dataset(WriteMapped(*table_, destination, [&] { return results.Next(); }));
}

}  // namespace headrace
