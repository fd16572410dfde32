// Infers the exact schema of a run of Examples or SequenceExamples.
#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/byte_cursor.h"
#include "column/summary.h"
#include "payload/tally.h"

namespace headrace {

// Counts the kinds and lengths of each feature in a run of records. Surveys of neighbouring runs
// can be joined, so that threads and files each make their own. A malformed record is noted and not
// thrown, since it matters only if the records are then read as Examples.
class ExampleSurvey {
 public:
  // The first record that does not parse as an Example or a SequenceExample, and why.
  struct Misfit {
    uint64_t record;
    std::string problem;
  };

  ExampleSurvey() = default;
  // Buffer::kSlack readable bytes must follow each payload.
  explicit ExampleSurvey(std::span<const ByteSpan> payloads);

  void Append(const ExampleSurvey& later);

  [[nodiscard]] const std::optional<Misfit>& misfit(bool with_lists) const {
    return with_lists && list_misfit_ ? list_misfit_ : misfit_;
  }
  // Returns whether the records really hold features. Parsing alone does not show it, since many
  // other messages parse as an Example that has nothing but unknown fields.
  [[nodiscard]] bool has_features() const;
  [[nodiscard]] bool has_lists() const { return !lists_.empty(); }

  // Returns a summary of each feature, sorted by name. Throws DataError if a feature that `wanted`
  // accepts has more than one kind. The summaries of unwanted features hold only their names.
  [[nodiscard]] std::vector<ColumnSummary> Columns(bool with_lists, const ColumnFilter& wanted,
                                                   const RecordLocator& locate) const;

  void AppendTo(Buffer& out) const;
  static ExampleSurvey Read(ByteCursor& in);

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  struct Seen {
    void Append(const Seen& later, uint64_t first_record);

    // The number of the first record in which the feature has each Kind.
    std::array<uint64_t, 4> first{kNever, kNever, kNever, kNever};
    Tally rows;   // the number of values in each row
    Tally steps;  // the number of values in each step of a feature list
    uint64_t bytes = 0;
  };
  using Features = std::map<std::string, Seen>;
  class Counter;

  static ColumnSummary Describe(const std::string& name, const Seen& seen, bool is_list,
                                uint64_t records, const RecordLocator& locate);

  uint64_t records_ = 0;
  Features features_;  // stops growing at one feature past kMaxColumns
  Features lists_;
  std::optional<Misfit> misfit_;
  std::optional<Misfit> list_misfit_;
  bool has_unknown_fields_ = false;
};

}  // namespace headrace
