#include "payload/payloads.h"

#include <algorithm>
#include <array>

#include "base/spelling.h"
#include "base/text.h"

namespace headrace {
namespace {

bool AreSequenceExamples(const Survey& survey) {
  return survey.examples.has_lists() && survey.examples.has_features() &&
         !survey.examples.misfit(true);
}

// Records with any feature lists are never plain Examples. Otherwise one record's malformed lists
// would make us drop all the others' as an unknown field.
bool AreExamples(const Survey& survey) {
  return !survey.examples.has_lists() && survey.examples.has_features() &&
         !survey.examples.misfit(false);
}

template <bool kWithLists>
std::vector<ColumnSummary> ExampleColumns(const Survey& survey, const PayloadHints& /*hints*/,
                                          const ColumnFilter& wanted, const RecordLocator& locate) {
  return survey.examples.Columns(kWithLists, wanted, locate);
}

template <bool kWithLists>
std::unique_ptr<PayloadParser> ParserOfExamples(const Schema& schema, const PayloadHints& hints) {
  return MakeExampleParser(schema, kWithLists, hints.declarations);
}

bool AreImages(const Survey& survey) {
  return survey.images.records() > 0 && !survey.images.misfit();
}

std::vector<ColumnSummary> ImageColumns(const Survey& survey, const PayloadHints& hints,
                                        const ColumnFilter& /*wanted*/,
                                        const RecordLocator& locate) {
  if (survey.images.records() < survey.records)
    throw UsageError("only RecordIO files are read as image records");
  if (const std::optional<uint64_t> misfit = survey.images.misfit()) {
    throw DataError(locate(*misfit), "the payload does not start with an MXNet image header");
  }
  return survey.images.Columns(hints.is_face_set);
}

std::unique_ptr<PayloadParser> ImageParser(const Schema& schema, const PayloadHints& hints) {
  return MakeImageParser(schema, hints.is_face_set);
}

NonRows ImageNonRows(const Survey& survey) {
  if (!survey.images.is_face_set()) return {};
  uint64_t count = 0;
  for (const Range run : survey.images.markers()) count += run.size();
  return {
      survey.images.markers(),
      fmt::format("an InsightFace set: {} with no image are left out", Counted(count, "record")),
      survey.images.header_disagrees()
          ? "read as an InsightFace set, since some records have two labels and no image, but no "
            "header gives the number of images that there are"
          : ""};
}

std::unique_ptr<PayloadParser> RawParser(const Schema& schema, const PayloadHints& /*hints*/) {
  return MakeFieldParser(schema, [](ByteSpan payload, std::string_view name,
                                    ColumnBuilder& builder) {
    return name == kRawColumn ? builder.AppendOneString(AsText(payload)) : builder.AppendMissing();
  });
}

std::vector<ColumnSummary> RawColumns(const Survey& survey, const PayloadHints& /*hints*/,
                                      const ColumnFilter& /*wanted*/,
                                      const RecordLocator& /*locate*/) {
  const uint64_t each = survey.records > 0 ? 1 : 0;
  return {{std::string(kRawColumn),
           {DType::kBytes},
           survey.records,
           survey.records,
           each,
           each,
           survey.bytes}};
}

std::vector<ColumnSummary> SampleColumns(const Survey& survey, const PayloadHints& /*hints*/,
                                         const ColumnFilter& /*wanted*/,
                                         const RecordLocator& /*locate*/) {
  return survey.samples.Columns();
}

std::unique_ptr<PayloadParser> SampleParser(const Schema& schema, const PayloadHints& /*hints*/) {
  return MakeSampleParser(schema);
}

std::string SampleWarning(const Survey& survey, const ColumnFilter& wanted,
                          const RecordLocator& locate) {
  return survey.samples.Warning(wanted, locate);
}

// The payload kinds, in the order in which DetectPayload() tries them.
constexpr std::array kPayloadKinds = {
    PayloadKind{"example", AreExamples, ExampleColumns<false>, ParserOfExamples<false>},
    PayloadKind{"sequence_example", AreSequenceExamples, ExampleColumns<true>,
                ParserOfExamples<true>},
    PayloadKind{"image", AreImages, ImageColumns, ImageParser, ImageNonRows},
    PayloadKind{"raw", [](const Survey&) { return true; }, RawColumns, RawParser},
    // The format decides on this kind.
    PayloadKind{"sample", [](const Survey&) { return false; }, SampleColumns, SampleParser, nullptr,
                SampleWarning},
};

}  // namespace

Survey::Survey(std::span<const ByteSpan> payloads, Contents contents) : records(payloads.size()) {
  if (contents == Contents::kSamples) samples = SampleSurvey(payloads);
  if (contents != Contents::kSamples) examples = ExampleSurvey(payloads);
  if (contents == Contents::kExamplesOrImages) images = ImageSurvey(payloads);
  for (const ByteSpan payload : payloads) bytes += payload.size();
}

void Survey::Append(const Survey& later) {
  records += later.records;
  bytes += later.bytes;
  examples.Append(later.examples);
  images.Append(later.images);
  samples.Append(later.samples);
}

void Survey::AppendTo(Contents contents, Buffer& out) const {
  AppendVarint(records, out);
  AppendVarint(bytes, out);
  examples.AppendTo(out);
  images.AppendTo(out);
  if (contents == Contents::kSamples) samples.AppendTo(out);
}

Survey Survey::Read(Contents contents, ByteCursor& in) {
  Survey survey;
  survey.records = in.Varint("the record count");
  survey.bytes = in.Varint("the payload size");
  survey.examples = ExampleSurvey::Read(in);
  survey.images = ImageSurvey::Read(in);
  if (contents == Contents::kSamples) survey.samples = SampleSurvey::Read(in);
  return survey;
}

const PayloadKind& FindPayloadKind(std::string_view name) {
  const auto* kind = std::ranges::find(kPayloadKinds, name, &PayloadKind::name);
  if (kind == kPayloadKinds.end()) {
    throw UsageError(fmt::format("unknown payload {}; expected one of {}",
                                 QuotedWithHint(name, NamesOf(kPayloadKinds)),
                                 ListNames(kPayloadKinds)));
  }
  return *kind;
}

const PayloadKind& DetectPayload(const Survey& survey) {
  return *std::ranges::find_if(kPayloadKinds,
                               [&](const PayloadKind& kind) { return kind.fits(survey); });
}

const PayloadKind& DetectPayload(const Survey& head, const Schema& schema) {
  const PayloadKind& detected = DetectPayload(head);
  const bool wants_payloads = schema.size() == 1 && schema[0].name == kRawColumn;
  if (detected.name == "image" || (detected.name == "raw" && wants_payloads)) return detected;
  // Later records may have feature lists, so field 2 is read as those unless the first records show
  // that it holds something else.
  const bool field_2_is_other =
      !head.examples.has_lists() && head.examples.misfit(true) && !head.examples.misfit(false);
  return FindPayloadKind(field_2_is_other ? "example" : "sequence_example");
}

}  // namespace headrace
