#include "open/side_files.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/json_text.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/file_source.h"
#include "io/paths.h"
#include "io/text_lines.h"
#include "streams/decompress.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

// These two rules are Spark's.
bool IsHidden(const fs::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || (name.starts_with('_') && name.find('=') == std::string::npos);
}

// A file whose name has `ending` is a side file in a folder that has data with `beside`.
struct Companion {
  std::string_view ending;
  std::string_view beside;
};

constexpr std::array kCompanions = {
    Companion{".bin", ".rec"},      // InsightFace's test sets, which are pickles
    Companion{".npy", ".idx"},      // Megatron's caches
    Companion{"meta.pkl", ".bin"},  // nanoGPT's vocabulary
    Companion{".py", ".bin"},       // and the script that made it
    Companion{".parquet", ".tar"},  // img2dataset's metadata, which has rows for failed downloads
                                    // too
    Companion{".csv.gz", ".npy"},   // OLMo's lists of documents
    Companion{".metadata", ".ds"},
    Companion{".loss", ".ds"},
    Companion{".lock", ".arrow"},
};

bool HasJsonName(const fs::path& path) {
  const std::string extension = DataExtension(path);
  return extension == ".json" || extension == ".jsonl" || extension == ".ndjson";
}

// Whether this is named .json, and not as the files that libraries describe their data in.
bool MayHoldJsonRows(const fs::path& path) {
  constexpr std::array<std::string_view, 4> kDescriptions = {
      "dataset_info.json", "dataset_infos.json", "features.json", "state.json"};
  return path.extension() == ".json" && !IsHidden(path) &&
         std::ranges::count(kDescriptions, path.filename().native()) == 0;
}

// Returns the keys of a file's first row, of which an empty file has none. Returns nothing if the
// file does not start as JSON Lines or an array of objects does.
std::optional<std::set<std::string>> FirstKeys(const fs::path& path) {
  constexpr size_t kHeadSize = 256 << 10;
  const auto file = FileSource::Open(path);
  Buffer head;
  try {
    head = ReadStart(file, CompressionByMagic(file->Head().bytes()), kHeadSize);
  } catch (const DataError& error) {
    throw error.Within({path});
  }
  const auto from_content = [](std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
  };
  std::string_view text = from_content(WithoutByteOrderMark(AsText(head.bytes())));
  text = text.starts_with('[') ? from_content(text.substr(1)) : text.substr(0, text.find('\n'));
  std::set<std::string> keys;
  if (text.empty() || text.starts_with(']')) return keys;
  if (!text.starts_with('{')) return std::nullopt;
  ForEachInJson(text, [&](std::string_view key, std::string_view /*value*/) { keys.emplace(key); });
  const bool is_too_long = text.size() > kHeadSize / 2;
  return keys.empty() && !is_too_long ? std::nullopt : std::optional(keys);
}

std::string WithoutDigits(std::string name) {
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  return name;
}

// Returns those of `candidates` that hold rows like those of the largest of `known`, or if there is
// none, of the largest candidate that holds rows.
std::set<fs::path> FindJsonRows(const std::vector<fs::path>& candidates,
                                const std::vector<fs::path>& known) {
  std::vector<std::pair<uint64_t, fs::path>> by_size;
  for (const fs::path& path : known.empty() ? candidates : known)
    by_size.emplace_back(SizeOrZero(path), path);
  std::ranges::sort(by_size, std::greater());
  std::optional<std::set<std::string>> model;
  const auto largest = std::ranges::find_if(
      by_size, [&](const auto& entry) { return (model = FirstKeys(entry.second)).has_value(); });
  std::set<fs::path> rows;
  for (const fs::path& path : candidates) {
    if (!model) break;
    // data.json beside data.jsonl is most likely the same rows again.
    if (std::ranges::count(known, fs::path(path).replace_extension(".jsonl")) > 0) continue;
    const bool is_sibling = WithoutDigits(path) == WithoutDigits(largest->second);
    const std::optional<std::set<std::string>> keys = is_sibling ? model : FirstKeys(path);
    if (!keys) continue;
    const auto shared = static_cast<size_t>(
        std::ranges::count_if(*keys, [&](const std::string& key) { return model->contains(key); }));
    if (keys->empty() || model->empty() || 2 * shared > std::max(keys->size(), model->size()))
      rows.insert(path);
  }
  return rows;
}

