#include "dataset/pack_format.h"

#include "base/progress.h"
#include "base/text.h"
#include "column/cast.h"
#include "dataset/batches.h"
#include "dataset/megatron_sets.h"
#include "pack/reader.h"
#include "pack/salvage.h"
#include "pack/writer.h"

namespace headrace {
namespace {

// Each writing thread holds a group decoded and encoded.
constexpr uint64_t kGroupBytes = 16 << 20;

class PackTableReader final : public TableReader {
 public:
  PackTableReader(const PackSet& packs, const Schema& schema) : cursor_(packs), schema_(schema) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    cursor_.Read(rows, columns);
  }
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    cursor_.Measure(rows, sizes);
  }

  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    if (!cursor_.FindLists(field, rows, lists_)) return false;
    for (const PackCursor::List& list : lists_) *lengths++ = list.values.size();
    return true;
  }

  bool ReadListParts(size_t field, std::span<const RowPart> parts, Buffer& values) override {
    rows_.clear();
    for (const RowPart& part : parts) rows_.push_back(part.row);
    if (!cursor_.FindLists(field, rows_, lists_)) return false;
    for (size_t i = 0; i < parts.size(); ++i) {
      const uint64_t first = lists_[i].values.begin;
      lists_[i].values = {first + parts[i].values.begin, first + parts[i].values.end};
    }
    const ReadPlan fetched = cursor_.FetchLists(rows_, lists_);
    const DType dtype = schema_[field].type.dtype;
    gather_.Clear();
    for (size_t i = 0; i < parts.size();) {
      const DType stored = lists_[i].column->type.dtype;
      for (; i < parts.size() && lists_[i].column->type.dtype == stored; ++i)
        gather_.Add(*lists_[i].column->array, lists_[i].values);
      uncast_.Clear();
      gather_.Finish(scratch_, stored == dtype ? values : uncast_);
      if (stored != dtype &&
          !TryAppendCast({stored, uncast_.data(), uncast_.size() / SizeOf(stored)}, dtype,
                         values)) {
        return false;
      }
    }
    return true;
  }

 private:
  PackCursor cursor_;
  const Schema& schema_;
  std::vector<uint64_t> rows_;
  std::vector<PackCursor::List> lists_;
  Buffer uncast_;
  ArrayGather gather_;
  CodecScratch scratch_;
};

class PackTable final : public Table {
 public:
  explicit PackTable(Opening opening) : opening_(std::move(opening)) {
    std::vector<PackFile> files;
    MergedColumns merged;
    const ColumnFilter wanted = opening_.Filter();
    if (opening_.pack_in_ram) files.emplace_back(opening_.pack_in_ram);
    ProgressMeter progress("checking", ProgressUnit::kBytes, opening_.bytes());
    for (const auto& file : opening_.files) {
      const std::shared_ptr<const Source> source = PreferMapped(file, true);
      const PackFile& pack = files.emplace_back(
          opening_.options.skip_damage ? SalvagePack(source, opening_.threads(), damage_, &progress)
                                       : PackFile(source));
      try {
        if (!opening_.options.schema || files.size() == 1)
          merged.Add(Wanted(pack.footer.columns, wanted), pack.rows);
      } catch (const DataError& error) {
        throw error.Within({file->name()});
      }
    }
    schema_ = std::make_shared<const Schema>(opening_.Choose(SchemaOf(merged.columns())));
    packs_ = std::make_unique<PackSet>(std::move(files), *schema_);
  }

  [[nodiscard]] const Opening& opening() const override { return opening_; }
  [[nodiscard]] uint64_t rows() const override { return packs_->rows(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }

  [[nodiscard]] std::vector<Damage> damage() const override { return damage_; }

  [[nodiscard]] PackMetadata metadata() const override {
    // Of each key that all the packs have, the values joined by spaces.
    PackMetadata kept = packs_->files()[0].footer.metadata;
    // A copy of a cache is no cache.
    for (const std::string_view key : {kCacheKey, kCacheOmission}) kept.erase(std::string(key));
    for (const PackFile& pack : std::span(packs_->files()).subspan(1)) {
      const PackMetadata& own = pack.footer.metadata;
      std::erase_if(kept, [&](const auto& entry) { return !own.contains(entry.first); });
      for (auto& [key, value] : kept) value += ' ' + own.at(key);
    }
    return kept;
  }

  [[nodiscard]] Traits traits() const override {
    PackMetadata first = packs_->files()[0].footer.metadata;
    return {first[std::string(kCacheOmission)], MegatronSets(metadata()).has_sentences()};
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    if (packs_->files().size() == 1) return packs_->files()[0].footer.fingerprint;
    ListHash hash;
    for (const PackFile& pack : packs_->files()) hash.Add(pack.footer.fingerprint);
    return hash.value;
  }

  [[nodiscard]] DatasetInfo Describe() const override {
    MergedColumns merged;
    for (const PackFile& pack : packs_->files())
      merged.Add(Opening::Summaries(pack.footer.columns, *schema_), pack.rows);
    return {opening_.options.format, "",     opening_.files.size(),
            opening_.bytes(),        rows(), Opening::Summaries(merged.columns(), *schema_)};
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<PackTableReader>(*packs_, *schema_);
  }

 private:
  // Columns that are not asked for may differ from file to file. They keep their names, for the
  // message about one that is mistyped.
  static std::vector<ColumnSummary> Wanted(std::vector<ColumnSummary> columns,
                                           const ColumnFilter& wanted) {
    for (ColumnSummary& column : columns) {
      if (!wanted(column.name)) column.type = {DType::kNull, {}, true};
    }
    return columns;
  }

  Opening opening_;
  std::shared_ptr<const Schema> schema_;
  std::unique_ptr<PackSet> packs_;
  std::vector<Damage> damage_;
};

}  // namespace

bool IsPack(const FileSource& /*file*/, ByteSpan head) {
  return AsText(head).starts_with(kPackMagic.substr(0, 4));
}

std::shared_ptr<const Table> OpenPacks(Opening opening) {
  if (!opening.options.payload.empty()) {
    throw UsageError(Printable(opening.files.front()->name()) +
                     " is a pack, which holds columns and has no payloads");
  }
  return std::make_shared<PackTable>(std::move(opening));
}

void WritePack(const Table& table, const std::filesystem::path& path, const ConvertOptions& options,
               Outputs& outputs) {
  WritePackTo(outputs.Add(path), table, table.metadata(), options.codec);
}

void WritePackTo(Sink& sink, const Table& table, PackMetadata metadata, const CodecOptions& codec,
                 std::optional<uint64_t> fingerprint) {
  PackWriter writer(sink, *table.schema());
  const unsigned threads = WritingThreads(table);
  Pipeline<EncodedGroup> groups(
      Then(ReadInOrder(table, kGroupBytes),
           [&](const Batch& batch) { return EncodedGroup(batch, codec); }),
      threads, threads > 1 ? threads + 1 : 1);
  while (const std::optional<EncodedGroup> group = groups.Next()) writer.Write(*group);
  writer.Finish(std::move(metadata), fingerprint);
}

}  // namespace headrace
