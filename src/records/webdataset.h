// WebDataset's framing: a record is a sample, which is a run of tar members whose names share a
// key, with all that follows it up to the next sample. See docs/formats/webdataset.md.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "io/source.h"
#include "records/framing.h"

namespace headrace::webdataset {

inline constexpr uint64_t kLargestSample = (uint64_t{1} << 31) - 1;

struct MemberName {
  std::string_view key;
  std::string_view field;  // in the case that it was written in
};

// Splits a file's name at the first dot of its last component. Returns nothing if there is none, or
// if the name is that of a hidden file or of metadata.
std::optional<MemberName> SplitName(std::string_view name);

struct Sample {
  struct Field {
    std::string name;  // in lower case
    ByteSpan data;
  };

  // Reads a record, to which the fields then point. Throws DataError.
  void Read(ByteSpan record);
  // Returns the field called `name`, or null.
  [[nodiscard]] const Field* Find(std::string_view name) const;

  std::string key;
  std::vector<Field> fields;  // sorted by name
  // The links, and the files with no extension, which belong to no sample but may have been meant
  // to.
  std::vector<std::string> strays;
};

// Returns whether a file that starts with `head` may be a tar archive with no members, to
// which others may be joined.
bool StartsWithEmptyArchive(ByteSpan head);

extern const Framing kFraming;

}  // namespace headrace::webdataset
