#include "headrace/error.h"

#include <system_error>
#include <utility>

#include "base/text.h"

namespace headrace {
namespace {

std::string Describe(const Location& at, std::string_view problem) {
  std::string text = at.file.empty() ? "" : Printable(at.file) + ": ";
  if (at.record) text += fmt::format("record {}{}", *at.record, at.offset ? " at " : ": ");
  if (at.offset) text += fmt::format("byte {}: ", *at.offset);
  return text.append(problem);
}

std::string Reason(int errnum, std::string given) {
  return given.empty() ? std::generic_category().message(errnum) : std::move(given);
}

}  // namespace

IoError::IoError(Location location, int errnum, std::string reason)
    : Error(Describe(location, Reason(errnum, reason))),
      location_(std::move(location)),
      errnum_(errnum),
      reason_(Reason(errnum, std::move(reason))) {}

DataError::DataError(Location location, std::string_view problem)
    : Error(Describe(location, problem)), location_(std::move(location)), problem_(problem) {}

DataError DataError::Within(const Location& outer) const {
  return {{location_.file.empty() ? outer.file : location_.file,
           location_.offset ? location_.offset : outer.offset,
           location_.record ? location_.record : outer.record},
          problem_};
}

}  // namespace headrace
