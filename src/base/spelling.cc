#include "base/spelling.h"

#include <algorithm>
#include <numeric>

#include "base/text.h"

namespace headrace {
namespace {

// Longer names are skipped: comparing costs the product of two lengths, and nobody types so much.
constexpr size_t kLongestName = 100;

// Returns the fewest characters to add, drop, change or swap with a neighbour.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  std::vector<size_t> last = row;
  std::vector<size_t> before_last = row;
  for (size_t i = 1; i <= a.size(); ++i) {
    std::swap(before_last, last);
    std::swap(last, row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before_last[j - 2] + 1);
    }
  }
  return row.back();
}

// Scores how far `typed` is from `name`: lower is closer, and nullopt is no resemblance. A typo
// ranks closer than a substring, such as "label" of "image/label".
std::optional<size_t> Unlikeness(std::string_view typed, std::string_view name) {
  const size_t most_edits = std::min<size_t>(std::max(typed.size(), name.size()) / 3, 3);
  const size_t gap = std::max(typed.size(), name.size()) - std::min(typed.size(), name.size());
  if (gap <= most_edits) {
    if (const size_t edits = EditDistance(typed, name); edits <= most_edits) return edits;
  }
  if (typed.size() >= 3 && name.find(typed) != std::string_view::npos) return kLongestName + gap;
  return std::nullopt;
}

}  // namespace

std::optional<std::string_view> ClosestName(std::string_view typed,
                                            std::span<const std::string_view> names) {
  const std::string lower = LowerCase(typed);
  std::optional<std::string_view> closest;
  size_t least = SIZE_MAX;
  for (const std::string_view name : names) {
    if (name.size() > kLongestName) continue;
    const size_t unlikeness = Unlikeness(lower, LowerCase(name)).value_or(SIZE_MAX);
    if (unlikeness >= least) continue;
    least = unlikeness;
    closest = name;
  }
  return closest;
}

std::string QuotedWithHint(std::string_view typed, std::span<const std::string_view> names) {
  const std::optional<std::string_view> closest = ClosestName(typed, names);
  return Quoted(typed) + (closest ? fmt::format(" (did you mean {}?)", Quoted(*closest)) : "");
}

}  // namespace headrace
