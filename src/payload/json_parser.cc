#include "payload/json_parser.h"

#include <algorithm>
#include <array>

#include "base/json_text.h"
#include "base/text.h"
#include "headrace/buffer.h"
#include "headrace/error.h"

namespace headrace {
namespace {

static_assert(Buffer::kSlack >= simdjson::SIMDJSON_PADDING);

constexpr std::string_view kNotUtf8 = "this is not UTF-8 text; save the file as UTF-8";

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
  if (line.find('\r') != std::string_view::npos && line.find('\n') == std::string_view::npos)
    return "lines end in a lone CR here; save the file with LF or CRLF";
  if (error == simdjson::UTF8_ERROR) return std::string(kNotUtf8);
  if (line == "{")
    return fmt::format(
        "this object spans lines, but {}; `jq -c .` makes it so, or `jq -c '.NAME[]'` if the rows "
        "are a list within it",
        kOneALine);
  if (!line.starts_with('{'))
    return fmt::format("expected a JSON object, found {}", Quoted(line.substr(0, 20)));
  if (!line.ends_with('}')) {
    return fmt::format("the line ends in {}, not in }}; it may be cut short",
                       Quoted(line.substr(line.size() - std::min<size_t>(line.size(), 10))));
  }
  return fmt::format("this is not one valid JSON object: {}", error != simdjson::SUCCESS
                                                                  ? simdjson::error_message(error)
                                                                  : "it is nested too deeply");
}

}  // namespace

simdjson::dom::object JsonParser::Parse(std::string_view line) {
  simdjson::dom::object row;
  if (choice_.nesting.json.empty() &&
      parser_.parse(line.data(), line.size(), false).get(row) == simdjson::SUCCESS)
    return row;

  simplified_.clear();
  texts_.clear();
  if (!line.starts_with('{') || !Simplify(line, "", /*is_in_list=*/false))
    throw DataError(WhyNotJson(line, parser_.parse(WithFloatTags(line)).error()));
  simdjson::error_code error = parser_.parse(simplified_).get(row);
  if (error != simdjson::SUCCESS) error = parser_.parse(WithFloatTags(simplified_)).get(row);
  if (error == simdjson::MEMALLOC) throw std::bad_alloc();
  if (error == simdjson::UTF8_ERROR || !std::ranges::all_of(texts_, IsUtf8))
    throw DataError(kNotUtf8);
  if (error != simdjson::SUCCESS) BlameColumn();
  return row;
}

bool JsonParser::Simplify(std::string_view json, const std::string& prefix, bool is_in_list) {
  const bool is_object = json.starts_with('{');
  simplified_ += json.front();
  const size_t start = simplified_.size();
  const bool is_valid = ForEachInJson(json, [&](std::string_view key, std::string_view value) {
    const std::string name = is_object ? prefix + NameOf(key) : "";
    // The key of a field that is left out serves only for hints, and must not be a fault either.
    if (is_object && !choice_.WantsAnyOf(name) && (key.find('\\') != SIZE_MAX || !IsUtf8(key)))
      return;
    if (simplified_.size() > start) simplified_ += ',';
    if (is_object) {
      simplified_.append(key) += ':';
      SimplifyMember(name, value, is_in_list);
    } else if (value.starts_with('{') || value.starts_with('[')) {
      Simplify(value, prefix, /*is_in_list=*/true);
    } else {
      simplified_ += value;
    }
  });
  simplified_ += is_object ? '}' : ']';
  return is_valid;
}

void JsonParser::SimplifyMember(const std::string& name, std::string_view value, bool is_in_list) {
  const bool is_wanted = choice_.Wants(name);
  const bool is_nested = value.starts_with('{') || value.starts_with('[');
  if (is_wanted && choice_.ReadsAsJson(name) && (is_in_list || value != "null")) {
    simplified_ += std::to_string(texts_.size());
    texts_.push_back(value);
  } else if (is_nested && (is_wanted ? choice_.HasJsonWithin(name) : choice_.WantsAnyOf(name))) {
    Simplify(value, name + '.', is_in_list);
  } else {
    simplified_ += is_wanted ? value : "null";
  }
}

std::string JsonParser::NameOf(std::string_view key) {
  std::string_view name = key.substr(1, key.size() - 2);
  if (key.find('\\') != std::string_view::npos) {
    if (const auto parsed = parser_.parse(std::string(key)); parsed.is_string()) name = parsed;
  }
  return std::string(name);
}

// The row is valid JSON, so some value is one that no column can hold.
void JsonParser::BlameColumn() {
  ForEachInJson(simplified_, [&](std::string_view key, std::string_view value) {
    const simdjson::error_code error = parser_.parse(WithFloatTags(value)).error();
    if (error == simdjson::SUCCESS) return;
    throw DataError(fmt::format(
        "column {}: {}; leave the column out, keep its text with as_json (--as-json), or skip such "
        "lines with on_damage",
        Quoted(NameOf(key)),
        error == simdjson::STRING_ERROR ? R"(a string has half of a surrogate pair, like \ud83d)"
                                        : "a number is too large for 64 bits"));
  });
  throw DataError(R"(a key has half of a surrogate pair, like \ud83d)");
}

}  // namespace headrace
