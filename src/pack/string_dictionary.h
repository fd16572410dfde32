// Text with few distinct values, such as labels and languages, is stored once for a row group, and
// as ranks in its rows.
#pragma once

#include <optional>
#include <vector>

#include "base/lazy.h"
#include "codec/chunked_array.h"
#include "headrace/batch.h"

namespace headrace {

// The distinct strings of a column, the most frequent first.
struct RankedStrings {
  // Ranks the column's strings. Returns nothing unless they repeat enough, and are few and short
  // enough for a reader to keep.
  static std::optional<RankedStrings> Of(const Column& column);

  std::vector<uint32_t> ranks;  // of every string in the column
  std::vector<int64_t> offsets;
  Buffer characters;
};

// A stored dictionary of strings, which is decoded at its first use. Safe on many threads.
class StringDictionary {
 public:
  // Reads the headers of two arrays, the offsets and the characters. The arguments are those of
  // ChunkedArray's constructor.
  StringDictionary(ByteCursor& header, const Source& source, Range& room, uint32_t salt);

  // Returns the string with that rank. Throws DataError if there is none, or the bytes are damaged.
  [[nodiscard]] ByteSpan At(uint64_t rank) const;

  void PlanAll(ReadPlan& plan) const {
    offsets_.PlanAll(plan);
    characters_.PlanAll(plan);
  }

 private:
  struct Decoded {
    Buffer offsets;
    Buffer characters;
  };

  [[nodiscard]] Decoded Decode() const;

  ChunkedArray offsets_;
  ChunkedArray characters_;
  Lazy<Decoded> decoded_;
};

}  // namespace headrace
