#pragma once

#include <vector>

#include "base/fingerprint.h"
#include "column/summary.h"
#include "headrace/sink.h"
#include "pack/encoded_group.h"
#include "pack/format.h"

namespace headrace {

// Writes a pack in one pass. It holds 16 bytes for each row group and nothing else that grows.
class PackWriter {
 public:
  // `sink` must outlive the writer. The pack has at least the columns of `schema`, in that order,
  // even with no rows.
  PackWriter(Sink& sink, const Schema& schema);

  // Groups may differ in their columns. Throws DataError if one changes a column's dtype.
  void Write(const EncodedGroup& group);

  // Writes the footer and trailer, without which the output is not a pack. The fingerprint defaults
  // to a hash of the row groups' bytes.
  void Finish(PackMetadata metadata = {}, std::optional<uint64_t> fingerprint = {});

 private:
  Sink& sink_;
  MergedColumns columns_;
  std::vector<PackFooter::Group> groups_;
  ListHash hash_;
};

}  // namespace headrace
