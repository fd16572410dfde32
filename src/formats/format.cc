#include "formats/format.h"

#include "base/text.h"
#include "io/paths.h"

namespace headrace {

bool Format::Names(const std::filesystem::path& path) const {
  const std::string extension = DataExtension(path);
  return !extension.empty() && std::ranges::count(extensions, extension) > 0;
}

void CheckIdxIsFree(const std::filesystem::path& data, const char* other_extension) {
  const std::filesystem::path other =
      std::filesystem::path(data).replace_extension(other_extension);
  if (other != data && PathExists(other) && PathExists(IdxPath(data))) {
    throw UsageError(fmt::format("{} is the index of {}; use another name",
                                 Printable(IdxPath(data).native()), Printable(other.native())));
  }
}

void RefusePayload(const Opening& opening) {
  if (!opening.options.payload.empty()) throw UsageError("only record files have payloads");
}

void RefuseIndex(const Opening& opening) {
  throw UsageError(fmt::format("the format {} has no such index", opening.options.format));
}

}  // namespace headrace
