#include "open/foreign.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <string>

#include "array_files/nd4j.h"
#include "base/bytes.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/paths.h"

namespace headrace {
namespace {

using namespace std::string_view_literals;

struct Signature {
  size_t offset;
  std::string_view magic;
  std::string_view description;
};

constexpr std::array kSignatures = {
    Signature{0, "version https://git-lfs",
              "a Git LFS pointer; run `git lfs pull` to fetch the data"},
    Signature{0, "PK\x03\x04", "a zip archive; unpack it first"},
    Signature{0, "PK\x05\x06", "an empty zip archive"},
    Signature{257, "ustar", "a tar archive whose first header is damaged"},
    Signature{0, "\x28\xb5\x2f\xfd", "zstd data; decompress it first"},
    Signature{0, "\xfd\x37zXZ", "xz data; decompress it first"},
    Signature{0, "BZh", "bzip2 data; decompress it first"},
    Signature{0, "\x0a\x23\xd7\xce", "a RecordIO file; decompress it first"},
    Signature{0, "PAR1", "a Parquet file"},
    Signature{0, "ARROW1", "an Arrow file"},
    Signature{0, "\x93NUMPY", "a NumPy array"},
    Signature{0, "\x89HDF", "an HDF5 file"},
    Signature{0, "\x83\xaf\x70\xd1\x0d\x88\x4a\x3f", "an ArrayRecord file"},
    Signature{0, "\x89PNG", "a PNG image"},
    Signature{0, "\xff\xd8\xff", "a JPEG image"},
    Signature{0, "\0\0\0\0\0\0\0\0\0\0\0\0"sv,
              "zeros where data should be; it may not have been written in full"},
};

struct ForeignFormat {
  std::array<std::string_view, 2> extensions;
  std::string_view name;
  std::string_view rows;  // Python that reads it for hr.convert
};

constexpr ForeignFormat kLance = {
    {".lance"}, "Lance", "lance.dataset(folder).scanner().to_reader()"};

constexpr std::array kForeignFormats = {
    kLance,
    ForeignFormat{
        {".mds"}, "MosaicML's MDS", "streaming.StreamingDataset(local=folder, batch_size=1)"},
    ForeignFormat{{".bagz", ".bag"}, "Bagz", R"(({"record": each} for each in bagz.Reader(path)))"},
    ForeignFormat{{".csv"}, "CSV", "pyarrow.csv.open_csv(path)"},
    ForeignFormat{{".tsv"}, "TSV", "duckdb.read_csv(path)"},
};

[[noreturn]] void RefuseForeign(const std::filesystem::path& path, const ForeignFormat& format) {
  throw DataError(
      {path},
      fmt::format(
          R"(this is {}, which headrace does not read; convert it with hr.convert({}, "data.hrp"))",
          format.name, format.rows));
}

}  // namespace

void RefuseForeignName(const std::filesystem::path& file) {
  const std::string extension = DataExtension(file);
  for (const ForeignFormat& format : kForeignFormats) {
    if (!extension.empty() && std::ranges::count(format.extensions, extension) > 0)
      RefuseForeign(file, format);
  }
}

void RefuseForeignFolder(const std::filesystem::path& folder) {
  if (IsFolder(folder / "_versions") && IsFolder(folder / "data")) RefuseForeign(folder, kLance);
}

std::string_view DescribeForeignFile(ByteSpan head) {
  if (nd4j::IsFile(head)) return "an ND4J array or DataSet; read it with hr.nd4j.load";
  std::string text(AsText(head));
  for (const Signature& signature : kSignatures) {
    if (text.size() > signature.offset &&
        text.compare(signature.offset, signature.magic.size(), signature.magic) == 0) {
      return signature.description;
    }
  }
  const auto is_binary = [](unsigned char c) { return c < ' ' && std::isspace(c) == 0; };
  // A few bytes of anything can pass for text, so a short head must be UTF-8 too.
  if (text.size() < 4 || std::ranges::any_of(text, is_binary) ||
      (text.size() < 32 && !IsUtf8(text)))
    return "";
  text = LowerCase(text);
  if (text.find("<!doctype html") != std::string::npos || text.find("<html") != std::string::npos) {
    return "an HTML page; the download may have failed";
  }
  return "text";
}

}  // namespace headrace
