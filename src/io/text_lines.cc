#include "io/text_lines.h"

#include <charconv>

#include "base/text.h"
#include "headrace/error.h"

namespace headrace {

std::string_view WithoutByteOrderMark(std::string_view text) {
  constexpr std::string_view kMark = "\xef\xbb\xbf";
  return text.substr(text.starts_with(kMark) ? kMark.size() : 0);
}

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::optional<uint64_t> ParseWhole(std::string_view text) {
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

void ForEachLine(const Source& file, const std::function<void(std::string_view)>& visit) {
  Buffer scratch;
  std::string_view rest = WithoutByteOrderMark(AsText(file.View(0, file.size(), scratch)));
  for (uint64_t number = 1; !rest.empty(); ++number) {
    const size_t end = std::min(rest.find_first_of("\r\n"), rest.size());
    const std::string_view line = Trimmed(rest.substr(0, end));
    rest.remove_prefix(std::min(rest.size(), end + (rest.substr(end).starts_with("\r\n") ? 2 : 1)));
    try {
      if (line.find('\0') != std::string_view::npos) throw DataError("this is not UTF-8 text");
      if (!line.empty()) visit(line);
    } catch (const DataError& error) {
      throw DataError({file.name()}, fmt::format("line {}: {}", number, error.problem()));
    }
  }
}

}  // namespace headrace
