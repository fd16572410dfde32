#include "formats/tokens/format.h"

#include <algorithm>

#include "base/fingerprint.h"
#include "base/progress.h"
#include "column/by_column.h"
#include "column/loose_rows.h"
#include "formats/file_splits.h"
#include "formats/tokens/token_file.h"
#include "io/read_plan.h"
#include "payload/tally.h"
#include "table/pass_cache.h"

namespace headrace {
namespace {

constexpr std::string_view kTokensColumn = "tokens";

// The tokens of all files, end to end.
struct TokenSet {
  explicit TokenSet(const Opening& opening) {
    const auto read = [&](uint64_t i) {
      try {
        return TokenFile(*opening.files[i], opening.options.dtype);
      } catch (const DataError& error) {
        throw error.Within({opening.files[i]->name()});
      }
    };
    auto tasks = InParallel(NumberedTasks(opening.files.size(), read), opening.threads());
    while (std::optional<TokenFile> file = tasks.Next()) {
      if (file->dtype < DType::kInt8 || file->dtype > DType::kUInt64)
        throw UsageError(fmt::format("tokens are integers, not {}", DTypeName(file->dtype)));
      dtype = WiderDType(dtype, file->dtype).value();
      if (!opening.options.eos) {
        for (const uint64_t end : file->ends.value_or(std::vector{file->count}))
          listed_rows.Add(by_file.total() + end - listed_rows.total());
      }
      listed_by_file.Add(listed_rows.parts() - listed_by_file.total());
      by_file.Add(file->count);
      file->ends.reset();
      files.push_back(std::move(*file));
    }
  }

  std::vector<TokenFile> files;
  DType dtype = DType::kNull;  // holds the tokens of all files
  Partition by_file;
  Partition listed_rows;       // the files, or the documents that their side files list
  Partition listed_by_file;    // how many of those rows each file has
  Lazy<Partition> found_rows;  // the documents that end in the caller's token
};

// Appends the place after each `eos` among `tokens`, which start at `first`.
void FindDocumentEnds(Numbers tokens, int64_t eos, uint64_t first, std::vector<uint64_t>& ends) {
  VisitUnsigned(SizeOf(tokens.dtype), [&]<class T>(T) {
    const std::span all(reinterpret_cast<const T*>(tokens.data), tokens.count);
    for (auto at = all.begin(); (at = std::find(at, all.end(), static_cast<T>(eos))) != all.end();)
      ends.push_back(first + static_cast<uint64_t>(++at - all.begin()));
  });
}

class TokenTable final : public FileTable {
 public:
  TokenTable(Opening given, std::shared_ptr<const TokenSet> set)
      : FileTable(std::move(given)), set_(std::move(set)) {
    for (const TokenFile& file : set_->files) {
      CheckEosFits(file.dtype);
      for (const std::string& warning : file.warnings) Warn(warning);
    }
    schema_ = std::make_shared<const Schema>(opening().Choose({stored()}));
  }

  [[nodiscard]] uint64_t rows() const override { return by_row().parts(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] bool NeedsPass() const override {
    return eos() && set_->found_rows.peek() == nullptr;
  }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return std::make_unique<Reader>(*this);
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    ListHash hash;
    for (const uint64_t number :
         {SampledFingerprint(), set_->by_file.total(), set_->listed_rows.parts(),
          static_cast<uint64_t>(eos().value_or(0))})
      hash.Add(number);
    return hash.value;
  }

  [[nodiscard]] std::vector<std::filesystem::path> InputFiles() const override {
    std::vector<std::filesystem::path> paths = FileTable::InputFiles();
    for (const auto& file : opening().files)
      std::ranges::move(TokenSideFiles(file->path()), std::back_inserter(paths));
    return paths;
  }

  [[nodiscard]] std::vector<std::string> warnings() const override {
    std::vector<std::string> warnings = opening().warnings;
    const Partition* found = set_->found_rows.peek();
    if (found != nullptr && found->parts() > 0 && found->parts() <= set_->files.size())
      warnings.push_back(fmt::format(
          "the token {} ends no document within a file, so each file is one row", *eos()));
    return warnings;
  }

