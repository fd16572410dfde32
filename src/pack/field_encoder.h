#pragma once

#include <vector>

#include "pack/field_planner.h"

namespace headrace {

// One field of a row group, ready to be put into its pages.
struct EncodedField {
  // Encodes the planner's field in pages of 2^`shift` rows. `form` came from a sample, so the
  // widths are fitted anew to all values, and a form that they defy gives way to another.
  static EncodedField Of(const FieldPlanner& planner, FieldForm form, unsigned shift);
  // Encodes the values at their full width.
  static EncodedField Raw(const FieldPlanner& planner);

  [[nodiscard]] ByteSpan TailOf(uint64_t page) const {
    if (tail_starts.empty()) return {};
    return tails.bytes().subspan(tail_starts[page], tail_starts[page + 1] - tail_starts[page]);
  }

  FieldFormat format;  // but for its end_width, which depends on the other fields
  size_t mapper = 0;
  EncodingSet uses = 0;
  std::vector<uint64_t> bases;  // for each page, or none
  Buffer codes;                 // bit-packed
  Buffer tails;
  std::vector<size_t> tail_starts;
};

}  // namespace headrace
