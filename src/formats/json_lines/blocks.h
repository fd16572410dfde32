// Cuts a file of JSON Lines, or one that is a JSON array, into blocks of whole rows.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "streams/decompress.h"

namespace headrace {

// Throws a DataError that names the line.
[[noreturn]] void ThrowAtLine(uint64_t line, std::string_view problem);

// Returns `text` without a byte-order mark or the white space around it.
std::string_view ContentOf(std::string_view text);

struct JsonBlock {
  struct Row {
    std::string_view text;  // without the white space around it
    uint64_t line;
    Range bytes;  // in the file once decompressed, with what ends the row
  };

  // Calls `visit` with each row that is not blank.
  void ForEachRow(const std::function<void(const Row&)>& visit) const;

  Buffer text;
  uint64_t first_line = 0;
  uint64_t offset = 0;
  // In an array, the place of the comma or bracket after each row. Otherwise a row is a line.
  std::optional<std::vector<size_t>> ends{};
};

// Methods throw DataError.
class BlockCutter {
 public:
  BlockCutter(const std::shared_ptr<const Source>& file, Compression compression)
      : stream_(Decompress(file, compression)), file_size_(file->size()) {}

  // Returns a block with no text at the end.
  JsonBlock Next();

 private:
  enum class Layout : uint8_t { kUnknown, kLines, kArray, kAfterArray };

  // Looks at the text from `start` on. Returns where its last whole row ends, or 0.
  size_t FindEnds(JsonBlock& block, size_t start);
  size_t FindArrayEnds(JsonBlock& block, size_t start);

  std::unique_ptr<Stream> stream_;  // null once it has ended
  uint64_t file_size_;
  Buffer rest_;
  uint64_t line_ = 1;
  uint64_t offset_ = 0;

  Layout layout_ = Layout::kUnknown;
  // Where the search of an array stands, at the end of what has been read.
  uint64_t depth_ = 0;
  bool in_string_ = false;
  bool in_escape_ = false;
};

}  // namespace headrace
