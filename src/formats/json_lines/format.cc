// Reading JSON Lines. writer.cc writes them.
#include "formats/json_lines/format.h"

#include <algorithm>

#include "base/expansion.h"
#include "base/progress.h"
#include "base/text.h"
#include "formats/json_lines/writer.h"
#include "formats/spool/spool.h"
#include "io/metered_source.h"
#include "io/text_lines.h"
#include "open/foreign.h"
#include "payload/json_reader.h"
#include "records/detect_compression.h"
#include "table/batches.h"

namespace headrace {
namespace {

constexpr uint64_t kLongestLine = uint64_t{1} << 31;

// Each of the files that were joined into one may have begun with a mark.
std::string_view Content(std::string_view line) { return Trimmed(WithoutByteOrderMark(line)); }

[[noreturn]] void ThrowAtLine(uint64_t line, std::string_view problem) {
  throw DataError(fmt::format("line {}: {}", line, problem));
}

// A block holds whole lines.
struct Block {
  Buffer text;
  uint64_t first_line = 0;
};

class BlockCutter {
 public:
  BlockCutter(const std::shared_ptr<const Source>& file, Compression compression)
      : stream_(Decompress(file, compression)), file_size_(file->size()) {}

  // Returns a block with no text at the end.
  Block Next() {
    constexpr size_t kReadSize = 1 << 20;
    Block block{std::exchange(rest_, {}), line_};
    Buffer& text = block.text;
    size_t end = 0;
    while (stream_ && (end == 0 || text.size() < Spool::kBatchBytes)) {
      CheckInterrupt();
      if (end == 0) {
        if (text.size() > kLongestLine) ThrowAtLine(line_, "the line is over the limit of 2 GiB");
        CheckExpansion(text.size(), file_size_, fmt::format("line {}", line_));
      }
      const size_t start = text.size();
      const size_t got = stream_->Read({text.Extend(kReadSize), kReadSize});
      text.Resize(start + got);
      const size_t last = AsText(text.bytes()).substr(start).rfind('\n');
      if (last != std::string_view::npos) end = start + last + 1;
      if (got == 0) stream_.reset();
    }
    if (stream_) {
      rest_.Append(text.bytes().subspan(end));
      text.Resize(end);
    }
    line_ += static_cast<uint64_t>(std::ranges::count(AsText(text.bytes()), '\n'));
    return block;
  }

 private:
  std::unique_ptr<Stream> stream_;  // null once it has ended
  uint64_t file_size_;
  Buffer rest_;
  uint64_t line_ = 1;
};

struct Parsed {
  Spool::Prepared piece{};
  std::vector<uint64_t> lines{};  // of its rows
};

// Runs a step of the spool on `parsed`, with a line in place of an error's record.
template <class Step>
void AtLines(const Parsed& parsed, Step step) {
  try {
    step();
  } catch (const DataError& error) {
    ThrowAtLine(parsed.lines[error.location().record.value_or(0)], error.problem());
  }
}

std::vector<Parsed> Parse(const Block& block, const Spool& spool) {
  std::vector<Parsed> batches;
  LooseRows rows(spool.choice());
  JsonReader reader(spool.choice(), rows);
  const auto finish = [&] {
    Parsed& parsed = batches.back();
    AtLines(parsed, [&] { parsed.piece = spool.Prepare(rows.Take()); });
  };
  std::string_view rest = AsText(block.text.bytes());
  for (uint64_t number = block.first_line; !rest.empty(); ++number) {
    const size_t end = std::min(rest.find('\n'), rest.size() - 1) + 1;
    const std::string_view line = Content(rest.substr(0, end));
    rest.remove_prefix(end);
    if (line.empty()) continue;
    if (rows.rows() == 0) batches.emplace_back();
    batches.back().lines.push_back(number);
    try {
      reader.Read(line);
    } catch (const DataError& error) {
      ThrowAtLine(number, error.problem());
    }
    // Rows that each have keys of their own take far more memory than their text.
    if (rows.rows() % 64 == 0 && rows.Reach(8 * Spool::kBatchBytes)) finish();
  }
  if (rows.rows() > 0) finish();
  return batches;
}

void AddFile(BlockCutter cutter, unsigned threads, Spool& spool) {
  const auto next = [&]() -> Task<std::vector<Parsed>> {
    const auto block = std::make_shared<Block>(cutter.Next());
    if (block->text.empty()) return {};
    return [block, &spool] { return Parse(*block, spool); };
  };
  auto pipeline = InParallel<std::vector<Parsed>>(next, threads);
  while (std::optional<std::vector<Parsed>> batches = pipeline.Next()) {
    for (Parsed& parsed : *batches) AtLines(parsed, [&] { spool.Add(std::move(parsed.piece)); });
  }
}

void AddFiles(const Opening& opening, Spool& spool) {
  ProgressMeter meter("reading", ProgressUnit::kBytes, opening.bytes());
  for (const auto& file : opening.files) try {
      const bool is_gzip = DetectCompression(file) == Compression::kGzip;
      AddFile({std::make_shared<MeteredSource>(file, meter),
               is_gzip ? Compression::kGzip : Compression::kNone},
              ConvertingThreads(opening.threads()), spool);
    } catch (const DataError& error) {
      throw error.Within({file->name()});
    }
}

// A file counts by its first bytes, or by its name if they show nothing else, so that the parser
// says what is wrong with them.
bool IsJsonLines(const FileSource& file, ByteSpan head) {
  const std::string_view text = Content(AsText(head));
  if (text.starts_with('{') && Trimmed(text.substr(1)).find_first_of("\"}") == 0 &&
      text.find('\0') == std::string_view::npos) {
    return true;
  }
  const std::string_view foreign = DescribeForeignFile(head);
  return (kJsonLinesFormat.Names(file.path()) || file.path().extension() == ".json") &&
         !text.starts_with("\x1f\x8b") && (foreign.empty() || foreign == "text");
}

TablePtr SpoolJsonLines(const Opening& opening, const std::filesystem::path& destination) {
  Opening again = opening;
  {
    Spool spool(opening, destination);
    AddFiles(opening, spool);
    bool has_empty_lists = false;
    again.options.columns.emplace();
    for (const Field& field : spool.found()) {
      if (!spool.IsStruct(field)) again.options.columns->push_back(field.name);
      has_empty_lists |= spool.IsStruct(field) && !field.type.shape.empty();
    }
    if (!has_empty_lists) return spool.Finish();
  }
  // Only now is it known which columns the empty lists of objects belong to.
  return SpoolJsonLines(again, destination);
}

}  // namespace

const Format kJsonLinesFormat = {.name = "jsonl",
                                 .extensions = {".jsonl", ".ndjson"},
                                 .compressions = Compressions::kGzip,
                                 .recognizes = IsJsonLines,
                                 .spool = SpoolJsonLines,
                                 .write = WriteJsonLinesFile};

}  // namespace headrace
