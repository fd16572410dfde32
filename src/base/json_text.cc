#include "base/json_text.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/text.h"

namespace headrace {
namespace {

// Each method moves past what it names, and returns whether that was there.
class JsonScanner {
 public:
  explicit JsonScanner(std::string_view text) : rest_(text) { SkipSpace(); }

  bool End() {
    SkipSpace();
    return rest_.empty();
  }

  bool Value(int depth) {
    constexpr std::array<std::string_view, 6> kWords = {"null", "true",     "false",
                                                        "NaN",  "Infinity", "-Infinity"};
    if (rest_.starts_with('"')) return String();
    if (rest_.starts_with('{') || rest_.starts_with('[')) return Container(depth, nullptr);
    return Number() || std::ranges::any_of(kWords, [&](auto word) { return Word(word); });
  }

  bool Container(int depth, const JsonVisitor* visit) {
    constexpr int kDeepest = 512;  // Python's parser gives up at about 1,000
    const bool is_object = Word("{");
    if (depth == kDeepest || (!is_object && !Word("["))) return false;
    const std::string_view close = is_object ? "}" : "]";
    if (Mark(close)) return true;
    do {
      SkipSpace();
      const auto* start = rest_.begin();
      if (is_object && !String()) return false;
      const std::string_view key(start, rest_.begin());
      if (is_object && !Mark(":")) return false;
      SkipSpace();
      start = rest_.begin();
      if (!Value(depth + 1)) return false;
      if (visit != nullptr) (*visit)(key, {start, rest_.begin()});
    } while (Mark(","));
    return Mark(close);
  }

 private:
  template <class Accepts>
  bool SkipWhile(Accepts accepts) {
    const auto count = static_cast<size_t>(std::ranges::find_if_not(rest_, accepts) - rest_.data());
    rest_.remove_prefix(count);
    return count > 0;
  }

  void SkipSpace() {
    SkipWhile([](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; });
  }

  bool Word(std::string_view word) {
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  bool Mark(std::string_view mark) {
    SkipSpace();
    return Word(mark);
  }

  bool Digits() {
    return SkipWhile([](char c) { return c >= '0' && c <= '9'; });
  }

  // Stays where it is if there is no number.
  bool Number() {
    const std::string_view start = rest_;
    Word("-");
    bool is_sound = (Word("0") || Digits()) && (!Word(".") || Digits());
    if (is_sound && (Word("e") || Word("E"))) {
      if (!Word("+")) Word("-");
      is_sound = Digits();
    }
    if (!is_sound) rest_ = start;
    return is_sound;
  }

  bool String() {
    if (!Word("\"")) return false;
    while (true) {
      SkipWhile([](unsigned char c) { return c >= ' ' && c != '"' && c != '\\'; });
      if (!Word("\\")) return Word("\"");
      if (!Escape()) return false;
    }
  }

  bool Escape() {
    const bool is_code = Word("u");
    const auto fits = [&](unsigned char c) {
      return is_code ? std::isxdigit(c) != 0
                     : std::string_view(R"("\/bfnrt)").find(static_cast<char>(c)) != SIZE_MAX;
    };
    const size_t size = is_code ? 4 : 1;
    if (rest_.size() < size || !std::ranges::all_of(rest_.substr(0, size), fits)) return false;
    rest_.remove_prefix(size);
    return true;
  }

  std::string_view rest_;
};

}  // namespace

bool IsJson(std::string_view text) {
  JsonScanner scanner(text);
  return scanner.Value(0) && scanner.End() && IsUtf8(text);
}

bool ForEachInJson(std::string_view text, const JsonVisitor& visit) {
  JsonScanner scanner(text);
  return scanner.Container(0, &visit) && scanner.End();
}

}  // namespace headrace
