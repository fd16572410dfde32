#include "payload/json_reader.h"

#include <algorithm>
#include <charconv>
#include <set>

#include "base/base64.h"
#include "base/bytes.h"
#include "base/text.h"
#include "column/json_values.h"
#include "headrace/error.h"
#include "payload/json_parser.h"

namespace headrace {
namespace {

using Json = simdjson::dom::element;
using Type = simdjson::dom::element_type;
// The keys that lead from the objects in a list to one column's values.
using Path = std::vector<std::string_view>;

simdjson::dom::array ItemsOf(Json list) { return list.get_array().value_unsafe(); }
simdjson::dom::object MembersOf(Json object) { return object.get_object().value_unsafe(); }

// Parses the text of a float tag, such as "inf", "-nan" or "nan(0x8000020000000)".
std::optional<double> ParseFloatTag(std::string_view text) {
  const bool is_negative = text.starts_with('-');
  const std::string_view name = text.substr(is_negative ? 1 : 0);
  uint64_t fraction = name == "nan" ? uint64_t{1} << 51 : 0;
  if (name.starts_with("nan(0x") && name.ends_with(')') &&
      std::from_chars(name.begin() + 6, name.end(), fraction, 16).ptr != name.end() - 1) {
    fraction = 0;
  }
  if ((fraction == 0 && name != "inf") || fraction > LowBits(52)) return std::nullopt;
  return std::bit_cast<double>(uint64_t{is_negative ? 0xfffU : 0x7ffU} << 52 | fraction);
}

// Returns whether `value` is a tag: an object that stands for one value that JSON lacks, such as
// bytes or infinity. An object that only has a tag's key is an ordinary one.
bool IsTag(Json value) {
  if (!value.is_object() || MembersOf(value).size() != 1) return false;
  const auto [key, text] = *MembersOf(value).begin();
  if (!text.is_string()) return false;
  if (key == "float") return ParseFloatTag(text).has_value();
  return key == "bytes" || (key == "base64" && IsBase64(text));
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

}  // namespace

class JsonReader::Impl {
 public:
  Impl(const ColumnChoice& choice, LooseRows& rows)
      : choice_(choice), rows_(rows), parser_(choice) {}

  void Parse(std::string_view line) { row_ = parser_.Parse(line); }

  void AddRow() {
    dotted_names_.clear();
    fills_.clear();
    for (const auto& member : row_)
      InField(member.key, [&] { AddMember(member.key, member.value); });
    for (const Fill& fill : fills_) {
      if (std::ranges::find(dotted_names_, fill.name) == dotted_names_.end())
        InField(fill.field, [&] { AddColumn(fill.name, fill.list, fill.path); });
    }
    rows_.EndRow();
  }

 private:
  // A list with no values stands for each known column within it that the row does not name.
  struct Fill {
    std::string_view field;
    std::string_view name;
    Json list;
    Path path;
  };

  template <class Add>
  void InField(std::string_view field, Add add) {
    field_ = field;
    rows_.EnterField(field);
    try {
      add();
    } catch (const DataError&) {
      if (choice_.MayBecomeJson(field)) throw NeedsJson(field);
      throw;
    }
  }

  void NoteName(std::string_view name) {
    const bool may_fill = choice_.names || !choice_.nesting.lists.empty();
    if (may_fill && name.find('.') != std::string_view::npos) dotted_names_.emplace_back(name);
  }

  void AddMember(std::string_view name, Json value) {
    if (value.is_null()) {
      rows_.Mention(name);
      NoteName(name);
    } else if (IsBlank(value)) {
      rows_.MentionEmptyObject(name);
    } else if (IsStruct(value)) {
      for (const auto [key, member] : MembersOf(value))
        AddMember(std::string(name).append(1, '.').append(key), member);
    } else if (value.is_array() && HoldsStructs(value).value_or(true)) {
      AddListOfStructs(value, std::string(name));
    } else {
      AddColumn(name, value, {});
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
    // Objects that hold only nulls would leave no trace in any column.
    if (leaves.empty() && choice_.MayBecomeJson(field_)) throw NeedsJson(field_);
    for (const Leaf& leaf : leaves) {
      const auto is_within = [&](const Leaf& other) {
        return other.path.size() > leaf.path.size() &&
               std::equal(leaf.path.begin(), leaf.path.end(), other.path.begin());
      };
      if (!leaf.has_values && std::ranges::any_of(leaves, is_within)) continue;
      if (!leaf.has_values && !choice_.Wants(leaf.name)) {
        choice_.ForEachWithin(leaf.name, [&](std::string_view inner) {
          fills_.push_back({field_, inner, list, leaf.path});
        });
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
      is_json_ = choice_.ReadsAsJson(name);
      AddItem(value, path, 0, *column);
    } catch (const DataError& error) {
      throw DataError(fmt::format("column {}: {}", Quoted(name), error.problem()));
    }
  }

  void AddItem(Json value, std::span<const std::string_view> path, size_t depth,
               LooseColumn& column) {
    if (value.is_object() && IsBlank(value) && choice_.can_reread)
      throw DataError("a list has an empty object; read the whole field with as_json (--as-json)");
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
      throw DataError(
          "a list mixes objects with other values; read the whole field with as_json "
          "(--as-json), or leave the column out");
    if (path.empty()) return AddValue(value, depth, column);
    Json member;
    if (value[path[0]].get(member) != simdjson::SUCCESS) return column.AddNull(depth);
    AddItem(member, path.subspan(1), depth, column);
  }

  void AddValue(Json value, size_t depth, LooseColumn& column) {
    if (is_json_) {
      minified_.clear();
      AppendMinified(parser_.TextOf(value), minified_);
      return column.AddText(depth, DType::kJson, minified_);
    }
    switch (value.type()) {
      case Type::INT64: return column.AddNumber(depth, DType::kInt64, int64_t(value));
      case Type::UINT64: return column.AddNumber(depth, DType::kUInt64, uint64_t(value));
      case Type::BOOL: return column.AddNumber(depth, DType::kBool, bool(value));
      case Type::DOUBLE: return column.AddDecimal(depth, double(value));
      case Type::STRING: return column.AddText(depth, DType::kString, value);
      default: break;
    }
    const auto [tag, text] = *MembersOf(value).begin();
    if (tag == "float") return column.AddDecimal(depth, *ParseFloatTag(text));
    if (tag == "bytes") return column.AddText(depth, DType::kBytes, text);
    decoded_.Clear();
    DecodeBase64(text, decoded_);
    column.AddText(depth, DType::kBytes, AsText(decoded_.bytes()));
  }

  const ColumnChoice& choice_;
  LooseRows& rows_;
  JsonParser parser_;
  simdjson::dom::object row_;
  std::string_view field_;  // the top-level field at hand
  bool is_json_ = false;    // whether the column at hand is read as JSON
  std::string minified_;
  Buffer decoded_;
  std::vector<Fill> fills_;                // the current row's fills
  std::vector<std::string> dotted_names_;  // the dotted names that the current row has
};

JsonReader::JsonReader(const ColumnChoice& choice, LooseRows& rows)
    : impl_(std::make_unique<Impl>(choice, rows)) {}
JsonReader::~JsonReader() = default;

void JsonReader::Parse(std::string_view line) { impl_->Parse(line); }

void JsonReader::AddRow() { impl_->AddRow(); }

}  // namespace headrace
