#include "payload/json_reader.h"

#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "base/base64.h"
#include "base/bytes.h"
#include "base/text.h"
#include "headrace/error.h"

namespace headrace {
namespace {

using Json = simdjson::dom::element;
using Type = simdjson::dom::element_type;
// The keys that lead from the objects in a list to one column's values.
using Path = std::vector<std::string_view>;

static_assert(Buffer::kSlack >= simdjson::SIMDJSON_PADDING);

simdjson::dom::array ItemsOf(Json list) { return list.get_array().value_unsafe(); }
simdjson::dom::object MembersOf(Json object) { return object.get_object().value_unsafe(); }

// Returns whether `value` is a tag: an object that stands for one value that JSON lacks, such as
// bytes or infinity.
bool IsTag(Json value) {
  if (!value.is_object() || MembersOf(value).size() != 1) return false;
  const auto [key, text] = *MembersOf(value).begin();
  return (key == "bytes" || key == "base64" || key == "float") && text.is_string();
}

bool IsStruct(Json value) { return value.is_object() && !IsTag(value); }

// Returns whether `value` is null or an empty object. In a list, the two mean the same.
bool IsBlank(Json value) {
  return value.is_null() || (value.is_object() && MembersOf(value).size() == 0);
}

// Returns whether `value` is an object or nested lists of objects, or nothing if it has no items to
// tell by. The first item that is not blank decides: a list that mixes objects and values is
// refused either way.
std::optional<bool> HoldsStructs(Json value) {
  if (IsBlank(value)) return std::nullopt;
  if (!value.is_array()) return IsStruct(value);
  for (const Json item : ItemsOf(value)) {
    if (const std::optional<bool> answer = HoldsStructs(item)) return answer;
  }
  return std::nullopt;
}

// Parses the text of a float tag, such as "inf", "-nan" or "nan(0x8000020000000)".
double ParseFloatTag(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const std::string_view name = text.substr(is_negative ? 1 : 0);
  uint64_t fraction = name == "nan" ? uint64_t{1} << 51 : 0;
  if (name.starts_with("nan(0x") && name.ends_with(')') &&
      std::from_chars(name.begin() + 6, name.end(), fraction, 16).ptr != name.end() - 1) {
    fraction = 0;
  }
  if ((fraction == 0 && name != "inf") || fraction > LowBits(52))
    throw DataError(fmt::format(R"(expected "inf" or "nan" as a float, found {})", Quoted(text)));
  return std::bit_cast<double>(uint64_t{is_negative ? 0xfffU : 0x7ffU} << 52 | fraction);
}

// Replaces NaN, Infinity and -Infinity with float tags. Python's json module writes those words,
// but they are not JSON.
std::string WithFloatTags(std::string_view line) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 3> kWords = {
      {{"NaN", "nan"}, {"Infinity", "inf"}, {"-Infinity", "-inf"}}};
  std::string tagged;
  for (bool in_string = false; !line.empty();) {
    const auto* word = std::ranges::find_if(
        kWords, [&](const auto& each) { return !in_string && line.starts_with(each.first); });
    size_t size = in_string && line[0] == '\\' ? 2 : 1;
    in_string ^= line[0] == '"';
    if (word != kWords.end()) {
      size = word->first.size();
      tagged += fmt::format(R"({{"float":"{}"}})", word->second);
    } else {
      tagged += line.substr(0, size);
    }
    line.remove_prefix(std::min(size, line.size()));
  }
  return tagged;
}

std::string WhyNotJson(std::string_view line, simdjson::error_code error) {
  constexpr std::string_view kOneALine = "JSON Lines has one whole object on each line";
  if (line.find('\0') != std::string_view::npos)
    return "this has null bytes, as UTF-16 text has; save the file as UTF-8";
  if (line.find('\r') != std::string_view::npos)
    return "lines end in a lone CR here; save the file with LF or CRLF";
  if (error == simdjson::UTF8_ERROR) return "this is not UTF-8 text; save the file as UTF-8";
  if (line.starts_with('['))
    return fmt::format("this starts a JSON array, but {}; `jq -c '.[]'` makes it so", kOneALine);
  if (line == "{")
    return fmt::format("this object spans lines, but {}; `jq -c .` makes it so", kOneALine);
  if (error == simdjson::NUMBER_ERROR) return "a number is malformed, or too large for 64 bits";
  if (error == simdjson::STRING_ERROR)
    return R"(a string has a bad escape, such as half of a surrogate pair like \ud83d)";
  if (!line.starts_with('{'))
    return fmt::format("expected a JSON object, found {}", Quoted(line.substr(0, 20)));
  if (!line.ends_with('}')) {
    return fmt::format("the line ends in {}, not in }}; it may be cut short",
                       Quoted(line.substr(line.size() - std::min<size_t>(line.size(), 10))));
  }
  return fmt::format("this is not one valid JSON object: {}", simdjson::error_message(error));
}

}  // namespace

class JsonReader::Impl {
 public:
  Impl(const ColumnChoice& choice, LooseRows& rows) : choice_(choice), rows_(rows) {}

