// The table of payload kinds, and the survey that tells them apart.
#pragma once

#include <span>
#include <string_view>

#include "payload/example_survey.h"
#include "payload/image_record.h"
#include "payload/parser.h"

namespace headrace {

// What one look at each record of a run tells about every kind of payload.
struct Survey {
  Survey() = default;
  // Only RecordIO is taken to hold image records: almost any bytes fit their header.
  Survey(std::span<const ByteSpan> payloads, bool may_be_images);

  void Append(const Survey& later);

  void AppendTo(Buffer& out) const;
  static Survey Read(ByteCursor& in);

  uint64_t records = 0;
  uint64_t bytes = 0;
  ExampleSurvey examples;
  ImageSurvey images;
};

// What may need to be known that the payloads do not say.
struct PayloadHints {
  Declarations declarations;
  bool is_face_set = false;
};

// Records that hold something other than a row.
struct NonRows {
  std::vector<Range> records{};
  std::string note{};     // says so, if there are any
  std::string warning{};  // if they may be rows after all
};

struct PayloadKind {
  std::string_view name;
  bool (*fits)(const Survey& survey);
  // Every column. Only those that `wanted` accepts need a type, or can cause a DataError.
  std::vector<ColumnSummary> (*columns)(const Survey& survey, const PayloadHints& hints,
                                        const ColumnFilter& wanted, const RecordLocator& locate);
  std::unique_ptr<PayloadParser> (*make_parser)(const Schema& schema, const PayloadHints& hints);
  // It takes a survey of whole files. Null if every record is always a row.
  NonRows (*non_rows)(const Survey& survey) = nullptr;
};

// Throws UsageError.
const PayloadKind& FindPayloadKind(std::string_view name);

// The first kind that fits; raw always does.
const PayloadKind& DetectPayload(const Survey& survey);

// The same from the first few records, for a caller who has said which columns there are.
const PayloadKind& DetectPayload(const Survey& head, const Schema& schema);

}  // namespace headrace
