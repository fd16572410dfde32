#include "formats/pack/format.h"

#include <set>

#include "base/fingerprint.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/file_splits.h"
#include "formats/megatron_sets.h"
#include "io/ram_sink.h"
#include "pack/reader.h"
#include "pack/salvage.h"
#include "pack/writer.h"
#include "table/batches.h"
#include "table/classes.h"

namespace headrace {
namespace {

// The metadata that holds the names of the classes, each after its length.
constexpr std::string_view kClassesKey = "classes";

class PackTableReader final : public TableReader, ListReader {
 public:
  explicit PackTableReader(const PackSet& packs) : packs_(packs), cursor_(packs) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    cursor_.Read(rows, columns);
  }
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    cursor_.Measure(rows, sizes);
  }

  Location Locate(uint64_t row) override {
    for (const PackFile& pack : packs_.files()) {
      if (row < pack.rows) return {pack.source->name(), {}, row};
      row -= pack.rows;
    }
    return {};
  }

  ListReader* lists() override { return this; }

  bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
    if (!cursor_.FindLists(field, rows, lists_)) return false;
    for (const PackCursor::List& list : lists_) *lengths++ = list.items.size();
    return true;
  }

  bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
    rows_.clear();
    for (const RowPart& part : parts) rows_.push_back(part.row);
    if (!cursor_.FindLists(field, rows_, lists_)) return false;
    for (size_t i = 0; i < parts.size(); ++i) {
      Range& items = lists_[i].items;
      if (parts[i].items.end > items.size()) return false;
      items = {items.begin + parts[i].items.begin, items.begin + parts[i].items.end};
    }
    return cursor_.ReadLists(field, rows_, lists_, out);
  }

 private:
  const PackSet& packs_;
  PackCursor cursor_;
  std::vector<uint64_t> rows_;
  std::vector<PackCursor::List> lists_;
};

class PackTable final : public FileTable {
 public:
  PackTable(Opening given, MemoryPack memory)
      : FileTable(std::move(given)), memory_(std::move(memory)), damage_(memory_.damage) {
    std::vector<PackFile> files;
    MergedColumns merged;
    const ColumnFilter wanted = opening().Filter();
    if (memory_.bytes) files.emplace_back(memory_.bytes);
    ProgressMeter progress("checking", ProgressUnit::kBytes, opening().bytes());
    files.reserve(opening().files.size());
    for (const auto& file : opening().files) {
      CheckInterrupt();
      const std::shared_ptr<const Source> source = PreferMapped(file, true);
      const PackFile& pack =
          files.emplace_back(opening().options.skip_damage
                                 ? SalvagePack(source, opening().threads(), damage_, &progress)
                                 : PackFile(source));
      try {
        if (!opening().options.schema || files.size() == 1)
          merged.Add(Wanted(pack.footer.columns, wanted), pack.rows);
      } catch (const DataError& error) {
        throw error.Within({file->name()});
      }
    }
    schema_ = std::make_shared<const Schema>(opening().Choose(SchemaOf(merged.columns())));
    packs_ = std::make_unique<PackSet>(std::move(files), *schema_);
    own_traits().has_sentences = MegatronSets(metadata()).has_sentences();
    PackMetadata first = packs_->files()[0].footer.metadata;
    own_traits().omission = first[std::string(kCacheOmission)];
    ReadClasses();
  }

  [[nodiscard]] uint64_t rows() const override { return packs_->rows(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }

  [[nodiscard]] std::vector<Damage> damage() const override { return damage_; }

  [[nodiscard]] PackMetadata metadata() const override {
    // The result has the keys that all the packs have, with their values joined by spaces.
    PackMetadata kept = packs_->files()[0].footer.metadata;
    // A copy of a cache is no cache, and the classes go by the traits.
    for (const std::string_view key : {kCacheKey, kCacheOmission, kClassesKey})
      kept.erase(std::string(key));
    for (const PackFile& pack : std::span(packs_->files()).subspan(1)) {
      const PackMetadata& own = pack.footer.metadata;
      std::erase_if(kept, [&](const auto& entry) { return !own.contains(entry.first); });
      for (auto& [key, value] : kept) value += ' ' + own.at(key);
    }
    return kept;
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
    return {opening().options.format,
            "",
            opening().files.size(),
            opening().bytes() + (memory_.bytes ? memory_.bytes->size() : 0),
            rows(),
            Opening::Summaries(merged.columns(), *schema_)};
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<PackTableReader>(*packs_);
  }

  [[nodiscard]] Partition RowsByFile() const override {
    Partition rows;
    for (const PackFile& pack : packs_->files()) rows.Add(pack.rows);
    return rows;
  }

  [[nodiscard]] Tables Split(uint64_t count) const override {
    if (opening().files.size() < 2) return {};
    const auto open = [](Opening part, Range /*files*/, uint64_t /*rows*/) {
      return OpenPacks(std::move(part));
    };
    return SplitAtFiles(*this, count, open, SplitFingerprint::kOfSlice);
  }

  [[nodiscard]] std::vector<std::filesystem::path> InputFiles() const override {
    return memory_.bytes ? memory_.inputs : FileTable::InputFiles();
  }

 private:
  // The table has classes if all its packs have the same ones.
  void ReadClasses() {
    std::set<std::string_view> entries;  // the shards of one data set all have the same
    for (const PackFile& pack : packs_->files()) {
      const auto entry = pack.footer.metadata.find(kClassesKey);
      entries.insert(entry != pack.footer.metadata.end() ? std::string_view(entry->second) : "");
    }
    JoinedClasses classes;
    for (const std::string_view entry : entries) {
      JoinedClasses::Names names;
      for (ByteCursor in(AsBytes(entry)); !in.empty();) names.emplace_back(in.Text("a class"));
      classes.Add(std::move(names));
    }
    std::vector<std::string> warnings;
    own_traits().classes = classes.Agreed(warnings);
    for (std::string& warning : warnings) Warn(std::move(warning));
  }

  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    return std::make_shared<PackTable>(std::move(again), memory_);
  }

