#include "formats/megatron/table.h"

#include <algorithm>

#include "base/fingerprint.h"
#include "base/lazy.h"
#include "base/partition.h"
#include "base/text.h"
#include "column/by_column.h"
#include "formats/file_splits.h"
#include "formats/megatron/sidecar.h"
#include "formats/megatron_sets.h"
#include "io/hash_sample.h"
#include "io/paths.h"
#include "io/read_plan.h"
#include "payload/tally.h"
#include "records/megatron.h"

namespace headrace {
namespace {

class MegatronTable final : public FileTable {
 public:
  MegatronTable(Opening given, uint64_t first_document)
      : FileTable(std::move(given)), first_document_(first_document) {
    MergedColumns merged;
    for (const auto& data : opening().files) {
      CheckInterrupt();
      std::shared_ptr<const Source> entries = data->OpenIndex(IdxPath(data->name()));
      data->CheckInPlace();  // or else the .idx may be that of its successor
      is_remote_ = is_remote_ || IsRemote(*data);
      data_.push_back(data);
      if (Sidecar::Exists(*data)) GuardMegatronFiles(*data, data_.back(), entries);
      const MegatronIndex& index = indexes_.emplace_back(std::move(entries), *data);
      rows_.Add(index.sequences());
      documents_.Add(index.documents());
      if (index.lists_documents() && index.unlisted_sequences() > 0) {
        Warn(fmt::format("{}: no document holds the last {}, so each counts as one",
                         Printable(data->name()), Counted(index.unlisted_sequences(), "sequence")));
      }
      try {
        if (!opening().options.schema || indexes_.size() == 1)
          merged.Add(ColumnsOf(index), index.sequences());
      } catch (const DataError& error) {
        throw error.Within({data->name()});
      }
    }
    schema_ = std::make_shared<const Schema>(opening().Choose(SchemaOf(merged.columns())));
    own_traits().has_sentences = rows_.total() > documents_.total();
  }

  [[nodiscard]] uint64_t rows() const override { return rows_.total(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<Reader>(*this);
  }
  [[nodiscard]] PackMetadata metadata() const override {
    return {{std::string(MegatronSets::kKey), fmt::format("{} {}", rows(), documents_.total())}};
  }

  [[nodiscard]] std::vector<std::filesystem::path> InputFiles() const override {
    std::vector<std::filesystem::path> paths = FileTable::InputFiles();
    for (const auto& file : opening().files) paths.push_back(IdxPath(file->path()));
    return paths;
  }

  // These files have no checksums, and are too large to read through.
  [[nodiscard]] uint64_t fingerprint() const override {
    return fingerprint_.Get([&] {
      ListHash hash;
      for (size_t i = 0; i < indexes_.size(); ++i) {
        hash.Add(HashSample(indexes_[i].source()));
        hash.Add(HashSample(*opening().files[i]));
      }
      return hash.value;
    });
  }

  [[nodiscard]] DatasetInfo Describe() const override {
    MergedColumns merged;
    for (const MegatronIndex& index : indexes_) {
      std::vector<ColumnSummary> columns = ColumnsOf(index);
      Tally lengths;
      for (uint64_t i = 0; i < index.sequences(); ++i)
        lengths.Add(index.Sequence(i).size() / SizeOf(index.dtype()));
      columns[0].stored_bytes = lengths.total * SizeOf(index.dtype());
      if (!is_raw())
        std::tie(columns[0].values, columns[0].fewest, columns[0].most) =
            std::tuple(lengths.total, std::min(lengths.fewest, lengths.most), lengths.most);
      merged.Add(Opening::Summaries(columns, *schema_), index.sequences());
    }
    return {opening().options.format,
            "",
            opening().files.size(),
            opening().bytes(),
            rows(),
            merged.columns(),
            {Counted(documents_.total(), "document")}};
  }

  [[nodiscard]] Partition RowsByFile() const override { return rows_; }
  [[nodiscard]] Tables Split(uint64_t count) const override {
    if (opening().files.size() < 2) return {};
    const auto open = [&](Opening part, Range files, uint64_t /*rows*/) {
      return std::make_shared<MegatronTable>(std::move(part), FirstDocumentOf(files.begin));
    };
    return SplitAtFiles(*this, count, open, SplitFingerprint::kOfSlice);
  }

 private:
  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    return std::make_shared<MegatronTable>(std::move(again), first_document_);
  }
  void SaveState(Recipe& recipe) const override { AppendVarint(first_document_, recipe.bytes); }

