// Rows that can only be read in order, and whose exact schema is known only after the last one,
// wait in a scratch pack. That is then a table like any other, to shard, shuffle and write.
#pragma once

#include <filesystem>

#include "formats/spool/loose_writer.h"
#include "io/scratch_file.h"
#include "table/table.h"

namespace headrace {

class Spool {
 public:
  // `opening` has the columns and types asked for, and the files that the rows come from, if any.
  // The scratch file lies beside `destination`. It is worth a codec only if the rows come slowly.
  Spool(Opening opening, const std::filesystem::path& destination, Codec codec = Codec::kNone);

  // The caller may change the choice until it adds the first row.
  [[nodiscard]] ColumnChoice& choice() { return choice_; }
  [[nodiscard]] LooseWriter& writer() { return writer_; }
  void Add(const LooseBatch& batch) { writer_.Add(writer_.Prepare(batch)); }

  // Returns the table of all rows. The spool cannot be used afterwards.
  TablePtr Finish();

 private:
  Opening opening_;
  ColumnChoice choice_;
  ScratchFile file_;
  LooseWriter writer_;
};

}  // namespace headrace
