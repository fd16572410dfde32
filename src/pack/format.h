// What the pack's writer and reader must agree on. docs/internals/pack-format.md describes every
// byte.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_cursor.h"
#include "column/types.h"

namespace headrace {

// As in PNG's magic, the high bit and the line ends reveal a transfer in text mode.
inline constexpr std::string_view kPackMagic = "\x89HRP\r\n\x1a\n";
inline constexpr std::string_view kGroupMagic = "HRPGROUP";
inline constexpr uint32_t kPackVersion = 2;  // the one that is written; all earlier ones are read

inline constexpr size_t kPackHeaderSize = 16;   // magic, version, checksum
inline constexpr size_t kGroupHeaderSize = 20;  // magic, descriptor size, checksum
inline constexpr size_t kPackTrailerSize = 20;  // footer size, checksum, magic

// Where a column's values lie follows from its type alone.
enum class Placement : uint8_t {
  kNowhere,  // the column has no values
  kPage,     // a few numbers a row, beside the other narrow columns
  kArray,    // in a chunked array
};

inline Placement PlacementOf(const Layout& layout) {
  constexpr uint64_t kWidestInPage = 8;
  if (layout.value_size == 0 || layout.width == 0) return Placement::kNowhere;
  return layout.levels == 0 && layout.width <= kWidestInPage ? Placement::kPage : Placement::kArray;
}

// The items of a column whose values lie in an array. They are what its last level counts, or the
// first dimension of a fixed shape.
struct ItemLayout {
  ItemLayout() = default;
  explicit ItemLayout(const Feature& type) {
    const Layout layout(type);
    has_offsets = layout.levels > 0;
    if (!has_offsets && !type.shape.empty()) in_row = static_cast<uint64_t>(type.shape[0]);
    width = layout.width / std::max<uint64_t>(in_row, 1);
  }

  // Returns the number of values in so many items, or else one that no array holds.
  [[nodiscard]] uint64_t ValuesIn(uint64_t items) const {
    constexpr uint64_t kTooMany = UINT64_MAX / sizeof(uint64_t);  // its size in bytes still fits
    uint64_t values = 0;
    return __builtin_mul_overflow(items, width, &values) ? kTooMany : std::min(values, kTooMany);
  }
  // Returns where a range of items lies among the values.
  [[nodiscard]] Range ValuesOf(Range items) const {
    return {ValuesIn(items.begin), ValuesIn(items.end)};
  }

  uint64_t in_row = 0;  // the items of each row, unless there are offsets
  uint64_t width = 0;   // the values of each item
  bool has_offsets = false;
};

// How the rows of a column share values. The numbers are stored in files.
enum class Sharing : uint8_t {
  kNothing,
  kDictionary,  // strings are ranks in a dictionary
  kLists,       // each innermost list has a start of its own
};

using PackMetadata = std::map<std::string, std::string, std::less<>>;

struct PackFooter {
  struct Group {
    [[nodiscard]] Range place() const { return {offset, offset + size}; }

    uint64_t rows;
    uint64_t size;
    uint64_t offset = 0;  // follows from the sizes, and is not stored
    // A hash of the group's rows, which seeds the checksums of its pages and chunks. So those of
    // another file fail theirs. It is 0 in version 1.
    uint32_t salt = 0;
  };

  void AppendTo(Buffer& out) const;
  static PackFooter Read(ByteCursor& in);

  std::vector<ColumnSummary> columns;
  std::vector<Group> groups;
  PackMetadata metadata;
  uint64_t fingerprint = 0;
};

}  // namespace headrace