  void Read(std::string_view line) {
    Json row;
    simdjson::error_code error = parser_.parse(line.data(), line.size(), false).get(row);
    if (error != simdjson::SUCCESS) error = parser_.parse(WithFloatTags(line)).get(row);
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error != simdjson::SUCCESS || !row.is_object()) throw DataError(WhyNotJson(line, error));
    dotted_names_.clear();
    fills_.clear();
    AddMembers(row, "");
    for (const Fill& fill : fills_) {
      if (std::ranges::find(dotted_names_, fill.name) == dotted_names_.end())
        AddColumn(fill.name, fill.list, fill.path);
    }
    rows_.EndRow();
  }

 private:
  // A list with no values stands for each chosen column within it that the row does not name.
  struct Fill {
    std::string_view name;
    Json list;
    Path path;
  };

  void NoteName(std::string_view name) {
    if (choice_.names && name.find('.') != std::string_view::npos) dotted_names_.emplace_back(name);
  }

  void AddMembers(Json object, const std::string& prefix) {
    std::string dotted;
    for (const auto [key, value] : MembersOf(object)) {
      const std::string_view name = prefix.empty() ? key : (dotted = prefix).append(key);
      if (value.is_null()) {
        rows_.Mention(name);
        NoteName(name);
      } else if (IsStruct(value)) {
        AddMembers(value, std::string(name) + '.');
      } else if (value.is_array() && HoldsStructs(value).value_or(true)) {
        AddListOfStructs(value, std::string(name));
      } else {
        AddColumn(name, value, {});
      }
    }
  }

  struct Leaf {
    std::string name;
    Path path;
    bool has_values;
  };

  void AddListOfStructs(Json list, const std::string& name) {
    std::vector<Leaf> leaves;
    FindLeaves(list, {name, {}, false}, leaves);
    for (const Leaf& leaf : leaves) {
      const auto is_within = [&](const Leaf& other) {
        return other.path.size() > leaf.path.size() &&
               std::equal(leaf.path.begin(), leaf.path.end(), other.path.begin());
      };
      if (!leaf.has_values && std::ranges::any_of(leaves, is_within)) continue;
      if (!leaf.has_values && !choice_.Wants(leaf.name)) {
        choice_.ForEachWithin(
            leaf.name, [&](std::string_view inner) { fills_.push_back({inner, list, leaf.path}); });
      }
      AddColumn(leaf.name, list, leaf.path);
    }
  }

  // Lists each path that leads to values, or to a list that has none.
  void FindLeaves(Json value, const Leaf& here, std::vector<Leaf>& leaves) {
    if (value.is_null()) {
      if (!here.path.empty()) rows_.Mention(here.name);
    } else if (IsStruct(value)) {
      std::set<std::string_view> keys;
      for (const auto [key, member] : MembersOf(value)) {
        Leaf inner{fmt::format("{}.{}", here.name, key), here.path, false};
        if (!keys.insert(key).second && choice_.Wants(inner.name))
          throw DataError(fmt::format("column {}: an object has it twice", Quoted(inner.name)));
        inner.path.push_back(key);
        FindLeaves(member, inner, leaves);
      }
    } else if (const std::optional<bool> holds_structs = HoldsStructs(value);
               holds_structs.value_or(false)) {
      for (const Json item : ItemsOf(value)) FindLeaves(item, here, leaves);
    } else {
      auto known = std::ranges::find(leaves, here.path, &Leaf::path);
      if (known == leaves.end()) known = leaves.insert(known, here);
      known->has_values |= holds_structs.has_value();
    }
  }

  void AddColumn(std::string_view name, Json value, std::span<const std::string_view> path) {
    try {
      LooseColumn* column = rows_.Begin(name);
      if (column == nullptr) return;
      NoteName(name);
      AddItem(value, path, 0, *column);
    } catch (const DataError& error) {
      throw DataError(fmt::format("column {}: {}", Quoted(name), error.problem()));
    }
  }

  void AddItem(Json value, std::span<const std::string_view> path, size_t depth,
               LooseColumn& column) {
    if (IsBlank(value)) return column.AddNull(depth);
    if (value.is_array()) {
      // size() stops counting at 2^24 - 1.
      uint64_t length = ItemsOf(value).size();
      if (length == LowBits(24))
        length = static_cast<uint64_t>(std::distance(ItemsOf(value).begin(), ItemsOf(value).end()));
      column.AddLists(depth, 1, length);
      for (const Json item : ItemsOf(value)) AddItem(item, path, depth + 1, column);
      return;
    }
    if (IsStruct(value) == path.empty())
      throw DataError("a list mixes objects with other values; leave the column out");
    if (path.empty()) return AddValue(value, depth, column);
    Json member;
    if (value[path[0]].get(member) != simdjson::SUCCESS) return column.AddNull(depth);
    AddItem(member, path.subspan(1), depth, column);
  }

  void AddValue(Json value, size_t depth, LooseColumn& column) {
    switch (value.type()) {
      case Type::INT64: return column.AddNumber(depth, DType::kInt64, int64_t(value));
      case Type::UINT64: return column.AddNumber(depth, DType::kUInt64, uint64_t(value));
      case Type::BOOL: return column.AddNumber(depth, DType::kBool, bool(value));
      case Type::DOUBLE: return column.AddDecimal(depth, double(value));
      case Type::STRING: return column.AddText(depth, DType::kString, value);
      default: break;
    }
    const auto [tag, text] = *MembersOf(value).begin();
    if (tag == "float") return column.AddDecimal(depth, ParseFloatTag(text));
    if (tag == "bytes") return column.AddText(depth, DType::kBytes, text);
    decoded_.Clear();
    if (!TryDecodeBase64(text, decoded_)) throw DataError("its base64 is malformed");
    column.AddText(depth, DType::kBytes, AsText(decoded_.bytes()));
  }

  const ColumnChoice& choice_;
  LooseRows& rows_;
  simdjson::dom::parser parser_;
  Buffer decoded_;
  std::vector<Fill> fills_;                // the current row's fills
  std::vector<std::string> dotted_names_;  // the chosen dotted names that the current row has
};

JsonReader::JsonReader(const ColumnChoice& choice, LooseRows& rows)
    : impl_(std::make_unique<Impl>(choice, rows)) {}
JsonReader::~JsonReader() = default;

void JsonReader::Read(std::string_view line) { impl_->Read(line); }

}  // namespace headrace
