// WebDataset's samples as rows: the key, and a column for each field.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "column/summary.h"
#include "payload/parser.h"
#include "payload/tally.h"

namespace headrace {

inline constexpr std::string_view kKeyColumn = "__key__";

// Returns the dtype that the last dotted part of a field's name stands for.
DType DTypeOfField(std::string_view name);

// Infers the schema of a run of samples, as ExampleSurvey does for Examples.
class SampleSurvey {
 public:
  SampleSurvey() = default;
  explicit SampleSurvey(std::span<const ByteSpan> payloads);

  void Append(const SampleSurvey& later);

  // Returns the key's column and then the fields', sorted by name. A field that somewhere is not
  // what its name says has the dtype bytes. Throws DataError if there are too many.
  [[nodiscard]] std::vector<ColumnSummary> Columns() const;
  // Says what may not be read as it was meant, or returns "".
  [[nodiscard]] std::string Warning(const ColumnFilter& wanted, const RecordLocator& locate) const;

  void AppendTo(Buffer& out) const;
  static SampleSurvey Read(ByteCursor& in);

 private:
  static constexpr uint64_t kNever = UINT64_MAX;

  struct Seen {
    uint64_t present = 0;
    uint64_t bytes = 0;
    uint64_t misfit = kNever;  // the first sample where it is not what its name says
  };

  void Add(std::string_view name, const Seen& seen);
  [[nodiscard]] bool SeemsUnsorted() const;

  uint64_t samples_ = 0;
  std::map<std::string, Seen, std::less<>> fields_;  // stops growing at one past kMaxColumns
  uint64_t strays_ = 0;
  std::string first_stray_;
};

std::unique_ptr<PayloadParser> MakeSampleParser(const Schema& schema);

}  // namespace headrace
