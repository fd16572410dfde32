#include "formats/parquet/format.h"

#include "formats/parsed_table.h"
#include "formats/spool/arrow_library.h"
#include "formats/spool/cached_table.h"
#include "table/batches.h"

namespace headrace {
namespace {

constexpr uint64_t kRowGroupBytes = 32 << 20;

bool IsParquet(const FileSource& /*file*/, ByteSpan head) {
  return AsText(head).starts_with("PAR1");
}

PartSource ReadParquet(const std::shared_ptr<const FileSource>& file, const ColumnChoice& choice,
                       bool /*skip_damage*/, ProgressMeter* meter) {
  const auto wanted = [choice](const std::string& name) { return choice.WantsAnyOf(name); };
  return PartsOfBatches(LentArrowLibrary().ReadParquet(file, wanted), file->size(), meter);
}

constexpr PartFormat kParquetParts = {
    .read = ReadParquet,
    .pack_size = [](const FileSource& file) { return file.size(); },
    .has_schema = true};
using CachedParquet = ThroughCache<kParquetParts>;

// TFDS stores an Example in each row, as the only column.
bool HoldsExamples(const Opening& opening) { return !opening.manifest.folder.empty(); }

TablePtr OpenExampleColumn(Opening opening) {
  opening.options.payload.clear();
  opening.options.schema = {{"data", {DType::kBytes}}};
  return CachedParquet::Open(std::move(opening));
}

TablePtr OpenParquet(Opening opening) {
  return HoldsExamples(opening) ? OpenParsed(std::move(opening), OpenExampleColumn)
                                : CachedParquet::Open(std::move(opening));
}

TablePtr RestoreParquet(Opening opening, ByteCursor& state) {
  return HoldsExamples(opening) ? OpenParsed(std::move(opening), OpenExampleColumn)
                                : CachedParquet::Restore(std::move(opening), state);
}

TablePtr SpoolParquet(const Opening& opening, const std::filesystem::path& destination) {
  return HoldsExamples(opening) ? nullptr : CachedParquet::Spool(opening, destination);
}

std::vector<std::string> ListParquetJobs(const Opening& opening, uint64_t splits, uint64_t cores) {
  return HoldsExamples(opening) ? std::vector<std::string>()
                                : JobForEachFile(opening, splits, cores);
}

constexpr SplitJobs kParquetJobs = {ListParquetJobs, CachedParquet::Run, CachedParquet::Finish};

void WriteParquet(const Table& table, const std::filesystem::path& path,
                  const ConvertOptions& /*options*/, Outputs& outputs) {
  // Encoding is the slow part, so one batch ahead is enough.
  Pipeline<Batch> batches(ReadInOrder(table, kRowGroupBytes), std::min(WritingThreads(table), 2U),
                          2);
  std::optional<Batch> first = EmptyBatch(table.schema());
  LentArrowLibrary().WriteParquet([&] { return first ? std::exchange(first, {}) : batches.Next(); },
                                  outputs.Add(path));
}

}  // namespace

const Format kParquetFormat = {.name = "parquet",
                               .extensions = {".parquet", ".pq"},
                               .is_nested = true,
                               .recognizes = IsParquet,
                               .load_library = LoadArrowLibrary,
                               .open = OpenParquet,
                               .restore = RestoreParquet,
                               .spool = SpoolParquet,
                               .write = WriteParquet,
                               .verify = CachedParquet::Verify,
                               .split_jobs = &kParquetJobs};

}  // namespace headrace