  [[nodiscard]] DatasetInfo Describe() const override {
    Tally lengths;
    for (size_t row = 0; row < rows(); ++row) lengths.Add(by_row()[row].size());
    const ColumnSummary column{stored().name,
                               stored().type,
                               rows(),
                               lengths.total,
                               std::min(lengths.fewest, lengths.most),
                               lengths.most,
                               opening().bytes()};
    return DescribeAs(Opening::Summaries({column}, *schema_));
  }

  [[nodiscard]] Partition RowsByFile() const override {
    if (!eos()) return set_->listed_by_file;
    Partition rows;
    for (size_t file = 0; file < set_->files.size(); ++file) {
      const Range tokens = set_->by_file[file];
      rows.Add(tokens.size() > 0 ? by_row().Find(tokens.end - 1) + 1 - rows.total() : 0);
    }
    return rows;
  }

  [[nodiscard]] Tables Split(uint64_t count) const override {
    return SplitAtFiles(*this, count, [](Opening part, Range /*files*/, uint64_t /*rows*/) {
      auto set = std::make_shared<TokenSet>(part);
      return std::make_shared<TokenTable>(std::move(part), std::move(set));
    });
  }

 private:
  class Reader final : public TableReader, ListReader {
   public:
    explicit Reader(const TokenTable& table) : table_(table), rows_(table.by_row()) {}

    void Read(std::span<const uint64_t> rows,
              std::span<const std::shared_ptr<Column>> columns) override {
      runs_.clear();
      for (const uint64_t row : rows) AddRun(rows_[row]);
      const ReadPlan fetched = FetchRuns(rows);
      AppendByColumn(
          *table_.schema_, rows.size(), columns,
          [&](size_t i, const std::string& name, ColumnBuilder& builder) {
            name == kTokensColumn ? builder.AppendNumberRow(table_.Read(rows_[rows[i]], bytes_))
                                  : builder.AppendMissing();
          },
          [&](size_t i) { return Locate(rows[i]); });
    }

    void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
      for (const uint64_t row : rows) *sizes++ = rows_[row].size() * sizeof(int64_t);
    }

    Location Locate(uint64_t row) override {
      const size_t file = table_.FileOf(rows_[row]);
      return {table_.opening().files[file]->name(), table_.BytesOf(file, rows_[row]).begin};
    }

    ListReader* lists() override { return this; }

    bool MeasureLists(size_t field, std::span<const uint64_t> rows, uint64_t* lengths) override {
      for (const uint64_t row : rows) *lengths++ = rows_[row].size();
      return IsTokens(field);
    }

    bool ReadListParts(size_t field, std::span<const RowPart> parts, Column& out) override {
      if (!IsTokens(field)) return false;
      runs_.clear();
      for (const auto& [row, items] : parts) {
        if (items.end > rows_[row].size()) return false;
        AddRun({rows_[row].begin + items.begin, rows_[row].begin + items.end});
      }
      std::vector<uint64_t> starts;
      for (const Range run : runs_) starts.push_back(run.begin);
      const ReadPlan fetched = FetchRuns(starts);
      return std::ranges::all_of(runs_, [&](Range run) {
        return TryAppendCast(table_.Read(run, bytes_), out.type.dtype, out.values);
      });
    }

   private:
    [[nodiscard]] bool IsTokens(size_t field) const {
      const auto& [name, type] = (*table_.schema_)[field];
      return name == kTokensColumn && IsNumber(type.dtype) && type.shape == std::vector{kRagged};
    }

    // Neighbouring tokens of one file make one run.
    void AddRun(Range tokens) {
      if (tokens.size() == 0) return;
      const bool follows = !runs_.empty() && runs_.back().end == tokens.begin &&
                           table_.FileOf(runs_.back()) == table_.FileOf(tokens);
      if (!follows) runs_.push_back(tokens);
      runs_.back().end = tokens.end;
    }

    // `order` tells whether the runs are scattered.
    [[nodiscard]] ReadPlan FetchRuns(std::span<const uint64_t> order) const {
      ReadPlan plan = ReadPlan::For(order);
      for (const Range run : runs_) {
        const size_t file = table_.FileOf(run);
        plan.Add(*table_.opening().files[file], table_.BytesOf(file, run));
      }
      plan.Fetch();
      return plan;
    }

    const TokenTable& table_;
    const Partition& rows_;
    std::vector<Range> runs_;
    Buffer bytes_;
  };

