// Reading JSON Lines and JSON arrays. writer.cc writes JSON Lines.
#include "formats/json_lines/format.h"

#include "base/text.h"
#include "formats/json_lines/blocks.h"
#include "formats/json_lines/writer.h"
#include "formats/spool/cached_table.h"
#include "io/metered_source.h"
#include "io/paths.h"
#include "open/foreign.h"
#include "payload/json_reader.h"

namespace headrace {
namespace {

class BlockParser {
 public:
  // Lines that do not parse are left out if `skipped_in` names their file.
  BlockParser(const ColumnChoice& choice, const std::optional<std::string>& skipped_in,
              const EmitBatch& emit)
      : skipped_in_(skipped_in), emit_(emit), rows_(choice), reader_(choice, rows_) {}

  void Add(const JsonBlock::Row& row) {
    try {
      if (!TryParse(row)) return;
      reader_.AddRow();
    } catch (const DataError& error) {
      ThrowAtLine(row.line, error.problem());
    }
    lines_.push_back(row.line);
    // Rows that each have keys of their own take far more memory than their text.
    if (rows_.rows() % 64 == 0 && rows_.Reach(8 * LooseWriter::kBatchBytes)) Flush();
  }

  void Flush() {
    if (lines_.empty() && damage_.empty()) return;
    LooseBatch batch{.origins = rows_.origins(), .damage = std::exchange(damage_, {})};
    batch.blame = [lines = std::make_shared<std::vector<uint64_t>>(std::exchange(lines_, {}))](
                      uint64_t row, std::string_view problem) {
      return DataError(fmt::format("line {}: {}", lines->at(row), problem));
    };
    batch.rows = rows_.Take();
    emit_(std::move(batch));
  }

 private:
  bool TryParse(const JsonBlock::Row& row) {
    try {
      reader_.Parse(row.text);
      return true;
    } catch (const DataError& error) {
      if (!skipped_in_) throw;
      damage_.push_back({*skipped_in_, row.bytes.begin, row.bytes.size(),
                         fmt::format("line {}: {}", row.line, error.problem())});
      return false;
    }
  }

  const std::optional<std::string>& skipped_in_;
  const EmitBatch& emit_;
  LooseRows rows_;
  JsonReader reader_;
  std::vector<uint64_t> lines_;  // of the rows so far
  std::vector<Damage> damage_;
};

PartSource ReadJsonLines(const std::shared_ptr<const FileSource>& file,
                         const ColumnChoice& /*choice*/, bool skip_damage, ProgressMeter* meter) {
  std::shared_ptr<const Source> source = file;
  if (meter != nullptr) source = std::make_shared<MeteredSource>(file, *meter);
  const auto cutter =
      std::make_shared<BlockCutter>(source, CompressionByMagic(file->Head().bytes()));
  const auto skipped_in = skip_damage ? std::optional(file->name()) : std::nullopt;
  return [cutter, skipped_in]() -> FilePart {
    const auto block = std::make_shared<const JsonBlock>(cutter->Next());
    if (block->text.empty()) return {};
    return [block, skipped_in](const ColumnChoice& choice, const EmitBatch& emit) {
      BlockParser parser(choice, skipped_in, emit);
      block->ForEachRow([&](const JsonBlock::Row& row) { parser.Add(row); });
      parser.Flush();
    };
  };
}

uint64_t PackSizeOfJson(const FileSource& file) {
  return CompressionByMagic(file.Head().bytes()) == Compression::kNone ? file.size() / 2
                                                                       : file.size();
}

constexpr PartFormat kJsonParts = {.read = ReadJsonLines, .pack_size = PackSizeOfJson};
using CachedJson = ThroughCache<kJsonParts>;

// A file counts by its first bytes, or by its name if they show nothing else, so that the parser
// says what is wrong with them.
bool IsJsonLines(const FileSource& file, ByteSpan head) {
  const std::string_view text = ContentOf(AsText(head));
  const std::string_view row = text.starts_with('[') ? ContentOf(text.substr(1)) : text;
  if (row.starts_with('{') && ContentOf(row.substr(1)).find_first_of("\"}") == 0 &&
      text.find('\0') == std::string_view::npos) {
    return true;
  }
  const std::string_view foreign = DescribeForeignFile(head);
  return (kJsonLinesFormat.Names(file.path()) || DataExtension(file.path()) == ".json") &&
         CompressionByMagic(head) == Compression::kNone && (foreign.empty() || foreign == "text");
}

}  // namespace

const Format kJsonLinesFormat = {.name = "jsonl",
                                 .extensions = {".jsonl", ".ndjson"},
                                 .compressions = Compressions::kGzip,
                                 .reads_zstd = true,
                                 .is_nested = true,
                                 .recognizes = IsJsonLines,
                                 .open = CachedJson::Open,
                                 .restore = CachedJson::Restore,
                                 .spool = CachedJson::Spool,
                                 .write = WriteJsonLinesFile,
                                 .verify = CachedJson::Verify,
                                 .split_jobs = &CachedJson::kJobs};

}  // namespace headrace