  void SaveState(Recipe& recipe) const override {
    const ByteSpan pack =
        memory_.bytes ? ByteSpan(memory_.bytes->memory(), memory_.bytes->size()) : ByteSpan();
    recipe.is_key ? recipe.bytes.AppendValue(HashBytes(pack)) : AppendSized(pack, recipe.bytes);
  }

  // Columns that are not asked for may differ from file to file. They keep their names, for the
  // message about one that is mistyped.
  static std::vector<ColumnSummary> Wanted(std::vector<ColumnSummary> columns,
                                           const ColumnFilter& wanted) {
    for (ColumnSummary& column : columns) {
      if (!wanted(column.name)) column.type = {DType::kNull, {}, true};
    }
    return columns;
  }

  MemoryPack memory_;  // if it has bytes, they take the place of files
  std::shared_ptr<const Schema> schema_;
  std::unique_ptr<PackSet> packs_;
  std::vector<Damage> damage_;
};

bool IsPack(const FileSource& /*file*/, ByteSpan head) {
  return AsText(head).starts_with(kPackMagic.substr(0, 4));
}

TablePtr RestorePack(Opening opening, ByteCursor& state) {
  const ByteSpan pack = state.Sized("a pack");
  if (pack.empty() == opening.files.empty()) ThrowUnfitParts();
  if (pack.empty()) return OpenPacks(std::move(opening));
  RamSink sink;
  sink.Write(pack);
  return OpenMemoryPack(std::move(opening), {sink.Finish(std::string(kRamCacheName))});
}

// To skip damage, opening a pack decodes all of it.
void VerifyPack(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const TablePtr pack = OpenPacks(opening);
  verdict.records = pack->rows();
  verdict.NoteDamage(DamageOf(*pack));
  progress.Advance(verdict.bytes);
}

Salvaged SalvageRows(const Opening& opening, const std::filesystem::path& /*destination*/) {
  return {OpenPacks(opening)};
}

void WritePack(const Table& table, const std::filesystem::path& path, const ConvertOptions& options,
               Outputs& outputs) {
  WritePackTo(outputs.Add(path), table, table.metadata(), options.codec);
}

}  // namespace

const Format kPackFormat = {.name = "pack",
                            .extensions = {".hrp"},
                            .has_codec = true,
                            .recognizes = IsPack,
                            .open = OpenPacks,
                            .restore = RestorePack,
                            .write = WritePack,
                            .verify = VerifyPack,
                            .salvage = SalvageRows};

TablePtr OpenPacks(Opening opening) {
  if (!opening.options.payload.empty()) {
    throw UsageError(Printable(opening.files.front()->name()) +
                     " is a pack, which holds columns and has no payloads");
  }
  return std::make_shared<PackTable>(std::move(opening), MemoryPack());
}

std::unique_ptr<TableReader> NewPackReader(const PackSet& packs) {
  return std::make_unique<PackTableReader>(packs);
}

TablePtr OpenMemoryPack(Opening opening, MemoryPack pack) {
  opening.options.format = kPackFormat.name;
  return std::make_shared<PackTable>(std::move(opening), std::move(pack));
}

PackMetadata ClassesMetadata(std::span<const std::string> classes) {
  Buffer names;
  for (const std::string& name : classes) AppendText(name, names);
  return {{std::string(kClassesKey), std::string(AsText(names.bytes()))}};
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
  if (const auto& classes = table.traits().classes) metadata.merge(ClassesMetadata(*classes));
  writer.Finish(std::move(metadata), fingerprint);
}

}  // namespace headrace