// datatrove writes each shard once as it comes, and again shuffled.
void DropUnshuffled(std::vector<fs::path>& paths, std::vector<std::string>& warnings) {
  const auto has_ending = [](std::string_view ending) {
    return [ending](const fs::path& path) { return path.native().ends_with(ending); };
  };
  if (std::ranges::any_of(paths, has_ending("_shuffled.ds")) &&
      std::erase_if(paths, has_ending("_unshuffled.ds")) > 0) {
    warnings.emplace_back(
        "the files *_unshuffled.ds are skipped, since *_shuffled.ds hold the same documents");
  }
}

}  // namespace

bool IsSideFile(const fs::path& path) {
  constexpr std::array<std::string_view, 12> kEndings = {"._COPYING_", ".crc",  ".json",  ".txt",
                                                         ".md",        ".idx",  ".index", ".lst",
                                                         ".pbtxt",     ".yaml", ".yml",   ".hri"};
  constexpr std::array<std::string_view, 3> kNames = {"README", "LICENSE", "property"};
  const std::string name = path.filename();
  return IsHidden(path) ||
         std::ranges::any_of(kEndings, [&](std::string_view end) { return name.ends_with(end); }) ||
         std::ranges::find(kNames, name) != kNames.end();
}

bool IsLabelFile(const fs::path& path) {
  constexpr std::array<std::string_view, 12> kExtensions = {".csv",  ".tsv",  ".txt",  ".md",
                                                            ".json", ".xml",  ".xlsx", ".mat",
                                                            ".pdf",  ".html", ".py",   ".zip"};
  return std::ranges::count(kExtensions, LowerCase(path.extension().native())) > 0 &&
         !IsFolder(path);
}

bool IsImageName(const fs::path& path) {
  constexpr std::array<std::string_view, 12> kExtensions = {".jpg",  ".jpeg", ".jfif", ".png",
                                                            ".webp", ".avif", ".bmp",  ".gif",
                                                            ".tif",  ".tiff", ".ppm",  ".pgm"};
  return std::ranges::count(kExtensions, LowerCase(path.extension().native())) > 0;
}

bool IsSplitByName(const fs::path& path) {
  constexpr std::array<std::string_view, 10> kExtensions = {
      ".parquet", ".pq",  ".arrow", ".feather",      ".tar",
      ".tgz",     ".npy", ".ds",    ".array_record", ".arrayrecord"};
  const std::string extension = DataExtension(path);
  return HasJsonName(path) || std::ranges::count(kExtensions, extension) > 0 ||
         extension.starts_with(".array_record-") ||
         (extension == ".bin" && !PathExists(IdxPath(path)));
}

void DropSideFiles(std::vector<fs::path>& paths, std::vector<std::string>& warnings) {
  std::set<std::string> extensions;
  for (const fs::path& path : paths) extensions.insert(path.extension());
  const auto is_dropped = [&](const fs::path& path) {
    return IsSideFile(path) || std::ranges::any_of(kCompanions, [&](const Companion& companion) {
             return path.native().ends_with(companion.ending) &&
                    extensions.contains(std::string(companion.beside));
           });
  };
  const auto is_json_if_kept = [&](auto& path) { return is_dropped(path) || HasJsonName(path); };
  std::vector<fs::path> candidates;
  std::ranges::copy_if(paths, std::back_inserter(candidates), MayHoldJsonRows);
  std::set<fs::path> rows;
  if (!candidates.empty() && std::ranges::all_of(paths, is_json_if_kept)) {
    std::vector<fs::path> data;
    std::ranges::remove_copy_if(paths, std::back_inserter(data), is_dropped);
    rows = FindJsonRows(candidates, data);
    for (const fs::path& path : candidates) {
      if (rows.contains(path)) continue;
      warnings.push_back(
          Printable(path.native()) +
          " is skipped, since it does not seem to hold further rows like those beside it");
    }
  }
  std::erase_if(paths,
                [&](const fs::path& path) { return is_dropped(path) && !rows.contains(path); });
  DropUnshuffled(paths, warnings);
}

}  // namespace headrace
