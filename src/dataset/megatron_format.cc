#include "dataset/megatron_format.h"

#include <algorithm>

#include "base/fingerprint.h"
#include "base/lazy.h"
#include "base/partition.h"
#include "base/text.h"
#include "column/by_column.h"
#include "dataset/batches.h"
#include "dataset/megatron_sidecar.h"
#include "dataset/side_indexes.h"
#include "dataset/sidecar.h"
#include "io/paths.h"
#include "io/read_plan.h"
#include "io/text_lines.h"
#include "payload/tally.h"
#include "records/megatron.h"

namespace headrace {
namespace {

// The metadata that keeps documents with no sequence, which no row can show.
constexpr std::string_view kDocumentsKey = "megatron.documents";

class MegatronTable final : public Table {
 public:
  explicit MegatronTable(Opening opening) : opening_(std::move(opening)) {
    MergedColumns merged;
    for (const auto& data : opening_.files) {
      std::shared_ptr<const Source> entries = data->OpenIndex(IdxPath(data->name()));
      data->CheckInPlace();  // or else the .idx may be that of its successor
      is_remote_ = is_remote_ || IsRemote(*data);
      data_.push_back(data);
      if (!opening_.ignores_sidecars && Sidecar::Exists(*data))
        GuardMegatronFiles(*data, data_.back(), entries);
      const MegatronIndex& index = indexes_.emplace_back(std::move(entries), *data);
      rows_.Add(index.sequences());
      documents_.Add(index.documents());
      if (index.lists_documents() && index.unlisted_sequences() > 0) {
        opening_.warnings.push_back(
            fmt::format("{}: no document holds the last {}, so each counts as one",
                        Printable(data->name()), Counted(index.unlisted_sequences(), "sequence")));
      }
      try {
        if (!opening_.options.schema || indexes_.size() == 1)
          merged.Add(ColumnsOf(index), index.sequences());
      } catch (const DataError& error) {
        throw error.Within({data->name()});
      }
    }
    schema_ = std::make_shared<const Schema>(opening_.Choose(SchemaOf(merged.columns())));
  }

  [[nodiscard]] const Opening& opening() const override { return opening_; }
  [[nodiscard]] uint64_t rows() const override { return rows_.total(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return std::make_unique<Reader>(*this);
  }
  [[nodiscard]] PackMetadata metadata() const override {
    return {{std::string(kDocumentsKey), std::to_string(documents_.total())}};
  }

  // These files have no checksums, and are too large to read through.
  [[nodiscard]] uint64_t fingerprint() const override {
    return fingerprint_.Get([&] {
      ListHash hash;
      for (size_t i = 0; i < indexes_.size(); ++i) {
        hash.Add(HashSample(indexes_[i].source()));
        hash.Add(HashSample(*opening_.files[i]));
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
    return {opening_.options.format,
            "",
            opening_.files.size(),
            opening_.bytes(),
            rows(),
            merged.columns(),
            {Counted(documents_.total(), "document")}};
  }

 private:
  class Reader final : public TableReader {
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
                table_.opening_.files[file]->name(), {}, rows[i] - table_.rows_[file].begin};
          });
    }

    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      for (const uint64_t row : rows) {
        const size_t file = table_.rows_.Find(row);
        const MegatronIndex& index = table_.indexes_[file];
        *sizes++ = index.Sequence(row - table_.rows_[file].begin).size() *
                   (table_.opening_.options.schema ? 8 / SizeOf(index.dtype()) : 1);
      }
    }

    bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
      if (!IsTokens(field)) return false;
      for (const uint64_t row : rows) {
        const size_t file = table_.rows_.Find(row);
        const MegatronIndex& index = table_.indexes_[file];
        *lengths++ = index.Sequence(row - table_.rows_[file].begin).size() / SizeOf(index.dtype());
      }
      return true;
    }

    bool ReadListParts(size_t field, std::span<const RowPart> parts, Buffer& values) override {
      if (!IsTokens(field)) return false;
      const ReadPlan fetched = FetchAhead(parts.size(), [&](size_t i) { return parts[i]; });
      // Neighbouring parts take one read.
      size_t run_file = 0;
      Range run;
      for (const RowPart& part : parts) {
        const size_t file = table_.rows_.Find(part.row);
        const MegatronIndex& index = table_.indexes_[file];
        const uint64_t start = index.Sequence(part.row - table_.rows_[file].begin).begin;
        const size_t size = SizeOf(index.dtype());
        const Range bytes{start + part.values.begin * size, start + part.values.end * size};
        if (file != run_file || bytes.begin != run.end) {
          if (!AppendTokens(field, run_file, run, values)) return false;
          run_file = file;
          run.begin = bytes.begin;
        }
        run.end = bytes.end;
      }
      return AppendTokens(field, run_file, run, values);
    }

   private:
    [[nodiscard]] bool IsTokens(size_t field) const {
      const auto& [name, type] = (*table_.schema_)[field];
      return !table_.is_raw() && name == "tokens" && type.shape == std::vector{kRagged};
    }

