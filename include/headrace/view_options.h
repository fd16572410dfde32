// The options of Dataset's views of sequences, mixes and splits.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace headrace {

// One number for all the columns of a sequence, or a number for each by its name. A number must fit
// its column's dtype.
using ColumnValue =
    std::variant<int64_t, double, std::map<std::string, std::variant<int64_t, double>>>;

struct WindowOptions {
  std::optional<uint64_t> stride{};  // the length by default
  // If set, consecutive rows with the same value in this column are one document.
  std::optional<std::string> document{};
  // Appended to each document. A map must name every column.
  std::optional<ColumnValue> eos{};
  // Adds int32 "position_ids", from 0 in each document and at the window's start, and int32
  // "segment_ids", which number those pieces from 1.
  bool positions = false;
};

// What becomes of a row that is longer, with its eos, than a packed row.
enum class TooLong : uint8_t {
  kError,
  kSplit,     // it is cut into pieces of the full length, and a rest
  kTruncate,  // only its first piece is kept, which has no eos
  kDrop,
};

struct PackingOptions {
  TooLong too_long = TooLong::kError;
  // Appended to each row. A map must name every column.
  std::optional<ColumnValue> eos{};
  // Pads each packed row at its end. A column that a map leaves out is padded with 0.
  ColumnValue fill = 0;
  // Decides the order of the packed rows, and which rows of equal length go where.
  uint64_t seed = 0;
};

// For each column that should hold several steps: their distances from the row's own step.
using StepOffsets = std::map<std::string, std::vector<int64_t>>;

struct MixOptions {
  // Walks each source through a permutation, and goes on in each epoch where the last one stopped.
  // So every row of a source comes once before any comes twice.
  bool advance = false;
  // If not empty, the name of a new int64 column with the number of each row's source.
  std::string source_column{};
};

// A number of rows, or a share of them between 0 and 1.
using TestSize = std::variant<int64_t, double>;

}  // namespace headrace
