#include "formats/spool/cached_table.h"

#include <algorithm>

#include "base/text.h"
#include "formats/file_splits.h"
#include "formats/pack/format.h"
#include "formats/spool/pack_cache.h"
#include "formats/spool/part_streams.h"
#include "io/paths.h"
#include "pack/reader.h"

namespace headrace {
namespace {

// Reads the packs, and tells of the files that they were made from in its errors.
class CachedReader final : public TableReader, ListReader {
 public:
  CachedReader(const PackSet& packs, const Opening& opening)
      : packs_(packs), opening_(opening), inner_(NewPackReader(packs)) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    Translating([&] { inner_->Read(rows, columns); });
  }
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    Translating([&] { inner_->Measure(rows, sizes); });
  }
  Location Locate(uint64_t row) override { return InSource(inner_->Locate(row)); }

  ListReader* lists() override { return this; }
  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    return Translating([&] { return inner_->lists()->MeasureLists(field, rows, lengths); });
  }
  bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
    return Translating([&] { return inner_->lists()->ReadListParts(field, parts, out); });
  }

 private:
  [[nodiscard]] Location InSource(Location in_pack) const {
    for (size_t i = 0; i < packs_.files().size(); ++i) {
      if (packs_.files()[i].source->name() == in_pack.file)
        return {opening_.files[i]->name(), {}, in_pack.record};
    }
    return in_pack;
  }

  template <class Action>
  std::invoke_result_t<Action> Translating(Action action) const {
    try {
      return action();
    } catch (const DataError& error) {
      const Location& at = error.location();
      const Location source = InSource(at);
      // A value that does not fit its type has a row. Damage has only a place in the pack.
      if (at.record || source.file == at.file) throw DataError(source, error.problem());
      TryRemove(at.file);
      throw DataError(source, fmt::format("its cached pack was damaged, and is built anew when the "
                                          "data is next opened: {}",
                                          error.what()));
    }
  }

  const PackSet& packs_;
  const Opening& opening_;
  std::unique_ptr<TableReader> inner_;
};

class CachedTable final : public FileTable, RecordAccess {
 public:
  // The packs of `cache` hold all the columns that `given` asks for. A split knows its files'
  // `rows`. `like` is the table that this one was made from, if any.
  CachedTable(Opening given, std::shared_ptr<const PackCache> cache,
              std::optional<uint64_t> rows = {}, const Table* like = nullptr)
      : FileTable(std::move(given)), cache_(std::move(cache)), rows_(rows) {
    if (like != nullptr) own_traits().classes = like->traits().classes;
    if (like == nullptr && cache_->format().has_schema) ReadFirstSchema();
  }

  [[nodiscard]] uint64_t rows() const override {
    return rows_ ? *rows_ : cache_->outcome().findings.rows();
  }
  [[nodiscard]] uint64_t fingerprint() const override { return SampledFingerprint(); }
  [[nodiscard]] bool NeedsPass() const override { return !cache_->IsWarm(); }

  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override {
    return schema_.Get([&] {
      if (opening().options.schema) return GivenSchema(opening());
      return std::make_shared<const Schema>(opening().Choose(SchemaOf(Stored())));
    });
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    const PackSet& packs = packs_.Get([&] { return PackSet(cache_->Packs(), *schema()); });
    if (packs.rows() != rows()) ThrowUnfitParts();
    return std::make_unique<CachedReader>(packs, opening());
  }

  [[nodiscard]] DatasetInfo Describe() const override {
    std::vector<ColumnSummary> columns = Opening::Summaries(Stored(), *schema());
    for (ColumnSummary& column : columns) {
      if (opening().options.schema)
        column.type = (*schema())[FindField(*schema(), column.name)].type;
    }
    return DescribeAs(std::move(columns));
  }

  [[nodiscard]] std::vector<Damage> damage() const override {
    return opening().options.skip_damage ? cache_->outcome().findings.damage()
                                         : std::vector<Damage>();
  }

  [[nodiscard]] std::vector<std::string> warnings() const override {
    std::vector<std::string> warnings = opening().warnings;
    std::vector<std::string> found;
    if (const PackCache::Outcome* outcome = cache_->peek())
      outcome->findings.Conclude(cache_->choice(), found);
    for (std::string& warning : found) {
      if (std::ranges::count(warnings, warning) == 0) warnings.push_back(std::move(warning));
    }
    return warnings;
  }

  [[nodiscard]] Partition RowsByFile() const override {
    Partition rows;
    for (const uint64_t own : cache_->outcome().rows) rows.Add(own);
    return rows;
  }

