#include "open/tfds.h"

#include <simdjson.h>

#include <algorithm>
#include <map>

#include "base/spelling.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/file_source.h"
#include "io/paths.h"
#include "io/text_lines.h"
#include "open/json_file.h"
#include "open/named_splits.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;
using Json = simdjson::dom::element;
using MaybeJson = simdjson::simdjson_result<Json>;

bool Has(const MaybeJson& value) { return value.error() == simdjson::SUCCESS && !value.is_null(); }

std::string TextOr(const MaybeJson& value, std::string_view fallback) {
  return std::string(Has(value) ? std::string_view(value) : fallback);
}

// Protobuf's JSON has 64-bit integers as strings. An unknown length is -1, null or left out.
int64_t LengthOf(const MaybeJson& value) {
  if (!Has(value)) return kRagged;
  const std::string text = value.is_string() ? TextOr(value, "") : std::to_string(int64_t(value));
  const std::optional<uint64_t> length = ParseWhole(text);
  if (text != "-1" && (!length || *length > INT64_MAX))
    throw DataError(Quoted(text) + " is not a length");
  return length ? static_cast<int64_t>(*length) : kRagged;
}

std::vector<int64_t> LengthsOf(const MaybeJson& list) {
  std::vector<int64_t> lengths;
  if (!Has(list)) return lengths;
  for (const Json item : simdjson::dom::array(list)) lengths.push_back(LengthOf(Json(item)));
  return lengths;
}

TfdsSplit ListShards(const fs::path& folder, Json info, Json split) {
  const std::vector<int64_t> lengths = LengthsOf(split["shardLengths"]);
  const uint64_t shards =
      !lengths.empty() || !Has(split["numShards"])
          ? lengths.size()
          : static_cast<uint64_t>(std::clamp<int64_t>(LengthOf(split["numShards"]), 0, 1 << 20));
  TfdsSplit listed{{}, {lengths.begin(), lengths.end()}};
  for (uint64_t shard = 0; shard < shards; ++shard) {
    const std::string numbers = ShardPath("", "", shard, shards).native().substr(1);
    std::string name =
        TextOr(split["filepathTemplate"], "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}");
    const std::array<std::pair<std::string_view, std::string>, 6> variables = {
        {{"{DATASET}", TextOr(info["name"], "")},
         {"{SPLIT}", TextOr(split["name"], "")},
         {"{FILEFORMAT}", TextOr(info["fileFormat"], "tfrecord")},
         {"{SHARD_X_OF_Y}", numbers},
         {"{SHARD_INDEX}", numbers.substr(0, numbers.find('-'))},
         {"{NUM_SHARDS}", numbers.substr(numbers.rfind('-') + 1)}}};
    for (const auto& [variable, value] : variables) {
      for (size_t at = 0; (at = name.find(variable, at)) != std::string::npos; at += value.size())
        name.replace(at, variable.size(), value);
    }
    listed.files.push_back(PathInside(folder, name));
  }
  return listed;
}

// Walks features.json, in its present form or its older one.
class FeatureReader {
 public:
  void Read(Json node, const std::string& name, std::vector<int64_t> sequences) {
    const auto child = [&](std::string_view key) {
      return name.empty() ? std::string(key) : fmt::format("{}/{}", name, key);
    };
    const std::string old_type = TextOr(node["type"], "");
    const auto member = [&](std::string_view key, std::initializer_list<std::string_view> classes) {
      const bool is_old = std::ranges::any_of(
          classes, [&](std::string_view end) { return old_type.ends_with(end); });
      return node[is_old ? "content" : key];
    };
    if (const MaybeJson dict = member("featuresDict", {".FeaturesDict"}); Has(dict)) {
      const MaybeJson features = old_type.empty() ? dict["features"] : dict;
      if (!Has(features)) return;
      for (const auto [key, value] : simdjson::dom::object(features))
        Read(value, child(key), sequences);
    } else if (const MaybeJson sequence = member("sequence", {".Sequence", ".Dataset"});
               Has(sequence)) {
      sequences.push_back(LengthOf(sequence["length"]));
      Read(Json(sequence["feature"]), name, sequences);
    } else if (const MaybeJson tensor = member("tensor", {".Tensor", ".Scalar"}); Has(tensor)) {
      AddTensor(tensor, name, sequences);
    } else if (const MaybeJson audio = member("audio", {".Audio"}); Has(audio)) {
      AddTensor(audio, name, sequences);
    } else if (Has(member("classLabel", {".ClassLabel"}))) {
      Add(name, sequences, DType::kInt64, {});
      class_labels.push_back(name);
    } else if (Has(member("text", {".Text"})) || Has(member("image", {".Image"}))) {
      // TFDS does not promise that text is UTF-8, and in some data sets it is not.
      Add(name, sequences, DType::kBytes, {});
    } else if (Has(member("boundingBox", {".BBoxFeature"}))) {
      Add(name, sequences, DType::kFloat32, {4});
    } else if (Has(member("video", {".Video"}))) {
      sequences.push_back(kRagged);
      Add(name, sequences, DType::kBytes, {});
    } else if (const MaybeJson translation = member("translation", {".Translation"});
               Has(translation)) {
      AddTranslation(translation, name, sequences);
    }
  }

  Declarations declarations;
  std::vector<std::string> class_labels;