  [[nodiscard]] uint64_t FirstDocumentOf(size_t file) const {
    return first_document_ + documents_[file].begin;
  }

  // Where some tokens lie.
  struct Place {
    [[nodiscard]] uint64_t length() const { return bytes.size() / token_size; }
    // `tokens` may reach past the end.
    [[nodiscard]] Place Part(Range tokens) const {
      return {file,
              {bytes.begin + tokens.begin * token_size,
               std::min(bytes.begin + tokens.end * token_size, bytes.end)},
              token_size};
    }

    size_t file;
    Range bytes;
    size_t token_size;
  };

  class Reader final : public TableReader, ListReader {
   public:
    explicit Reader(const MegatronTable& table) : table_(table) {}

    void Read(std::span<const uint64_t> rows,
              std::span<const std::shared_ptr<Column>> columns) override {
      const ReadPlan fetched =
          FetchAhead(rows.size(), [&](size_t i) { return RowPart{rows[i], {0, UINT32_MAX}}; });
      AppendByColumn(
          *table_.schema_, rows.size(), columns,
          [&](size_t i, const std::string& name, ColumnBuilder& builder) {
            Append(name, table_.rows_.Find(rows[i]), rows.subspan(i), builder);
          },
          [&](size_t i) {
            const size_t file = table_.rows_.Find(rows[i]);
            return Location{
                table_.opening().files[file]->name(), {}, rows[i] - table_.rows_[file].begin};
          });
    }

    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      for (const uint64_t row : rows) {
        const Place place = table_.Find(row);
        *sizes++ = table_.opening().options.schema ? 8 * place.length() : place.bytes.size();
      }
    }

    ListReader* lists() override { return this; }

    bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
      if (!IsTokens(field)) return false;
      for (const uint64_t row : rows) *lengths++ = table_.Find(row).length();
      return true;
    }

    bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
      if (!IsTokens(field)) return false;
      const ReadPlan fetched = FetchAhead(parts.size(), [&](size_t i) { return parts[i]; });
      // Neighbouring parts take one read.
      size_t run_file = 0;
      Range run;
      for (const RowPart& part : parts) {
        const auto [file, bytes, token_size] = table_.Find(part.row).Part(part.items);
        if (file != run_file || bytes.begin != run.end) {
          if (!AppendTokens(field, run_file, run, out.values)) return false;
          run_file = file;
          run.begin = bytes.begin;
        }
        run.end = bytes.end;
      }
      return AppendTokens(field, run_file, run, out.values);
    }

   private:
    [[nodiscard]] bool IsTokens(size_t field) const {
      const auto& [name, type] = (*table_.schema_)[field];
      return !table_.is_raw() && name == "tokens" && type.shape == std::vector{kRagged};
    }

    template <class PartAt>
    [[nodiscard]] ReadPlan FetchAhead(size_t count, PartAt part_at) const {
      std::vector<uint64_t> rows(count);
      for (size_t i = 0; i < count; ++i) rows[i] = part_at(i).row;
      ReadPlan plan = ReadPlan::For(rows);
      if (!table_.is_remote_ && !plan.covers_disks()) return plan;
      for (size_t i = 0; i < count; ++i) {
        const auto [row, values] = part_at(i);
        const auto [file, wanted, token_size] = table_.Find(row).Part(values);
        const Source& data = *table_.opening().files[file];
        plan.Add(data, &data == table_.data_[file].get() ? wanted : GuardedBytes(data, wanted));
      }
      plan.Fetch();
      return plan;
    }

    // Returns false if the column's dtype cannot hold one of them.
    bool AppendTokens(size_t field, size_t file, Range bytes, Buffer& values) {
      const Source& data = *table_.data_[file];
      const DType stored = table_.indexes_[file].dtype();
      const DType wanted = (*table_.schema_)[field].type.dtype;
      if (stored == wanted) {
        data.Read(bytes.begin, {values.Extend(bytes.size()), bytes.size()});
        return true;
      }
      fetched_ = {};
      const ByteSpan read = data.View(bytes.begin, bytes.size(), bytes_);
      return TryAppendCast({stored, read.data(), read.size() / SizeOf(stored)}, wanted, values);
    }

