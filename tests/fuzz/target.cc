#include "tests/fuzz/target.h"

#include <numeric>

#include "base/crc.h"
#include "column/builder.h"
#include "column/serialize.h"
#include "dataset/repair.h"
#include "dataset/verify.h"
#include "table/batches.h"

namespace headrace {

// Linked in place of the library's, so that a changed input still passes its checksums and reaches
// the code behind them. One whose stored checksum is changed still fails.
uint32_t Crc32c(ByteSpan /*bytes*/, uint32_t /*previous*/) { return 0; }

}  // namespace headrace

namespace headrace::fuzz {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMark = "\xfe||\xfe";
constexpr uint64_t kMostRows = 24;
constexpr uint64_t kLargestRow = 16 << 10;

std::string OneByOneFromTheEnd(const Dataset& dataset) {
  std::string lines;
  for (uint64_t row = dataset.size(); row-- > 0;)
    lines.insert(0, CheckedLines(dataset.Take({&row, 1})));
  return lines;
}

std::string InSplits(const Dataset& dataset) {
  std::string lines;
  for (const Dataset& piece : dataset.Splits(3))
    lines += FirstRows(Dataset::Deserialize(piece.Serialize())).value();
  return lines;
}

}  // namespace

unsigned Input::Choice(size_t count) {
  if (rest_.empty()) return 0;
  const auto byte = static_cast<uint8_t>(std::exchange(rest_, rest_.substr(1))[0]);
  return static_cast<unsigned>(byte % count);
}

std::string_view Input::Part() {
  const std::string_view part = rest_.substr(0, rest_.find(kMark));
  rest_.remove_prefix(std::min(rest_.size(), part.size() + kMark.size()));
  return part;
}

std::string Seed(std::initializer_list<unsigned> choices, const Strings& parts) {
  std::string seed(choices.begin(), choices.end());
  for (size_t i = 0; i < parts.size(); ++i) seed.append(i > 0 ? kMark : "").append(parts[i]);
  return seed;
}

std::span<const Target* const> Targets() {
  static constexpr std::array kTargets = {&kTfRecord,   &kRecordIo, &kWebDataset, &kArrayRecord,
                                          &kIndex,      &kPayload,  &kSideFiles,  &kTokens,
                                          &kFolders,    &kPack,     &kCodec,      &kArrays,
                                          &kSerialized, &kImports,  &kImages};
  return kTargets;
}

Workspace::Workspace() {
  fs::current_path(folder_ / "");
  // A cached index could outlive its input, since file times are coarser than a run.
  setenv("HEADRACE_CACHE", "/dev/null", 1);
  setenv("HEADRACE_EXPANSION_LIMIT_MB", "1", 1);
}

Workspace::~Workspace() { fs::current_path(before_); }

void Require(bool holds, const char* promise) {
  if (!holds) throw std::logic_error(std::string("broken promise: ") + promise);
}

std::vector<std::byte> Exact(std::string_view bytes, size_t slack) {
  std::vector<std::byte> copy(bytes.size() + slack, std::byte{0x8a});
  std::ranges::copy(AsBytes(bytes), copy.begin());
  return copy;
}

std::string Squeezed(std::string_view file) {
  std::string input;
  while (!file.empty()) {
    const size_t zeros = std::min({file.find_first_not_of('\0'), file.size(), size_t{256}});
    input += file[0];
    if (zeros > 0) input += static_cast<char>(zeros - 1);
    file.remove_prefix(std::max<size_t>(zeros, 1));
  }
  return input;
}

std::string Unsqueezed(std::string_view input) {
  std::string file;
  for (size_t at = 0; at < input.size(); ++at) {
    file += input[at];
    if (input[at] == '\0' && at + 1 < input.size())
      file.append(static_cast<uint8_t>(input[++at]), '\0');
  }
  return file;
}

void WriteOrRemove(const fs::path& path, std::string_view bytes) {
  fs::remove(path);
  if (!bytes.empty()) WriteFile(path, bytes);
}

std::string CheckedLines(const Batch& batch) {
  uint64_t size = 0;
  for (size_t field = 0; field < batch.columns.size(); ++field) {
    const Column& column = *batch.columns[field];
    Require(column.rows == batch.num_rows, "every column has the batch's rows");
    Require(column.type == (*batch.schema)[field].type, "a column has its field's type");
    Buffer saved;
    AppendColumn(column, saved);
    ByteCursor in(saved.bytes());
    Require(Accepts([&] { ReadColumn(in); }), "a column's buffers agree with each other");
    // Empty lists take no memory, but they do take text.
    uint64_t items =
        column.offsets.empty() ? column.rows : column.offsets.back().As<int64_t>().back();
    for (const int64_t length : column.type.shape)
      items = std::min(items, kLargestRow * kMostRows) * std::max<int64_t>(length, 1);
    size += SizeInMemory(column) + std::min(items, kLargestRow * kMostRows);
  }
  return size < kLargestRow * kMostRows ? Lines(batch) : "";
}

std::optional<std::string> FirstRows(const Dataset& dataset) {
  std::vector<uint64_t> rows(std::min(dataset.size(), kMostRows));
  std::iota(rows.begin(), rows.end(), 0);
  std::vector<uint64_t> sizes(rows.size() + 1, FixedRowSize(dataset.schema()));
  dataset.table()->NewReader(0)->Measure(rows, sizes.data());
  if (std::ranges::max(sizes) > kLargestRow) return std::nullopt;
  std::string lines = CheckedLines(dataset.Take(rows));
  return lines.empty() && !rows.empty() ? std::nullopt : std::optional(std::move(lines));
}

void ReadEveryRow(const Dataset& dataset, unsigned way) {
  const std::optional<std::string> lines = FirstRows(dataset);
  if (!lines) return;
  if (const uint64_t last = dataset.size() - 1; dataset.size() > kMostRows) {
    FirstRows(dataset.Slice(last, kMostRows, -1));
    return;
  }
  switch (way) {
    case 0: Require(dataset.Describe().rows >= dataset.size(), "a view has its files' rows"); break;
    case 1: Require(OneByOneFromTheEnd(dataset) == lines, "a row is the same alone"); break;
    case 2: Require(Lines(dataset) == lines, "reading in order gives the same rows"); break;
    case 3: Require(InSplits(dataset) == lines, "splits have each row once"); break;
    default: Require(FirstRows(dataset.Cache("ram")) == lines, "a pack keeps the rows");
  }
}

void VerifyAndRepair(const std::string& path, const OpenOptions& options) {
  bool is_small = true;
  const bool reads =
      Accepts([&] { is_small = FirstRows(Dataset::Open({path}, options)).has_value(); });
  if (!is_small) return;
  const Verdict verdict = Verify({path}, options, [](const Fault&) {});
  Require(reads || !verdict.faults.empty(), "what cannot be read does not verify");

  const std::string repaired = "repaired" + fs::path(path).extension().native();
  uint64_t records = 0;
  if (!Accepts([&] { records = Repair(path, repaired, options).records; })) return;
  Require(Dataset::Open({repaired}, options).size() == records, "a repair has the rows it counts");
}

}  // namespace headrace::fuzz
