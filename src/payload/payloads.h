// The table of payload kinds, and the survey that tells them apart.
#pragma once

#include <span>
#include <string_view>

#include "payload/example_survey.h"
#include "payload/image_record.h"
#include "payload/parser.h"
#include "payload/sample.h"
#include "records/framing.h"

namespace headrace {

// The statistics that one pass over a run of records gathers, for every kind of payload at once.
struct Survey {
  Survey() = default;
  Survey(std::span<const ByteSpan> payloads, Contents contents);

  void Append(const Survey& later);

  void AppendTo(Contents contents, Buffer& out) const;
  static Survey Read(Contents contents, ByteCursor& in);

  uint64_t records = 0;
  uint64_t bytes = 0;
  ExampleSurvey examples;
  ImageSurvey images;
  SampleSurvey samples;
};

// Facts that parsing needs and that the payloads themselves do not give.
struct PayloadHints {
  Declarations declarations;
  bool is_face_set = false;
};

// Records that hold something other than a row.
struct NonRows {
  std::vector<Range> records{};
  std::string note{};     // a message that says they are left out, if there are any
  std::string warning{};  // set if they may be rows after all
};

struct PayloadKind {
  std::string_view name;
  bool (*fits)(const Survey& survey);
  // Returns a summary of every column. Only those that `wanted` accepts need a type, or can cause a
  // DataError.
  std::vector<ColumnSummary> (*columns)(const Survey& survey, const PayloadHints& hints,
                                        const ColumnFilter& wanted, const RecordLocator& locate);
  std::unique_ptr<PayloadParser> (*make_parser)(const Schema& schema, const PayloadHints& hints);
  // Finds the records that are not rows, from a survey of whole files. The pointer is null if every
  // record is always a row.
  NonRows (*non_rows)(const Survey& survey) = nullptr;
  // Returns what there is to warn of in the columns that `wanted` accepts, or "". It may be null.
  std::string (*warning)(const Survey& survey, const ColumnFilter& wanted,
                         const RecordLocator& locate) = nullptr;
};

// Returns the payload kind called `name`. Throws UsageError if there is none.
const PayloadKind& FindPayloadKind(std::string_view name);

// Returns the first kind that fits the survey. The kind "raw" always fits.
const PayloadKind& DetectPayload(const Survey& survey);

// Chooses the kind from a survey of only the first few records, for a caller who gave a schema.
const PayloadKind& DetectPayload(const Survey& head, const Schema& schema);

}  // namespace headrace
