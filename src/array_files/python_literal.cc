#include "array_files/python_literal.h"

#include "base/text.h"
#include "headrace/error.h"
#include "io/text_lines.h"

namespace headrace {
namespace {

using Kind = PythonLiteral::Kind;

[[noreturn]] void ThrowAt(std::string_view rest, std::string_view expected) {
  throw DataError(fmt::format("expected {} in the header, found {}", expected,
                              rest.empty() ? "its end" : Quoted(rest.substr(0, 20))));
}

// If `rest` starts with `c`, skips it and any space after it, and returns true.
bool Consume(std::string_view& rest, char c) {
  if (!rest.starts_with(c)) return false;
  rest = Trimmed(rest.substr(1));
  return true;
}

PythonLiteral ParseString(std::string_view& rest) {
  PythonLiteral string{Kind::kString};
  const char quote = rest[0];
  for (rest.remove_prefix(1); !Consume(rest, quote); rest.remove_prefix(1)) {
    if (rest.starts_with('\\')) {
      rest.remove_prefix(1);
      if (rest.find_first_of("\\'\"") != 0) ThrowAt(rest, "a name with no control character");
    }
    if (rest.empty()) ThrowAt(rest, "a closing quote");
    string.text += rest[0];
  }
  return string;
}

PythonLiteral ParseValue(std::string_view& rest, size_t depth) {
  constexpr size_t kDeepest = 32;
  constexpr std::string_view kOpeners = "([{";
  constexpr std::string_view kClosers = ")]}";
  if (rest.empty() || depth > kDeepest) ThrowAt(rest, "a plain value");
  if (rest[0] == '\'' || rest[0] == '"') return ParseString(rest);
  const size_t bracket = kOpeners.find(rest[0]);
  if (bracket == std::string_view::npos) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" ,:)]}"));
    if (word.empty()) ThrowAt(rest, "a value");
    rest = Trimmed(rest.substr(word.size()));
    return {Kind::kWord, std::string(word)};
  }
  PythonLiteral outer{static_cast<Kind>(static_cast<size_t>(Kind::kTuple) + bracket)};
  for (Consume(rest, rest[0]); !Consume(rest, kClosers[bracket]);) {
    outer.items.push_back(ParseValue(rest, depth + 1));
    if (outer.kind == Kind::kDict) {
      if (!Consume(rest, ':')) ThrowAt(rest, "a colon");
      outer.items.push_back(ParseValue(rest, depth + 1));
    }
    if (!Consume(rest, ',') && !rest.starts_with(kClosers[bracket])) ThrowAt(rest, "a comma");
  }
  return outer;
}

}  // namespace

PythonLiteral PythonLiteral::Parse(std::string_view text) {
  text = Trimmed(text);
  PythonLiteral value = ParseValue(text, 0);
  if (!text.empty()) ThrowAt(text, "nothing more");
  return value;
}

const PythonLiteral& PythonLiteral::operator[](std::string_view key) const {
  for (size_t i = 0; kind == Kind::kDict && i < items.size(); i += 2) {
    if (items[i].text == key) return items[i + 1];
  }
  throw DataError(fmt::format("the header has no {}", Quoted(key)));
}

uint64_t PythonLiteral::AsWhole() const {
  // Python 2 wrote 12L.
  const std::optional<uint64_t> number =
      ParseWhole(std::string_view(text).substr(0, text.size() - (text.ends_with('L') ? 1 : 0)));
  if (kind != Kind::kWord || !number) ThrowAt(text, "a length");
  return *number;
}

}  // namespace headrace