    // The parts may reach past the ends of their rows.
    template <class PartAt>
    [[nodiscard]] ReadPlan FetchAhead(size_t count, PartAt part_at) const {
      ReadPlan plan;
      for (size_t i = 0; table_.is_remote_ && i < count; ++i) {
        const auto [row, values] = part_at(i);
        const size_t file = table_.rows_.Find(row);
        const MegatronIndex& index = table_.indexes_[file];
        const Range bytes = index.Sequence(row - table_.rows_[file].begin);
        const size_t size = SizeOf(index.dtype());
        const Range wanted{bytes.begin + values.begin * size,
                           std::min(bytes.begin + values.end * size, bytes.end)};
        const Source& data = *table_.opening_.files[file];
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
              : static_cast<int64_t>(table_.documents_[file].begin + index.DocumentOf(sequence));
      builder.AppendNumberRow({DType::kInt64, reinterpret_cast<const std::byte*>(&value), 1});
    }

    // The bytes of the first of `rows`. Those that follow it in the file are read with it.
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

  [[nodiscard]] bool is_raw() const { return opening_.options.payload == "raw"; }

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

  Opening opening_;
  Lazy<uint64_t> fingerprint_;
  std::vector<std::shared_ptr<const Source>> data_;  // the files, checked if they have sidecars
  std::vector<MegatronIndex> indexes_;
  Partition rows_;
  Partition documents_;
  bool is_remote_ = false;  // any file is
  std::shared_ptr<const Schema> schema_;
};

// The one column that is not `document` or `mode`.
const Field& FindTokens(const Schema& schema) {
  const auto is_other = [](const Field& field) {
    return (field.name != "document" && field.name != "mode") || !field.type.shape.empty() ||
           !IsNumber(field.type.dtype);
  };
  const auto tokens = std::ranges::find_if(schema, is_other);
  if (std::ranges::count_if(schema, is_other) != 1 || !IsNumber(tokens->type.dtype) ||
      tokens->type.shape.size() > 1) {
    throw DataError(fmt::format(
        R"(Megatron holds one list of numbers a row, and "document" and "mode"; that does not fit the columns {}, so pick some)",
        ListNames(schema)));
  }
  return *tokens;
}

// The numbers of a row, as `dtype`.
ByteSpan CastRow(const Batch& batch, std::string_view name, size_t row, DType dtype, Buffer& out) {
  const Column& column = batch[name];
  if (!column.IsValid(row))
    throw DataError(fmt::format("Megatron cannot hold a missing {}", Quoted(name)));
  const Range values = ValuesBelow(column, 0, {row, row + 1});
  out.Resize(values.size() * SizeOf(dtype));
  CastNumbers({column.type.dtype, column.values.data() + values.begin * SizeOf(column.type.dtype),
               values.size()},
              dtype, out.data());
  return out.bytes();
}

}  // namespace

bool IsMegatron(const FileSource& file, ByteSpan /*head*/) {
  const std::filesystem::path path = IdxPath(file.path());
  if (file.path().extension() != ".bin" || !PathExists(path)) return false;
  Buffer scratch;
  const std::shared_ptr<const FileSource> index = FileSource::Open(path);
  return IsMegatronIndex(index->View(0, std::min<uint64_t>(index->size(), 9), scratch));
}

std::shared_ptr<const Table> OpenMegatron(Opening opening) {
  if (const std::string& payload = opening.options.payload; !payload.empty() && payload != "raw") {
    throw UsageError(R"(Megatron sequences can be read as tokens or as the payload "raw")");
  }
  return std::make_shared<MegatronTable>(std::move(opening));
}

void WriteMegatron(const Table& table, const std::filesystem::path& path,
                   const ConvertOptions& /*options*/, Outputs& outputs) {
  const Schema& schema = *table.schema();
  const Field& tokens = FindTokens(schema);
  const auto has = [&](std::string_view name) {
    return name != tokens.name && std::ranges::count(schema, name, &Field::name) > 0;
  };
  const bool has_documents = has("document");
  const bool has_modes = has("mode");
  // With it, these are all the rows of a Megatron set in order, and gaps are empty documents.
  const uint64_t all_documents =
      has_documents ? ParseWhole(table.metadata()[std::string(kDocumentsKey)]).value_or(0) : 0;
  const DType dtype = *MegatronIndexWriter::StoredAs(tokens.type.dtype);
  const std::filesystem::path prefix =
      path.extension() == ".bin" ? std::filesystem::path(path).replace_extension() : path;
  CheckIdxIsFree(prefix.native() + ".bin", ".rec");
  Sink& data = outputs.Add(prefix.native() + ".bin");
  Sink& index_sink = outputs.Add(prefix.native() + ".idx");
  MegatronIndexWriter index(dtype);

  Pipeline<Batch> batches = InParallel(ReadInOrder(table, 2 << 20), WritingThreads(table));
  Buffer scratch;
  uint64_t number = 0;
  uint64_t open_document = 0;
  while (const std::optional<Batch> batch = batches.Next()) {
    for (size_t row = 0; row < batch->num_rows; ++row, ++number) try {
        const uint64_t document =
            has_documents
                ? Load<uint64_t>(CastRow(*batch, "document", row, DType::kInt64, scratch).data())
                : number;
        if (std::exchange(open_document, document) != document && number > 0) index.EndDocument();
        while (index.documents() < std::min(document, all_documents)) index.EndDocument();
        std::optional<int8_t> mode;
        if (has_modes)
          mode = Load<int8_t>(CastRow(*batch, "mode", row, DType::kInt8, scratch).data());
        data.Write(CastRow(*batch, tokens.name, row, dtype, scratch));
        index.AddSequence(scratch.size() / SizeOf(dtype), mode);
      } catch (const DataError& error) {
        throw error.Within({.record = number});
      }
  }
  if (number > 0) index.EndDocument();
  while (index.documents() < all_documents) index.EndDocument();
  index.Write(index_sink);
}

}  // namespace headrace
