#include "formats/parquet/format.h"

#include "base/progress.h"
#include "formats/spool/arrow_spool.h"
#include "table/batches.h"

namespace headrace {
namespace {

constexpr uint64_t kRowGroupBytes = 32 << 20;

const ParquetLibrary* lent_library = nullptr;

void CheckHasParquet() {
  if (lent_library == nullptr) {
    throw UsageError(
        "this program has no Parquet; the same command has it when it comes from the Python "
        "package: `pip install '.[parquet]'` in headrace's source");
  }
  lent_library->Load();
}

bool IsParquet(const FileSource& /*file*/, ByteSpan head) {
  return AsText(head).starts_with("PAR1");
}

TablePtr SpoolParquet(const Opening& opening, const std::filesystem::path& destination) {
  CheckHasParquet();
  Spool spool(opening, destination);
  const auto wanted = [&](const std::string& name) {
    bool is_wanted = spool.choice().Wants(name);
    spool.choice().ForEachWithin(name, [&](const std::string&) { is_wanted = true; });
    return is_wanted;
  };
  ProgressMeter meter("reading", ProgressUnit::kBytes, opening.bytes());
  for (const auto& file : opening.files) {
    ArrowSpooler spooler(spool);
    try {
      lent_library->Read(
          file, wanted, [&](const ArrowSchema& schema, const ArrowArray& array, double share) {
            spooler.Expect(schema);
            spooler.Add(array);
            meter.Advance(static_cast<uint64_t>(share * static_cast<double>(file->size())));
          });
      spooler.Flush();
    } catch (const DataError& error) {
      throw error.Within({file->name()});
    }
  }
  return spool.Finish();
}

void WriteParquet(const Table& table, const std::filesystem::path& path,
                  const ConvertOptions& /*options*/, Outputs& outputs) {
  // Encoding is the slow part, so one batch ahead is enough.
  Pipeline<Batch> batches(ReadInOrder(table, kRowGroupBytes), std::min(WritingThreads(table), 2U),
                          2);
  std::optional<Batch> first = EmptyBatch(table.schema());
  lent_library->Write([&] { return first ? std::exchange(first, {}) : batches.Next(); },
                      outputs.Add(path));
}

}  // namespace

void SetParquetLibrary(const ParquetLibrary* library) { lent_library = library; }

const Format kParquetFormat = {.name = "parquet",
                               .extensions = {".parquet", ".pq"},
                               .recognizes = IsParquet,
                               .load_library = CheckHasParquet,
                               .spool = SpoolParquet,
                               .write = WriteParquet};

}  // namespace headrace
