#include "open/braces.h"

#include <algorithm>

#include "base/text.h"
#include "headrace/error.h"
#include "io/text_lines.h"

namespace headrace {
namespace {

constexpr size_t kMostExpandedNames = 1'000'000;

void CheckNameCount(uint64_t count) {
  if (count > kMostExpandedNames)
    throw UsageError("the braces in a path stand for over a million names");
}

// Lists the numbers of a range such as "007..010", or none if `text` is no range.
std::vector<std::string> NumbersIn(std::string_view text) {
  const size_t dots = text.find("..");
  if (dots == std::string_view::npos) return {};
  const std::string_view first = text.substr(0, dots);
  const std::string_view last = text.substr(dots + 2);
  const std::optional<uint64_t> from = ParseWhole(first);
  const std::optional<uint64_t> to = ParseWhole(last);
  if (!from || !to) return {};
  const uint64_t steps = std::max(*from, *to) - std::min(*from, *to);
  CheckNameCount(steps);
  const auto is_padded = [](std::string_view end) { return end.size() > 1 && end[0] == '0'; };
  const size_t width =
      is_padded(first) || is_padded(last) ? std::max(first.size(), last.size()) : 1;
  std::vector<std::string> numbers;
  for (uint64_t i = 0; i <= steps; ++i)
    numbers.push_back(fmt::format("{:0{}}", *from < *to ? *from + i : *from - i, width));
  return numbers;
}

// Lists what the braces that open at `start` stand for, and sets `end` to the place after them.
std::vector<std::string> AlternativesAt(std::string_view pattern, size_t start, size_t& end) {
  std::vector<std::string> items(1);
  size_t depth = 0;
  for (end = start + 1; end < pattern.size(); ++end) {
    const char c = pattern[end];
    if (depth == 0 && c == '}') {
      ++end;
      return items.size() > 1 ? items : NumbersIn(items[0]);
    }
    if (c == '{') ++depth;
    if (c == '}') --depth;
    if (depth == 0 && c == ',') {
      items.emplace_back();
    } else {
      items.back() += c;
    }
  }
  return {};
}

}  // namespace

std::vector<std::string> ExpandBraces(const std::string& pattern) {
  std::vector<std::string> names;
  std::vector<std::string> pending = {pattern};  // the next is the last
  while (!pending.empty()) {
    const std::string text = std::move(pending.back());
    pending.pop_back();
    std::vector<std::string> items;
    size_t start = text.find('{');
    size_t end = 0;
    while (start != std::string::npos && (items = AlternativesAt(text, start, end)).empty())
      start = text.find('{', start + 1);
    if (items.empty()) names.push_back(text);
    std::ranges::reverse(items);
    for (const std::string& item : items)
      pending.push_back(std::string(text).replace(start, end - start, item));
    CheckNameCount(names.size() + pending.size());
  }
  return names;
}

}  // namespace headrace
