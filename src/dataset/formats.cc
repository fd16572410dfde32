#include "dataset/formats.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "codec/cascaded.h"
#include "dataset/foreign.h"
#include "dataset/image_files.h"
#include "dataset/json_lines.h"
#include "dataset/megatron_format.h"
#include "dataset/npy_format.h"
#include "dataset/pack_format.h"
#include "dataset/parquet_format.h"
#include "dataset/record_formats.h"
#include "dataset/repair.h"
#include "dataset/side_indexes.h"
#include "dataset/verify.h"
#include "io/compress.h"
#include "io/paths.h"
#include "records/detect_compression.h"
#include "records/tfrecord.h"

namespace headrace {
namespace {

// In the order in which they are tried.
constexpr std::array kFormats = {
    Format{.name = "megatron",
           .extensions = {".bin"},
           .has_idx = true,
           .recognizes = IsMegatron,
           .open = OpenMegatron,
           .write = WriteMegatron,
           .verify = VerifyMegatron,
           .index = IndexMegatron},
    Format{.name = "tfrecord",
           .extensions = {".tfrecord", ".tfrecords", ".tfrec"},
           .recognizes = IsTfRecord,
           .open = OpenRecords,
           .write = WriteTfRecord,
           .verify = VerifyRecords,
           .repair = RepairRecords,
           .index = IndexRecords},
    Format{.name = "recordio",
           .extensions = {".rec"},
           .has_idx = true,
           .recognizes = IsRecordIo,
           .open = OpenRecords,
           .write = WriteRecordIo,
           .verify = VerifyRecords,
           .repair = RepairRecords,
           .index = IndexRecords},
    Format{.name = "pack",
           .extensions = {".hrp"},
           .recognizes = IsPack,
           .open = OpenPacks,
           .write = WritePack,
           .verify = VerifyPack,
           .repair = RepairPack},
    Format{.name = "images", .recognizes = IsImageList, .open = OpenImageFiles},
    Format{.name = "parquet",
           .extensions = {".parquet", ".pq"},
           .recognizes = IsParquet,
           .spool = SpoolParquet,
           .write = WriteParquet},
    Format{.name = "npy", .extensions = {".npy"}, .recognizes = IsNpy, .spool = SpoolNpy},
    Format{.name = "jsonl",
           .extensions = {".jsonl", ".ndjson"},
           .recognizes = IsJsonLines,
           .spool = SpoolJsonLines,
           .write = WriteJsonLinesFile},
};

// What a file's first bytes show. An empty file has neither.
struct Detected {
  const Format* format = nullptr;
  std::optional<DataError> doubt{};  // if they may be damage, the error to give for them
};

// Only TFRecords and JSON Lines are read compressed. A stream that is damaged or cut this early is
// taken for one of them, so that reading it says what is wrong.
Detected DetectCompressed(const std::shared_ptr<const FileSource>& file, Compression compression) {
  Buffer head;
  try {
    const std::unique_ptr<Stream> stream = Decompress(file, compression);
    for (size_t got = 1; got > 0 && head.size() < FileSource::kHeadSize;) {
      std::array<std::byte, FileSource::kHeadSize> piece{};
      got = stream->Read(piece);
      head.Append(std::span(piece).first(got));
    }
  } catch (const DataError&) {
    head.Clear();
  }
  if (!tfrecord::StartsWithHeader(head.bytes()) && IsJsonLines(*file, head.bytes()))
    return {&FindFormat("jsonl")};
  if (head.size() < tfrecord::kHeaderSize || tfrecord::StartsWithHeader(head.bytes()))
    return {&FindFormat("tfrecord")};
  const auto found = [&](std::string_view what) {
    return DataError({file->name(), 0}, fmt::format("expected TFRecords in this {} data, found {}",
                                                    CompressionName(compression), what));
  };
  const std::string_view foreign = DescribeForeignFile(head.bytes());
  if (!foreign.empty()) throw found(foreign);
  return {.doubt = found("a first length CRC that is wrong")};
}

// Throws DataError for a file that is surely of some other kind.
Detected Detect(const std::shared_ptr<const FileSource>& file) {
  const ByteSpan head = file->Head();
  for (const Format& format : kFormats) {
    if (format.recognizes(*file, head)) return {&format};
  }
  if (head.empty()) return {};
  const std::string_view foreign = DescribeForeignFile(head);
  if (const Compression compression = DetectCompression(file);
      compression != Compression::kNone && foreign != "text") {
    return DetectCompressed(file, compression);
  }
  Location at{file->name(), 0};
  std::string problem;
  if (!foreign.empty()) {
    problem = fmt::format("expected a record file or a pack, found {}", foreign);
    if (!foreign.starts_with("zeros")) throw DataError(at, problem);
  } else if (file->path().extension() == ".bin") {
    problem = "no format matches; a Megatron .bin needs its index, " +
              Printable(IdxPath(file->name()).native());
  } else {
    at.record = 0;
    problem = head.size() < tfrecord::kHeaderSize
                  ? "the file is cut short: it has only " + Counted(head.size(), "byte")
                  : "no format matches: as a TFRecord, its first length CRC is wrong; the file is "
                    "damaged or of another kind";
  }
  return {.doubt = DataError(at, problem)};
}

const Format& DetectAll(Opening& opening) {
  if (!opening.class_folders.empty()) return FindFormat("images");
  const Format* found = nullptr;
  const Source* first = nullptr;
  for (const auto& file : opening.files) {
    const auto [format, doubt] = Detect(file);
    if (doubt && !opening.options.skip_damage) throw DataError(*doubt);
    if (found == nullptr) {
      found = format;
      first = file.get();
      opening.format_doubt = doubt;
    } else if (format != nullptr && format != found) {
      throw UsageError(fmt::format(
          "the files of a data set must share a format, but {} is {} and {} is {}",
          Printable(first->name()), found->name, Printable(file->name()), format->name));
    }
  }
  if (found == nullptr) found = FormatByName(opening.files.front()->path());
  return found != nullptr ? *found : FindFormat("tfrecord");
}

const Format& NamedToWrite(const std::filesystem::path& path, const std::string& name) {
  const Format* format = name.empty() ? FormatByName(path) : &FindFormat(name);
  if (format != nullptr && format->write != nullptr) return *format;
  if (format != nullptr)
    throw UsageError(fmt::format("the format {} can be read but not written", format->name));
  std::vector<std::string_view> known;
  for (const Format& each : kFormats) {
    if (each.write != nullptr) known.push_back(each.extensions[0]);
  }
  throw UsageError(
      fmt::format("cannot tell a format from the extension {}; use one of {}, or name the format",
                  QuotedWithHint(path.extension().native(), known), fmt::join(known, ", ")));
}

}  // namespace

std::span<const Format> Formats() { return kFormats; }

const Format* FormatByName(const std::filesystem::path& path) {
  const std::string extension = LowerCase(path.extension().native());
  if (HasGzipName(path))
    return path.stem().has_extension() ? FormatByName(path.stem()) : &FindFormat("tfrecord");
  const auto* format = std::ranges::find_if(kFormats, [&](const Format& each) {
    return std::ranges::count(each.extensions, extension) > 0;
  });
  return extension.empty() || format == kFormats.end() ? nullptr : format;
}

std::string WarnOfRecordFileName(const std::filesystem::path& path) {
  const Format* named = FormatByName(path);
  if (named == nullptr || named->open == OpenRecords) return {};
  return fmt::format(
      R"({} is named as a {} file, but RecordWriter writes a TFRecord there; use headrace.convert, or say format="tfrecord")",
      Printable(path.filename().native()), named->name);
}

const Format& FindFormat(std::string_view name) {
  const auto* format = std::ranges::find(kFormats, name, &Format::name);
  if (format == kFormats.end()) {
    throw UsageError(fmt::format("unknown format {}; expected one of {}",
                                 QuotedWithHint(name, NamesOf(kFormats)), ListNames(kFormats)));
  }
  return *format;
}

const Format& FormatToWrite(const std::filesystem::path& path, const ConvertOptions& options) {
  const Format& format = NamedToWrite(path, options.format);
  const std::string compression = ChooseCompression(options.compression, path);
  if (compression != "none" && format.name != "tfrecord" &&
      (format.name != "jsonl" || compression != "gzip")) {
    throw UsageError(
        fmt::format("only TFRecord files can be compressed as a whole, and JSON Lines with gzip; "
                    "not {} with {}",
                    format.name, Printable(compression)));
  }
  if (options.codec.codec != Codec::kAuto && format.name != "pack")
    throw UsageError(fmt::format("only a pack has a codec, not {}", format.name));
  CheckOptions(options.codec.cascaded);
  if (format.name == "parquet") CheckHasParquet();
  return format;
}

const Format& ChooseFormat(Opening& opening) {
  std::string& name = opening.options.format;
  const Format& format = name.empty() ? DetectAll(opening) : FindFormat(name);
  if (!opening.class_folders.empty() && format.name != "images")
    throw UsageError("a folder of images has no other format");
  name = format.name;
  return format;
}

std::shared_ptr<const Table> OpenTable(Opening opening) {
  const Format& format = ChooseFormat(opening);
  if (format.open == nullptr) {
    throw DataError({opening.files.front()->name()},
                    fmt::format("{} files are converted, not opened; make a pack with `headrace "
                                "convert {} -o data.hrp`, or with hr.convert, and open that",
                                format.name, Printable(opening.files.front()->name())));
  }
  return format.open(std::move(opening));
}

Dataset OpenToConvert(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
                      const std::filesystem::path& destination, const ConvertOptions& conversion) {
  FormatToWrite(destination, conversion);
  Opening opening(Discover(paths, options.split), options);
  const Format& format = ChooseFormat(opening);
  return format.spool != nullptr ? format.spool(opening, destination)
                                 : Dataset(format.open(std::move(opening)));
}

}  // namespace headrace
