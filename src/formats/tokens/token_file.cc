#include "formats/tokens/token_file.h"

#include <algorithm>
#include <array>

#include "array_files/npy.h"
#include "base/expansion.h"
#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"
#include "io/paths.h"
#include "io/text_lines.h"
#include "streams/decompress.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

// llm.c's header is 256 int32: a magic number, a version and the token count.
constexpr uint64_t kLlmcHeaderSize = 1024;

struct LlmcKind {
  uint32_t magic;
  uint32_t version;
  DType dtype;  // kNull for a file that is no stream of tokens
};

constexpr std::array kLlmcKinds = {LlmcKind{20240520, 1, DType::kUInt16},
                                   LlmcKind{20240801, 7, DType::kUInt32},
                                   LlmcKind{20240522, 1, DType::kNull}};

const LlmcKind* FindLlmcKind(ByteSpan head) {
  if (head.size() < 3 * sizeof(uint32_t)) return nullptr;
  const auto* kind = std::ranges::find(kLlmcKinds, Load<uint32_t>(head.data()), &LlmcKind::magic);
  return kind != kLlmcKinds.end() ? kind : nullptr;
}

void ReadLlmcHeader(const LlmcKind& kind, const FileSource& file, TokenFile& tokens) {
  if (kind.dtype == DType::kNull)
    throw DataError("this is one of llm.c's multiple-choice evaluations, and no stream of tokens");
  const Buffer head = file.Head(FileSource::kMagicSize);
  if (const auto version = Load<uint32_t>(head.data() + 4); version != kind.version)
    throw DataError(fmt::format("the llm.c header's version, {}, is unknown", version));
  tokens.dtype = kind.dtype;
  tokens.start = kLlmcHeaderSize;
  const uint64_t count = Load<uint32_t>(head.data() + 8);
  if (const uint64_t size = kLlmcHeaderSize + count * SizeOf(kind.dtype); size != file.size()) {
    throw DataError(fmt::format("the header lists {}, which take {} bytes, but the file has {}{}",
                                Counted(count, "token"), size, file.size(),
                                file.size() < size ? "; it is cut short" : ""));
  }
}

void ReadNpyHeader(const FileSource& file, TokenFile& tokens) {
  const NpyFile array(file);
  if (!array.IsPlainList()) throw DataError("the array is not one list of little-endian numbers");
  tokens.dtype = array.schema()->front().type.dtype;
  tokens.start = array.start();
}

fs::path DatatroveFile(const fs::path& data, const char* ending) { return data.native() + ending; }
fs::path OlmoIndex(const fs::path& data) { return fs::path(data).replace_extension(".csv.gz"); }
bool IsDatatrove(const fs::path& data) { return DataExtension(data) == ".ds"; }
bool HasOlmoIndex(const fs::path& data) {
  return DataExtension(data) == ".npy" && PathExists(OlmoIndex(data));
}

std::vector<uint64_t> ReadDatatroveEnds(const fs::path& path) {
  const auto index = FileSource::Open(path);
  std::vector<uint64_t> ends(index->size() / sizeof(uint64_t));
  index->Read(0, std::as_writable_bytes(std::span(ends)));
  if (index->size() % sizeof(uint64_t) != 0 || !std::ranges::is_sorted(ends))
    throw DataError({path}, "this is not a rising list of uint64; the file is damaged");
  return ends;
}

// The first line of the metadata is the tokenizer's name, "|" and the size of a token.
DType ReadDatatroveWidth(const fs::path& path) {
  std::optional<uint64_t> width;
  ForEachLine(*FileSource::Open(path), [&](std::string_view line) {
    const size_t bar = line.rfind('|');
    if (!width)
      width =
          bar == std::string_view::npos ? 0 : ParseWhole(Trimmed(line.substr(bar + 1))).value_or(0);
  });
  return width == 2 || width == 4 ? IntegerOfSize(*width, false) : DType::kNull;
}

// Each line starts with a document's first token and the one after its last.
std::vector<uint64_t> ReadOlmoEnds(const fs::path& path) {
  const auto index = FileSource::Open(path);
  Buffer stored;
  Buffer text;
  try {
    InflateInPieces(index->View(0, index->size(), stored), Compression::kGzip, 1 << 20, text,
                    [&](size_t /*added*/) {
                      CheckExpansion(text.size(), index->size(), "the list of documents");
                      return true;
                    });
  } catch (const DataError& error) {
    throw error.Within({path});
  }
  std::vector<uint64_t> ends;
  ForEachLine(MemorySource(path, std::move(text)), [&](std::string_view line) {
    const std::string_view rest = line.substr(line.find(',') + 1);
    const std::optional<uint64_t> start = ParseWhole(Trimmed(line.substr(0, line.find(','))));
    const std::optional<uint64_t> end = ParseWhole(Trimmed(rest.substr(0, rest.find(','))));
    const uint64_t expected = ends.empty() ? 0 : ends.back();
    if (start != expected || !end || *end < expected || rest.size() == line.size()) {
      throw DataError(fmt::format("expected {}, a comma and the end of that document, found {}",
                                  expected, Quoted(line.substr(0, 30))));
    }
    ends.push_back(*end);
  });
  return ends;
}

