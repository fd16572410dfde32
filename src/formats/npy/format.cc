#include "formats/npy/format.h"

#include <algorithm>
#include <deque>

#include "array_files/npy.h"
#include "column/by_column.h"
#include "formats/file_splits.h"
#include "formats/spool/findings.h"
#include "io/read_plan.h"
#include "table/batches.h"

namespace headrace {
namespace {

TablePtr OpenNpy(Opening opening);

class NpyTable final : public FileTable {
 public:
  explicit NpyTable(Opening given) : FileTable(std::move(given)) {
    RefusePayload(opening());
    const ColumnChoice choice = opening().Choice();
    Findings all;
    for (const auto& file : opening().files) try {
        const NpyFile& array = arrays_.emplace_back(*sources_.emplace_back(PreferMapped(file)));
        rows_.Add(array.rows());
        all.Append(FindingsOf(array, choice), choice);
      } catch (const DataError& error) {
        throw DataError({file->name()}, error.problem());
      }
    std::vector<std::string> warnings;
    all.Conclude(choice, warnings);
    for (std::string& warning : warnings) Warn(std::move(warning));
    stored_ = SchemaOf(all.Columns(choice));
    schema_ = std::make_shared<const Schema>(opening().Choose(stored_));
  }

  [[nodiscard]] uint64_t rows() const override { return rows_.total(); }
  [[nodiscard]] Partition RowsByFile() const override { return rows_; }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] uint64_t fingerprint() const override { return SampledFingerprint(); }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<Reader>(*this);
  }
  [[nodiscard]] DatasetInfo Describe() const override { return DescribeAs(SummarizeRows(*this)); }

  [[nodiscard]] Tables Split(uint64_t count) const override {
    return SplitAtFiles(*this, count, [](Opening part, Range /*files*/, uint64_t /*rows*/) {
      return OpenNpy(std::move(part));
    });
  }

 private:
  class Reader final : public TableReader {
   public:
    explicit Reader(const NpyTable& table) : table_(table) {}

    void Read(std::span<const uint64_t> rows,
              std::span<const std::shared_ptr<Column>> columns) override {
      const ReadPlan fetched = FetchAhead(rows);
      while (!rows.empty()) {
        const size_t file = table_.rows_.Find(rows[0]);
        const Range own = table_.rows_[file];
        in_file_.clear();
        for (size_t i = 0; i < rows.size() && rows[i] - own.begin < own.size(); ++i)
          in_file_.push_back(rows[i] - own.begin);
        try {
          AppendByName(table_.arrays_[file].Read(in_file_), *table_.schema_, columns,
                       table_.stored_);
        } catch (const DataError& error) {
          throw DataError(Locate(rows[error.location().record.value_or(0)]), error.problem());
        }
        rows = rows.subspan(in_file_.size());
      }
    }

    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      for (const uint64_t row : rows) *sizes++ = table_.arrays_[table_.rows_.Find(row)].row_size();
    }

    Location Locate(uint64_t row) override {
      const size_t file = table_.rows_.Find(row);
      return {table_.sources_[file]->name(), {}, row - table_.rows_[file].begin};
    }

   private:
    [[nodiscard]] ReadPlan FetchAhead(std::span<const uint64_t> rows) const {
      ReadPlan plan = ReadPlan::For(rows);
      if (!plan.covers_disks() && !IsRemote(*table_.sources_[0])) return plan;
      for (const uint64_t row : rows) {
        const size_t file = table_.rows_.Find(row);
        plan.Add(*table_.sources_[file],
                 table_.arrays_[file].BytesOf(row - table_.rows_[file].begin));
      }
      plan.Fetch();
      return plan;
    }

    const NpyTable& table_;
    std::vector<uint64_t> in_file_;
  };

  // The types of columns that are not wanted, or that a schema casts, may differ between files.
  [[nodiscard]] Findings FindingsOf(const NpyFile& array, const ColumnChoice& choice) const {
    LooseBatch empty{.has_schema = true};
    Schema fields = *array.schema();
    for (size_t i = 0; i < fields.size(); ++i) {
      const bool is_wanted = choice.Wants(fields[i].name);
      if (is_wanted && !array.WarningFor(i).empty())
        empty.units[fields[i].name] = array.WarningFor(i);
      if (!is_wanted || opening().options.schema) fields[i].type = {};
    }
    empty.rows.schema = std::make_shared<const Schema>(std::move(fields));
    return {empty, array.rows()};
  }

  [[nodiscard]] TablePtr Reopen(Opening again) const override { return OpenNpy(std::move(again)); }
  void SaveState(Recipe& /*recipe*/) const override {}

  std::vector<std::shared_ptr<const Source>> sources_;
  std::deque<NpyFile> arrays_;
  Partition rows_;
  Schema stored_;
  std::shared_ptr<const Schema> schema_;
};

TablePtr OpenNpy(Opening opening) { return std::make_shared<NpyTable>(std::move(opening)); }

bool IsNpy(const FileSource& /*file*/, ByteSpan head) {
  return AsText(head).starts_with(NpyFile::kMagic);
}

std::optional<DataError> DiagnoseNpy(const FileSource& file, ByteSpan /*head*/,
                                     Compression /*compression*/) {
  return DataError({file.name(), 0},
                   "the file has no .npy header; if it holds raw tokens, as OLMo's do, give their "
                   "dtype, such as dtype=\"uint32\" (--dtype uint32)");
}

}  // namespace

const Format kNpyFormat = {.name = "npy",
                           .extensions = {".npy"},
                           .recognizes = IsNpy,
                           .diagnose = DiagnoseNpy,
                           .open = OpenNpy,
                           .restore = ReopenOnly<OpenNpy>};

}  // namespace headrace