  [[nodiscard]] Tables Split(uint64_t count) const override {
    return SplitAtFiles(*this, count, [&](Opening part, Range files, uint64_t rows) {
      auto cache = std::make_shared<PackCache>(cache_->format(), cache_->opening().WithFiles(files),
                                               cache_->outcome().nesting);
      return std::make_shared<CachedTable>(std::move(part), std::move(cache), rows, this);
    });
  }

  [[nodiscard]] const RecordAccess& records() const override { return *this; }
  [[nodiscard]] TaskSource<Batch> Stream(BatchLimits limits) const override {
    if (!opening().options.schema || !MayStream()) return {};
    return StreamParts(cache_->format(), opening(), limits);
  }
  [[nodiscard]] TaskSource<Batch> StreamAsFound(uint64_t /*rows*/) const override {
    if (opening().options.schema || !MayStream()) return {};
    return StreamPartsAsFound(cache_->format(), opening());
  }

 private:
  // The lines to skip are fixed in one pass before any row is served.
  [[nodiscard]] bool MayStream() const { return !opening().options.skip_damage && NeedsPass(); }

  [[nodiscard]] std::vector<ColumnSummary> Stored() const {
    return cache_->outcome().findings.Columns(cache_->choice());
  }

  // The classes must be known now. A later file that names others gets a warning.
  void ReadFirstSchema() {
    const ColumnChoice& choice = cache_->choice();
    std::vector<std::string> warnings;
    PartsOf(cache_->format(), opening(), 0, choice, nullptr)()(
        choice, [&](const LooseBatch& empty) {
          own_traits().classes = Findings(empty, 0).Conclude(choice, warnings);
        });
    for (std::string& warning : warnings) Warn(std::move(warning));
  }

  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    const auto is_packed = [&](const Field& field) { return cache_->choice().Wants(field.name); };
    if (!std::ranges::all_of(again.Choose({}), is_packed))
      return OpenCached(cache_->format(), std::move(again));
    return std::make_shared<CachedTable>(std::move(again), cache_, rows_, this);
  }

  void SaveState(Recipe& recipe) const override {
    OpenOptions reading = cache_->opening().options;
    reading.threads = 0;
    reading.mmap = true;
    Opening({}, std::move(reading)).AppendTo(recipe.bytes);
    recipe.bytes.AppendValue(rows_.has_value());
    if (!rows_) return;
    AppendVarint(*rows_, recipe.bytes);
    AppendNesting(cache_->given_nesting().value(), recipe.bytes);
  }

  std::shared_ptr<const PackCache> cache_;
  std::optional<uint64_t> rows_;
  Lazy<std::shared_ptr<const Schema>> schema_;
  Lazy<PackSet> packs_;
};

}  // namespace

TablePtr OpenCached(const PartFormat& format, Opening opening) {
  auto cache = std::make_shared<PackCache>(format, opening);
  return std::make_shared<CachedTable>(std::move(opening), std::move(cache));
}

TablePtr RestoreCached(const PartFormat& format, Opening opening, ByteCursor& state) {
  if (opening.files.empty()) ThrowUnfitParts();
  Opening reading = opening;
  reading.options = Opening::Read(state).options;
  reading.options.threads = opening.options.threads;
  reading.options.mmap = opening.options.mmap;
  std::optional<uint64_t> rows;
  std::optional<Nesting> nesting;
  if (state.VarintUpTo(1, "a flag") == 1) {
    rows = state.Varint("the row count");
    nesting = ReadNesting(state);
  }
  auto cache = std::make_shared<PackCache>(format, std::move(reading), std::move(nesting));
  return std::make_shared<CachedTable>(std::move(opening), std::move(cache), rows);
}

std::string RunCacheJob(const PartFormat& format, Opening opening) {
  if (opening.files.size() != 1) ThrowUnfitParts();
  Buffer report;
  PackCache(format, std::move(opening)).ReadAlone()[0].AppendTo(report);
  return std::string(AsText(report.bytes()));
}

Tables FinishCacheJobs(const PartFormat& format, const Opening& opening, uint64_t splits,
                       std::span<const std::string> reports, std::vector<std::string>& warnings) {
  CheckReportCount(opening, reports);
  std::vector<Findings> alone;
  for (const std::string& report : reports) {
    ByteCursor in(AsBytes(report));
    alone.push_back(Findings::Read(in, opening.files[alone.size()]->name()));
  }
  const auto cache = std::make_shared<PackCache>(format, opening);
  cache->outcome(std::move(alone));
  const auto table = std::make_shared<CachedTable>(opening, cache);
  warnings = WarningsOfPass(*table);
  return table->Split(splits);
}

}  // namespace headrace
