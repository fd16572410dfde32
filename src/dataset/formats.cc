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
#include "io/compress.h"
#include "io/paths.h"
#include "records/tfrecord.h"

namespace headrace {
namespace {

// In the order in which they are tried.
constexpr std::array kFormats = {
    Format{"megatron", {".bin"}, IsMegatron, OpenMegatron, WriteMegatron},
    Format{"tfrecord",
           {".tfrecord", ".tfrecords", ".tfrec"},
           IsTfRecord,
           OpenTfRecords,
           WriteTfRecord},
    Format{"recordio", {".rec"}, IsRecordIo, OpenRecordIo, WriteRecordIo},
    Format{"pack", {".hrp"}, IsPack, OpenPacks, WritePack},
    Format{"images", {}, IsImageList, OpenImageFiles, nullptr},
    Format{"parquet", {".parquet", ".pq"}, IsParquet, nullptr, WriteParquet, SpoolParquet},
    Format{"npy", {".npy"}, IsNpy, nullptr, nullptr, SpoolNpy},
    Format{
        "jsonl", {".jsonl", ".ndjson"}, IsJsonLines, nullptr, WriteJsonLinesFile, SpoolJsonLines},
};

constexpr uint64_t kHeadSize = 512;

// Only TFRecords and JSON Lines are read compressed. A stream that is damaged or cut this early is
// taken for one of them, so that reading it says what is wrong.
const Format& DetectCompressed(const std::shared_ptr<const FileSource>& file,
                               Compression compression) {
  Buffer head;
  try {
    const std::unique_ptr<Stream> stream = Decompress(file, compression);
    for (size_t got = 1; got > 0 && head.size() < kHeadSize;) {
      std::array<std::byte, kHeadSize> piece{};
      got = stream->Read(piece);
      head.Append(std::span(piece).first(got));
    }
  } catch (const DataError&) {
    head.Clear();
  }
  if (!tfrecord::StartsWithHeader(head.bytes()) && IsJsonLines(*file, head.bytes()))
    return FindFormat("jsonl");
  if (head.size() < tfrecord::kHeaderSize || tfrecord::StartsWithHeader(head.bytes()))
    return FindFormat("tfrecord");
  const std::string_view foreign = DescribeForeignFile(head.bytes());
  throw DataError(
      {file->name(), 0},
      fmt::format("expected TFRecords in this {} data, found {}", CompressionName(compression),
                  foreign.empty() ? "a first length CRC that is wrong" : foreign));
}

// Null for a file that is empty, or damaged at its start where damage is to be skipped.
const Format* Detect(const std::shared_ptr<const FileSource>& file, bool skip_damage) {
  Buffer scratch;
  const ByteSpan head = file->View(0, std::min(file->size(), kHeadSize), scratch);
  for (const Format& format : kFormats) {
    if (format.recognizes != nullptr && format.recognizes(*file, head)) return &format;
  }
  if (head.empty()) return nullptr;
  const std::string_view foreign = DescribeForeignFile(head);
  if (const Compression compression = DetectCompression(file);
      compression != Compression::kNone && foreign != "text") {
    return &DetectCompressed(file, compression);
  }
  if (skip_damage && (foreign.empty() || foreign.starts_with("zeros"))) return nullptr;
  if (!foreign.empty())
    throw DataError({file->name(), 0},
                    fmt::format("expected a record file or a pack, found {}", foreign));
  if (file->path().extension() == ".bin") {
    throw DataError({file->name(), 0},
                    fmt::format("no format matches; a Megatron .bin needs its index, {}",
                                Printable(IdxPath(file->name()).native())));
  }
  throw DataError(
      {file->name(), 0, 0},
      head.size() < tfrecord::kHeaderSize
          ? fmt::format("the file is cut short: it has only {}", Counted(head.size(), "byte"))
          : "no format matches: as a TFRecord, its first length CRC is wrong; the file is damaged "
            "or of another kind");
}

const Format& DetectAll(const Opening& opening) {
  if (!opening.class_folders.empty()) return FindFormat("images");
  const Format* found = nullptr;
  const Source* first = nullptr;
  for (const auto& file : opening.files) {
    const Format* format = Detect(file, opening.options.skip_damage);
    if (found == nullptr) {
      found = format;
      first = file.get();
    } else if (format != nullptr && format != found) {
      throw UsageError(fmt::format(
          "the files of a data set must share a format, but {} is {} and {} is {}",
          Printable(first->name()), found->name, Printable(file->name()), format->name));
    }
  }
  if (found == nullptr) found = FormatByName(opening.files.front()->path());
  return found != nullptr ? *found : FindFormat("tfrecord");
}

const Format& FormatToRead(const Opening& opening) {
  const std::string& named = opening.options.format;
  const Format& format = named.empty() ? DetectAll(opening) : FindFormat(named);
  if (!opening.class_folders.empty() && format.name != "images")
    throw UsageError("a folder of images has no other format");
  return format;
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

std::shared_ptr<const Table> OpenTable(Opening opening) {
  const Format& format = FormatToRead(opening);
  if (format.open == nullptr) {
    throw DataError({opening.files.front()->name()},
                    fmt::format("{} files are converted, not opened; make a pack with `headrace "
                                "convert {} -o data.hrp`, or with hr.convert, and open that",
                                format.name, Printable(opening.files.front()->name())));
  }
  opening.options.format = format.name;
  return format.open(std::move(opening));
}

Dataset OpenToConvert(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
                      const std::filesystem::path& destination, const ConvertOptions& conversion) {
  FormatToWrite(destination, conversion);
  Opening opening(Discover(paths, options.split), options);
  const Format& format = FormatToRead(opening);
  opening.options.format = format.name;
  return format.spool != nullptr ? format.spool(opening, destination)
                                 : Dataset(format.open(std::move(opening)));
}

}  // namespace headrace
