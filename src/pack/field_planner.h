#pragma once

#include <vector>

#include "pack/field_forms.h"

namespace headrace {

// What the fields of a row group may do to be small.
struct PagePolicy {
  bool maps = false;
  bool tails = false;
  bool zstd = false;          // within the tails' lists
  bool may_be_quick = false;  // the quick forms are wanted too
  size_t sampled_pages = 8;
};

// Estimates what one field would cost in each of its forms, from a sample of its pages.
class FieldPlanner {
 public:
  // The best form of each speed. A quick one needs no large dictionary, and has no exceptions in
  // the sample. A coded one may have both, and a listed one needs a list decoded.
  struct Forms {
    FieldForm quick;
    FieldForm coded;
    FieldForm listed;
  };

  // The memory that `input` points to must outlive the planner.
  FieldPlanner(const FieldInput& input, uint64_t rows, const PagePolicy& policy);

  // Estimates the forms for pages of 2^`shift` rows. Later calls try only the mappers that the
  // first one chose.
  Forms Estimate(unsigned shift);

  [[nodiscard]] const FieldInput& input() const { return input_; }
  [[nodiscard]] const PagePolicy& policy() const { return policy_; }
  // The values as they are to be stored, or for lists their lengths.
  [[nodiscard]] const List& values() const { return values_; }
  // Mapper 0 leaves the values as they are.
  [[nodiscard]] const FieldMapper& mapper(size_t number) const { return mappers_[number]; }
  [[nodiscard]] ListItems ItemsOf(const FieldNumbers& numbers, size_t mapper) const;
  [[nodiscard]] bool AllowsExceptions(unsigned shift) const;
  [[nodiscard]] bool AllowsList(unsigned shift) const;

 private:
  void FillMissing();
  [[nodiscard]] Buffer SamplePages(unsigned shift) const;
  [[nodiscard]] FieldForm EstimateEnds(const FieldNumbers& lengths, unsigned shift) const;
  [[nodiscard]] FieldForm EstimateCodes(FieldNumbers numbers, unsigned shift, bool is_quick) const;
  // Returns the best width for codes, if each of `parts` has a window of its own. The parts and
  // the `misses` together are `count` values.
  [[nodiscard]] FieldForm FitWindows(std::span<const std::vector<int64_t>> parts, size_t count,
                                     unsigned shift, bool is_quick) const;
  [[nodiscard]] FieldForm EstimateList(const FieldNumbers& numbers, size_t mapper,
                                       unsigned shift) const;

  FieldInput input_;
  uint64_t rows_;
  PagePolicy policy_;
  Buffer own_values_;
  List values_;
  std::vector<FieldMapper> mappers_;
  std::vector<size_t> tried_;
};

}  // namespace headrace