 private:
  void AddTranslation(const MaybeJson& translation, const std::string& name,
                      std::vector<int64_t> sequences) {
    const std::string prefix = name.empty() ? "" : name + '/';
    if (Has(translation["variableLanguagesPerExample"]) &&
        bool(translation["variableLanguagesPerExample"])) {
      sequences.push_back(kRagged);
      for (const char* key : {"language", "translation"})
        Add(prefix + key, sequences, DType::kBytes, {});
      return;
    }
    if (!Has(translation["languages"])) return;
    for (const Json language : simdjson::dom::array(translation["languages"]))
      Add(prefix + TextOr(Json(language), ""), sequences, DType::kBytes, {});
  }

  void AddTensor(const MaybeJson& tensor, const std::string& name,
                 const std::vector<int64_t>& sequences) {
    const std::string dtype = TextOr(tensor["dtype"], "int64");
    const std::string encoding = LowerCase(TextOr(tensor["encoding"], "none"));
    const MaybeJson shape = tensor["shape"];
    try {
      const bool is_text = dtype == "string" || dtype == "str" || dtype == "object";
      using enum Declared::Encoding;
      const auto raw = encoding == "zlib" ? kZlib : kBytes;
      Add(name, sequences, is_text ? DType::kBytes : ParseDType(dtype),
          LengthsOf(Has(shape) && shape.is_array() ? shape : shape["dimensions"]),
          encoding == "none" || is_text ? kList : raw);
    } catch (const UsageError&) {
      return;  // a dtype that columns lack, such as complex, is read as it is stored
    }
  }

  void Add(const std::string& name, const std::vector<int64_t>& sequences, DType dtype,
           const std::vector<int64_t>& shape,
           Declared::Encoding encoding = Declared::Encoding::kList) {
    Declared declared{{dtype, sequences}, name, encoding, sequences.size()};
    declared.type.shape.insert(declared.type.shape.end(), shape.begin(), shape.end());
    if (encoding != Declared::Encoding::kList && std::ranges::count(shape, kRagged) > 1) {
      declared.shape_key = name + "/shape";
      declared.values_key += "/value";
    }
    for (size_t level = 0; level + 1 < sequences.size(); ++level) {
      declared.length_keys.push_back(
          fmt::format("{}/ragged_row_lengths_{}", declared.values_key, level));
    }
    if (sequences.size() > 1) declared.values_key += "/ragged_flat_values";
    // One flat list cannot fill two unknown dimensions.
    const bool can_be_read =
        !declared.is_plain() || std::ranges::count(declared.type.shape, kRagged) <= 1;
    if (can_be_read && TypeProblem(declared.type).empty()) declarations[name] = std::move(declared);
  }
};

}  // namespace

TfdsSplit ReadTfdsSplit(const fs::path& folder, const std::string& name) {
  return ReadJsonFile(folder / "dataset_info.json", "TFDS", [&](Json info) {
    if (const std::string format = TextOr(info["fileFormat"], "tfrecord");
        format != "tfrecord" && format != "array_record" && format != "parquet") {
      throw DataError(fmt::format(
          "the shards are in the format {}; prepare the data set as tfrecord or array_record",
          Quoted(format)));
    }
    std::map<std::string, TfdsSplit> shards;
    std::vector<NamedSplit> splits;
    for (const Json split : simdjson::dom::array(info["splits"])) {
      NamedSplit& named = splits.emplace_back(NamedSplit{TextOr(split["name"], "")});
      const TfdsSplit& listed = shards[named.name] = ListShards(folder, info, split);
      if (name.empty() && AnyExists(listed.files)) named.files = listed.files;
    }
    const NamedSplit picked = PickSplit(std::move(splits), name, folder);
    shards[picked.name].warnings = picked.warnings;
    return shards[picked.name];
  });
}

void ReadTfdsFeatures(Manifest& manifest) {
  const fs::path path = manifest.folder / "features.json";
  if (!PathExists(path)) return;
  FeatureReader reader;
  ReadJsonFile(path, "TFDS", [&](Json root) { reader.Read(root, "", {}); });
  manifest.declarations = std::move(reader.declarations);
  // The classes are those of "label", or else of the only class label that there is.
  const bool has_label = std::ranges::count(reader.class_labels, "label") > 0;
  if (!has_label && reader.class_labels.size() != 1) return;
  std::string name = has_label ? "label" : reader.class_labels[0];
  std::ranges::replace(name, '/', '-');
  const fs::path names = PathInside(manifest.folder, name + ".labels.txt");
  if (!PathExists(names)) return;
  auto classes = std::make_shared<std::vector<std::string>>();
  ForEachLine(*FileSource::Open(names),
              [&](std::string_view line) { classes->emplace_back(line); });
  manifest.classes = std::move(classes);
}

std::vector<ColumnSummary> ApplyDeclarations(const std::vector<ColumnSummary>& stored,
                                             const Declarations& declarations) {
  std::map<std::string, ColumnSummary> columns;
  for (const ColumnSummary& column : stored) columns[column.name] = column;
  for (const auto& [name, declared] : declarations) {
    const std::vector<std::string> keys = declared.Keys();
    if (!std::ranges::all_of(keys, [&](const std::string& key) { return columns.contains(key); }))
      continue;
    ColumnSummary column = columns[declared.values_key];
    // Audio may be kept as whole files, and text as token ids.
    if (column.type.dtype != DType::kNull &&
        IsText(column.type.dtype) != IsText(declared.type.dtype) &&
        declared.encoding == Declared::Encoding::kList)
      continue;
    column.name = name;
    column.type = {declared.type.dtype, declared.type.shape, column.type.nullable};
    for (const std::string& key : keys) columns.erase(key);
    columns[name] = column;
  }
  std::vector<ColumnSummary> sorted;
  for (auto& [name, column] : columns) sorted.push_back(std::move(column));
  return sorted;
}

}  // namespace headrace