  [[nodiscard]] const std::optional<int64_t>& eos() const { return opening().options.eos; }
  [[nodiscard]] Field stored() const {
    return {std::string(kTokensColumn), {set_->dtype, {kRagged}}};
  }

  void CheckEosFits(DType dtype) const {
    Buffer fitted;
    if (eos() && !TryAppendCast({DType::kInt64, reinterpret_cast<const std::byte*>(&*eos()), 1},
                                dtype, fitted))
      throw UsageError(
          fmt::format("eos is {}, which no {} token can be", *eos(), DTypeName(dtype)));
  }

  // In these three methods, `tokens` are counted across all files, and lie within one.
  [[nodiscard]] size_t FileOf(Range tokens) const {
    return tokens.begin < set_->by_file.total() ? set_->by_file.Find(tokens.begin)
                                                : set_->files.size() - 1;
  }
  [[nodiscard]] Range BytesOf(size_t file, Range tokens) const {
    const TokenFile& own = set_->files[file];
    const uint64_t start =
        own.start + (tokens.begin - set_->by_file[file].begin) * SizeOf(own.dtype);
    return {start, start + tokens.size() * SizeOf(own.dtype)};
  }
  [[nodiscard]] Numbers Read(Range tokens, Buffer& scratch) const {
    const size_t file = FileOf(tokens);
    const Range bytes = BytesOf(file, tokens);
    return {set_->files[file].dtype,
            opening().files[file]->View(bytes.begin, bytes.size(), scratch).data(), tokens.size()};
  }

  // The tokens of each row.
  [[nodiscard]] const Partition& by_row() const {
    if (!eos()) return set_->listed_rows;
    return set_->found_rows.Get([&] {
      const Buffer lengths = CachedPass(*this, "documents", [&] { return MeasureDocuments(); });
      Partition rows;
      for (ByteCursor in(lengths.bytes()); !in.empty();) rows.Add(in.Varint("a length"));
      return rows;
    });
  }

  // Returns the length of each document as a varint. The end of a file ends a document too.
  [[nodiscard]] Buffer MeasureDocuments() const {
    constexpr uint64_t kStep = 1 << 20;
    using Ends = std::vector<uint64_t>;
    ProgressMeter meter("indexing", ProgressUnit::kBytes, opening().bytes());
    const auto next = [&, at = uint64_t{0}]() mutable -> Task<Ends> {
      if (at == set_->by_file.total()) return {};
      const uint64_t file_end = set_->by_file[set_->by_file.Find(at)].end;
      const Range tokens{std::exchange(at, std::min(at + kStep, file_end)), at};
      return [&, tokens, file_end] {
        Buffer scratch;
        Ends ends;
        FindDocumentEnds(Read(tokens, scratch), *eos(), tokens.begin, ends);
        if (tokens.end == file_end && (ends.empty() || ends.back() != file_end))
          ends.push_back(file_end);
        meter.Advance(scratch.size());
        return ends;
      };
    };
    Buffer lengths;
    uint64_t start = 0;
    for (auto tasks = InParallel<Ends>(next, threads());
         const std::optional<Ends> ends = tasks.Next();) {
      for (const uint64_t end : *ends) AppendVarint(end - std::exchange(start, end), lengths);
    }
    return lengths;
  }

  [[nodiscard]] TablePtr Reopen(Opening again) const override {
    return std::make_shared<TokenTable>(std::move(again), set_);
  }
  void SaveState(Recipe& /*recipe*/) const override {}

  std::shared_ptr<const TokenSet> set_;
  std::shared_ptr<const Schema> schema_;
};

TablePtr OpenTokens(Opening opening) {
  RefusePayload(opening);
  auto set = std::make_shared<TokenSet>(opening);
  return std::make_shared<TokenTable>(std::move(opening), std::move(set));
}

// Opening checks the header and the side files, and nothing else can be checked.
void VerifyTokens(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  verdict.records = OpenTokens(opening)->rows();
  progress.Skip(verdict.bytes);
}

}  // namespace

const Format kTokensFormat = {.name = "tokens",
                              .extensions = {".ds"},
                              .recognizes = IsTokenFile,
                              .open = OpenTokens,
                              .restore = ReopenOnly<OpenTokens>,
                              .verify = VerifyTokens};

}  // namespace headrace
