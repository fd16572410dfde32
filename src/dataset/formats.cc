#include "dataset/formats.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "codec/cascaded.h"
#include "formats/array_record/format.h"
#include "formats/arrow/format.h"
#include "formats/images/format.h"
#include "formats/json_lines/format.h"
#include "formats/megatron/format.h"
#include "formats/npy/format.h"
#include "formats/pack/format.h"
#include "formats/parquet/format.h"
#include "formats/records/format.h"
#include "formats/tokens/format.h"
#include "io/paths.h"
#include "open/foreign.h"
#include "records/detect_compression.h"
#include "streams/compress.h"
#include "views/view.h"

namespace headrace {
namespace {

// The formats are tried in this order.
constexpr std::array kFormats = {
    &kMegatronFormat,    &kTfRecordFormat, &kRecordIoFormat,   &kWebDatasetFormat,
    &kArrayRecordFormat, &kPackFormat,     &kImageFilesFormat, &kParquetFormat,
    &kArrowFormat,       &kNpyFormat,      &kTokensFormat,     &kJsonLinesFormat,
};

// Returns the first format that `accepts` is true of, or null.
template <class Accepts>
const Format* FirstFormat(Accepts accepts) {
  const auto* found = std::ranges::find_if(
      kFormats, [&](const Format* format) { return std::invoke(accepts, *format); });
  return found != kFormats.end() ? *found : nullptr;
}

const Format& DefaultFormat() { return *FirstFormat(&Format::is_default); }

// Returns the format that says what is wrong with a file that none has recognized.
const Format& LikelyFormat(const FileSource& file) {
  const Format* named = FormatByName(file.path());
  return named != nullptr && named->diagnose != nullptr ? *named : DefaultFormat();
}

// What a file's first bytes show. An empty file has neither a format nor an error.
struct Detected {
  const Format* format = nullptr;
  std::optional<DataError> error{};  // for bytes that may be a damaged file of some format
};

Detected DetectCompressed(const std::shared_ptr<const FileSource>& file, Compression compression) {
  Buffer head;
  try {
    head = ReadStart(file, compression, FileSource::kHeadSize);
  } catch (const DataError&) {
    head.Clear();
  }
  const bool is_zstd = compression == Compression::kZstd;
  const Format* format = FirstFormat([&](const Format& each) {
    return (is_zstd ? each.reads_zstd : each.compressions != Compressions::kNone) &&
           each.recognizes(*file, head.bytes());
  });
  if (format != nullptr) return {format};
  if (is_zstd)
    throw DataError(
        {file->name(), 0},
        "expected JSON Lines in this zstd data; for any other format, decompress it first");
  const Format& likely = LikelyFormat(*file);
  std::optional<DataError> error = likely.diagnose(*file, head.bytes(), compression);
  return {error ? nullptr : &likely, std::move(error)};
}

// Throws DataError for a file that is surely of some other kind.
Detected Detect(const std::shared_ptr<const FileSource>& file) {
  const Buffer stored = file->Head();
  const ByteSpan head = stored.bytes();
  const auto recognizes = [&](const Format& each) { return each.recognizes(*file, head); };
  if (const Format* format = FirstFormat(recognizes)) return {format};
  if (head.empty()) return {};
  RefuseForeignName(file->name());

  const std::string_view foreign = DescribeForeignFile(head);
  Compression compression = DetectCompression(file, LikelyFormat(*file).compressions);
  if (compression == Compression::kNone) compression = CompressionByMagic(head);
  if (compression != Compression::kNone && foreign != "text")
    return DetectCompressed(file, compression);
  if (!foreign.empty()) {
    const char* hint = foreign.ends_with(" image")
                           ? "; to read images, open a folder that has a folder for each class"
                           : "";
    const DataError error({file->name(), 0},
                          fmt::format("expected a data file, found {}{}", foreign, hint));
    if (!foreign.starts_with("zeros") && !foreign.ends_with("damaged")) throw DataError(error);
    return {.error = error};
  }
  return {.error = LikelyFormat(*file).diagnose(*file, head, Compression::kNone)};
}

// Under the name of another format, an archive more likely holds the data than is the data.
void RefuseMisnamedTar(const FileSource& file) {
  const Format* named = FirstFormat([&](const Format& each) { return each.Names(file.path()); });
  if (named == nullptr || named == &kWebDatasetFormat) return;
  throw DataError(
      {file.name(), 0},
      fmt::format(
          R"(expected {}, found a tar archive; unpack it first, or say format="webdataset")",
          named->name));
}

// Raw tokens may start with any bytes, so they are another format only by both bytes and name.
const Format& TokensUnlessOther(const Opening& opening) {
  for (const auto& file : opening.files) {
    const Format* named = FormatByName(file->path());
    if (named == nullptr || named == &kNpyFormat || named == &kTokensFormat ||
        !named->recognizes(*file, file->Head().bytes()))
      continue;
    throw UsageError(fmt::format("dtype and eos are for files of raw tokens, but {} is {}",
                                 Printable(file->name()), named->name));
  }
  return kTokensFormat;
}

const Format& DetectAll(Opening& opening) {
  if (!opening.folders.empty()) return *FirstFormat(&Format::opens_folders);
  if (opening.options.dtype || opening.options.eos) return TokensUnlessOther(opening);
  const Format* found = nullptr;
  const Source* first = nullptr;
  for (const auto& file : opening.files) {
    // A few bytes mostly show that a file is like the first, which spares opening it again.
    if (found != nullptr && found->recognizes(*file, file->Head(FileSource::kMagicSize).bytes()))
      continue;
    const auto [format, error] = Detect(file);
    if (format == &kWebDatasetFormat) RefuseMisnamedTar(*file);
    if (error && !opening.options.skip_damage) throw DataError(*error);
    if (found == nullptr) {
      found = format;
      first = file.get();
      opening.detection_error = error;
    } else if (format != nullptr && format != found) {
      throw UsageError(fmt::format(
          "the files of a data set must share a format, but {} is {} and {} is {}",
          Printable(first->name()), found->name, Printable(file->name()), format->name));
    }
  }
  if (found == nullptr) found = FormatByName(opening.files.front()->path());
  // Such files are likely to be sound raw tokens, as the error says.
  const bool lacks_header =
      found == &kNpyFormat ||
      (found == &kMegatronFormat && !PathExists(IdxPath(opening.files.front()->name())));
  if (lacks_header && opening.detection_error) throw DataError(*opening.detection_error);
  return found != nullptr ? *found : DefaultFormat();
}

void CheckOptionsFit(const Format& format, Opening& opening) {
  const OpenOptions& options = opening.options;
  if ((options.dtype || options.eos) && &format != &kTokensFormat)
    throw UsageError(fmt::format("dtype and eos are for files of raw tokens, not {}", format.name));
  if (format.is_nested) return;
  if (!options.as_json.empty()) {
    throw UsageError(fmt::format("as_json is for files with nested fields ({}), not {}",
                                 FormatNames([](const Format& each) { return each.is_nested; }),
                                 format.name));
  }
  for (const FolderColumn& column : std::exchange(opening.manifest.columns, {})) {
    opening.warnings.push_back(fmt::format(
        "the column {} is only in the names of folders, and is not read", Quoted(column.name)));
  }
}

const Format& NamedToWrite(const std::filesystem::path& path, const std::string& name) {
  const Format* format = name.empty() ? FormatByName(path) : &FindFormat(name);
  if (format != nullptr && format->write != nullptr) return *format;
  if (format != nullptr)
    throw UsageError(fmt::format("the format {} can be read but not written", format->name));
  std::vector<std::string_view> known;
  for (const Format* each : kFormats) {
    if (each->write != nullptr) known.push_back(each->extensions[0]);
  }
  throw UsageError(
      fmt::format("cannot tell a format from the extension {}; use one of {}, or name the format",
                  QuotedWithHint(path.extension().native(), known), fmt::join(known, ", ")));
}

}  // namespace

std::span<const Format* const> Formats() { return kFormats; }

std::string FormatNames(bool (*accepts)(const Format& format)) {
  std::vector<std::string_view> names;
  for (const Format* format : kFormats) {
    if (accepts(*format)) names.push_back(format->name);
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

const Format* FormatByName(const std::filesystem::path& path) {
  const Format* named = FirstFormat([&](const Format& each) { return each.Names(path); });
  return named == nullptr && HasGzipName(path) && !path.stem().has_extension() ? &DefaultFormat()
                                                                               : named;
}

std::string WarnOfRecordFileName(const std::filesystem::path& path) {
  const Format* named = FormatByName(path);
  if (named == nullptr || named->writes_examples) return {};
  return fmt::format(
      R"({} is named as a {} file, but RecordWriter writes a TFRecord there; use headrace.convert, or say format="tfrecord")",
      Printable(path.filename().native()), named->name);
}

const Format& FindFormat(std::string_view name) {
  if (const Format* format = FirstFormat([&](const Format& each) { return each.name == name; }))
    return *format;
  std::vector<Format> all;
  for (const Format* format : kFormats) all.push_back(*format);
  throw UsageError(fmt::format("unknown format {}; expected one of {}",
                               QuotedWithHint(name, NamesOf(all)), ListNames(all)));
}

const Format& FormatToWrite(const std::filesystem::path& path, const ConvertOptions& options) {
  const Format& format = NamedToWrite(path, options.format);
  const std::string compression = ChooseCompression(options.compression, path);
  if (options.format.empty() && !HasGzipName(path) &&
      DataExtension(path) != LowerCase(path.extension().native()))
    throw UsageError("no format is written with zstd as a whole; use a name in .gz, or a pack");
  const bool takes_gzip = format.compressions == Compressions::kGzip;
  if (compression != "none" && format.compressions != Compressions::kAny &&
      !(takes_gzip && compression == "gzip")) {
    throw UsageError(fmt::format(
        "only {} files can be compressed as a whole, and {} with gzip; not {} with {}",
        FormatNames([](const Format& each) { return each.compressions == Compressions::kAny; }),
        FormatNames([](const Format& each) { return each.compressions == Compressions::kGzip; }),
        format.name, Printable(compression)));
  }
  if (options.codec.codec != Codec::kAuto && !format.has_codec) {
    throw UsageError(fmt::format("only a {} has a codec, not {}",
                                 FormatNames([](const Format& each) { return each.has_codec; }),
                                 format.name));
  }
  CheckOptions(options.codec.cascaded);
  if (format.load_library != nullptr) format.load_library();
  return format;
}

const Format& ChooseFormat(Opening& opening) {
  std::string& name = opening.options.format;
  const Format& format = name.empty() ? DetectAll(opening) : FindFormat(name);
  if (!opening.folders.empty() && !format.opens_folders)
    throw UsageError("a folder of images has no other format");
  name = format.name;
  CheckOptionsFit(format, opening);
  if (format.load_library != nullptr) format.load_library();
  return format;
}

TablePtr OpenTable(Opening opening) {
  const Format& format = ChooseFormat(opening);
  const std::map<std::string, DType> casts = opening.options.casts;
  return CastRounding(format.open(std::move(opening)), casts);
}

Dataset OpenToConvert(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
                      const std::filesystem::path& destination, const ConvertOptions& conversion) {
  FormatToWrite(destination, conversion);
  Opening opening(Discover(paths, options, SeveralSplits::kMergeInOneFolder), options);
  const Format& format = ChooseFormat(opening);
  TablePtr table = format.spool != nullptr ? format.spool(opening, destination) : nullptr;
  return Dataset(table ? std::move(table) : OpenTable(std::move(opening)));
}

}  // namespace headrace
