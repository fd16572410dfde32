#include "base/expansion.h"

#include <charconv>
#include <cstdlib>

#include "base/bytes.h"
#include "base/text.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr const char* kVariable = "HEADRACE_EXPANSION_LIMIT_MB";

uint64_t LimitInMebibytes() {
  const char* given = std::getenv(kVariable);
  if (given == nullptr || *given == '\0') return kDefaultExpansionLimit >> 20;
  const std::string_view text = given;
  uint64_t limit = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), limit);
  if (error != std::errc() || end != text.end()) {
    throw UsageError(fmt::format("{} must be a whole number, got {}", kVariable, Quoted(text)));
  }
  return limit;
}

}  // namespace

void CheckExpansionLimit(uint64_t size, uint64_t stored, std::string_view what) {
  const uint64_t limit = LimitInMebibytes();
  if (CeilDiv(size, 1 << 20) <= limit) return;
  throw DataError(fmt::format(
      "{} would expand from {} to {} or more, which is over the limit of {} MiB for data that "
      "compresses so well; if it is meant to, raise {}",
      what, HumanSize(stored), HumanSize(size), limit, kVariable));
}

}  // namespace headrace