void ReadTokenSideFiles(const FileSource& file, TokenFile& tokens) {
  const fs::path path = file.name();
  if (HasOlmoIndex(path)) tokens.ends = ReadOlmoEnds(OlmoIndex(path));
  if (!IsDatatrove(path)) return;
  if (PathExists(DatatroveFile(path, ".index")))
    tokens.ends = ReadDatatroveEnds(DatatroveFile(path, ".index"));
  if (tokens.dtype == DType::kNull && PathExists(DatatroveFile(path, ".metadata")))
    tokens.dtype = ReadDatatroveWidth(DatatroveFile(path, ".metadata"));
  if (PathExists(DatatroveFile(path, ".loss"))) {
    tokens.warnings.emplace_back(
        "the loss masks in the .ds.loss files are not read; open them with dtype=\"uint8\"");
  }
}

// The ids of a vocabulary are small, so the upper half of each is 0, 1 or 2.
bool SeemsTwiceAsWide(const FileSource& file, const TokenFile& tokens) {
  constexpr uint64_t kEnough = 64;
  constexpr uint16_t kLargestUpperHalf = 3;
  if (SizeOf(tokens.dtype) != 2 || tokens.count % 2 != 0 || tokens.count < kEnough) return false;
  const Buffer stored = file.Head();
  const ByteSpan head = stored.bytes();
  bool has_large = false;
  for (size_t at = 0; at + 4 <= head.size(); at += 4) {
    if (Load<uint16_t>(&head[at + 2]) > kLargestUpperHalf) return false;
    has_large |= Load<uint16_t>(&head[at]) > kLargestUpperHalf;
  }
  return has_large;
}

}  // namespace

bool IsTokenFile(const FileSource& file, ByteSpan head) {
  if (AsText(head).starts_with(NpyFile::kMagic)) return false;
  return FindLlmcKind(head) != nullptr || IsDatatrove(file.name()) || HasOlmoIndex(file.name());
}

std::vector<fs::path> TokenSideFiles(const fs::path& data) {
  if (IsDatatrove(data)) return {DatatroveFile(data, ".index"), DatatroveFile(data, ".metadata")};
  return DataExtension(data) == ".npy" ? std::vector{OlmoIndex(data)} : std::vector<fs::path>();
}

TokenFile::TokenFile(const FileSource& file, std::optional<DType> given) {
  const Buffer head = file.Head(FileSource::kMagicSize);
  if (const LlmcKind* kind = FindLlmcKind(head.bytes())) ReadLlmcHeader(*kind, file, *this);
  if (AsText(head.bytes()).starts_with(NpyFile::kMagic)) ReadNpyHeader(file, *this);
  ReadTokenSideFiles(file, *this);

  const uint64_t size = file.size() - start;
  const uint64_t listed = ends && !ends->empty() ? ends->back() : 0;
  for (const size_t width : {2, 4}) {
    if (dtype == DType::kNull && !given && ends && size % width == 0 && size / width == listed)
      dtype = IntegerOfSize(width, false);
  }
  if (given && dtype != DType::kNull && SizeOf(*given) != SizeOf(dtype)) {
    throw DataError(fmt::format("its tokens are {}, not {}; to cast them, use schema= or --cast",
                                DTypeName(dtype), DTypeName(*given)));
  }
  const bool is_stated = dtype != DType::kNull;
  if (!is_stated && !given && !ends) {
    throw UsageError(fmt::format(
        "nothing says how wide the tokens of {} are; give their dtype, such as dtype=\"uint16\" "
        "(--dtype uint16)",
        Printable(file.name())));
  }
  if (!is_stated) dtype = given.value_or(DType::kUInt16);
  count = size / SizeOf(dtype);
  if (ends && (count != listed || size % SizeOf(dtype) != 0)) {
    throw DataError(
        fmt::format("its side file lists {}, which do not fill its {}; it is cut short, or {}",
                    Counted(listed, "token"), Counted(size, "byte"),
                    given ? "has another dtype" : "the side file is"));
  }
  if (size % SizeOf(dtype) != 0) {
    throw DataError(
        fmt::format("{} are no whole number of {}; the file is cut short, or has another dtype",
                    Counted(size, "byte"), DTypeName(dtype)));
  }
  if (!is_stated && !ends && SeemsTwiceAsWide(file, *this)) {
    warnings.push_back(fmt::format("every second token of {} is near 0, so its dtype may be uint32",
                                   Printable(file.name())));
  }
}

}  // namespace headrace
