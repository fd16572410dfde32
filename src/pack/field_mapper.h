// The writer's side of a FieldMap: from a column's values to the numbers that pages store.
#pragma once

#include <memory>
#include <vector>

#include "codec/dictionary.h"
#include "headrace/schema.h"
#include "pack/field_map.h"

namespace headrace {

struct FieldNumbers {
  [[nodiscard]] bool IsMiss(size_t i) const { return !misses.empty() && misses[i] != 0; }

  std::vector<uint64_t> numbers;  // ordered as signed numbers
  // A flag for each value that the map cannot give, whose number is then the value itself. It is
  // empty if there is none.
  std::vector<uint8_t> misses;
};

class FieldMapper {
 public:
  // Makes the mapper that leaves values as they are.
  explicit FieldMapper(DType dtype) : dtype_(dtype) {}

  // Returns the other mappers that may suit `values`. Unless `is_thorough`, a dictionary is small
  // and has every value.
  static std::vector<FieldMapper> Candidates(const List& values, DType dtype, bool is_thorough);

  // `values` must be among those that the mapper was made for.
  [[nodiscard]] FieldNumbers Apply(const List& values) const;

  [[nodiscard]] const FieldMap& map() const { return map_; }
  // The entries for the map's array, if it needs one.
  [[nodiscard]] ByteSpan array_entries() const { return array_entries_; }
  // What the map itself takes.
  [[nodiscard]] double size_in_bits() const { return size_in_bits_; }
  // The bits that a value must save to be worth the time of mapping it.
  [[nodiscard]] double penalty() const;

 private:
  struct Counted {
    Dictionary ranks;
    Buffer by_frequency;
    Buffer by_value{};
    Buffer by_turn{};
  };

  FieldMapper(DType dtype, EncodingId encoding);

  static void AddDecimals(const List& values, DType dtype, std::vector<FieldMapper>& mappers);
  static void AddDictionaries(const ListStatistics& values, DType dtype, bool is_thorough,
                              std::vector<FieldMapper>& mappers);
  static FieldMapper OfEntries(DType dtype, std::shared_ptr<const Counted> counted,
                               ByteSpan entries);

  DType dtype_;
  FieldMap map_;
  double size_in_bits_ = 0;
  std::shared_ptr<const Counted> counted_;
  size_t entry_count_ = 0;
  ByteSpan array_entries_;
  std::vector<uint32_t> renumbered_;  // from ranks by frequency to those of another order
};

}  // namespace headrace