    // Appends the first of `rows`.
    void Append(const std::string& name, size_t file, std::span<const uint64_t> rows,
                ColumnBuilder& builder) {
      const MegatronIndex& index = table_.indexes_[file];
      const uint64_t sequence = rows[0] - table_.rows_[file].begin;
      if (name == (table_.is_raw() ? kRawColumn : "tokens")) {
        const ByteSpan bytes = Fetch(file, rows);
        if (table_.is_raw()) return builder.AppendOneString(AsText(bytes));
        return builder.AppendNumberRow(
            {index.dtype(), bytes.data(), bytes.size() / SizeOf(index.dtype())});
      }
      if (name != "document" && (name != "mode" || !index.has_modes()))
        return builder.AppendMissing();
      const int64_t value =
          name == "mode"
              ? index.ModeOf(sequence)
              : static_cast<int64_t>(table_.FirstDocumentOf(file) + index.DocumentOf(sequence));
      builder.AppendNumberRow({DType::kInt64, reinterpret_cast<const std::byte*>(&value), 1});
    }

    // Returns the bytes of the first of `rows`. Those that follow it in the file are read with it.
    ByteSpan Fetch(size_t file, std::span<const uint64_t> rows) {
      constexpr uint64_t kMostAhead = 128 << 10;
      const Range file_rows = table_.rows_[file];
      const auto bytes_of = [&](uint64_t row) {
        return table_.indexes_[file].Sequence(row - file_rows.begin);
      };
      const Range wanted = bytes_of(rows[0]);
      if (file != fetched_file_ || wanted.begin < fetched_.begin || wanted.end > fetched_.end) {
        Range range = wanted;
        for (size_t i = 1; i < rows.size() && rows[i] == rows[0] + i && rows[i] < file_rows.end &&
                           range.size() < kMostAhead;
             ++i)
          range.end = bytes_of(rows[i]).end;
        fetched_ = {};
        table_.data_[file]->View(range.begin, range.size(), bytes_);
        fetched_ = range;
        fetched_file_ = file;
      }
      return bytes_.bytes().subspan(wanted.begin - fetched_.begin, wanted.size());
    }

    const MegatronTable& table_;
    Buffer bytes_;
    size_t fetched_file_ = 0;
    Range fetched_;
  };

  [[nodiscard]] Place Find(uint64_t row) const {
    const size_t file = rows_.Find(row);
    return {file, indexes_[file].Sequence(row - rows_[file].begin), SizeOf(indexes_[file].dtype())};
  }

  [[nodiscard]] bool is_raw() const { return opening().options.payload == "raw"; }

  [[nodiscard]] std::vector<ColumnSummary> ColumnsOf(const MegatronIndex& index) const {
    const uint64_t rows = index.sequences();
    const auto column = [&](std::string_view name, Feature type, uint64_t bytes) {
      return ColumnSummary{std::string(name), std::move(type), rows, rows, 1, 1, bytes};
    };
    if (is_raw()) return {column(kRawColumn, {DType::kBytes}, 0)};
    std::vector columns = {column("tokens", {index.dtype(), {kRagged}}, 0),
                           column("document", {DType::kInt64}, 8 * index.documents())};
    if (index.has_modes()) columns.push_back(column("mode", {DType::kInt8}, rows));
    return columns;
  }

  uint64_t first_document_;  // a split numbers its documents as the whole data set does
  Lazy<uint64_t> fingerprint_;
  std::vector<std::shared_ptr<const Source>> data_;  // the files, checked if they have sidecars
  std::vector<MegatronIndex> indexes_;
  Partition rows_;
  Partition documents_;
  bool is_remote_ = false;  // whether any file is in an object store
  std::shared_ptr<const Schema> schema_;
};

}  // namespace

TablePtr OpenMegatron(Opening opening) {
  if (const std::string& payload = opening.options.payload; !payload.empty() && payload != "raw") {
    throw UsageError(R"(Megatron sequences can be read as tokens or as the payload "raw")");
  }
  return std::make_shared<MegatronTable>(std::move(opening), 0);
}

TablePtr RestoreMegatron(Opening opening, ByteCursor& state) {
  return std::make_shared<MegatronTable>(std::move(opening), state.Varint("a document's number"));
}

}  // namespace headrace
