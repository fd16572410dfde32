#include "formats/payload_schema.h"

#include <algorithm>

#include "base/text.h"
#include "open/tfds.h"

namespace headrace {
namespace {

// Finds the first record that is not an Example, among records that begin as Examples.
std::optional<DataError> FindMisfit(const Survey& survey, const RecordLocator& locate) {
  const auto& misfit = survey.examples.misfit(survey.examples.has_lists());
  if (!misfit || !survey.examples.has_features()) return std::nullopt;
  return DataError(locate(misfit->record), misfit->problem);
}

}  // namespace

uint64_t Expansion(const Schema& schema) {
  const auto has_lists = [](const Field& field) { return Layout(field.type).list_levels > 0; };
  return std::ranges::any_of(schema, has_lists) ? kMostExpansion : 1;
}

void ParseBlock(PayloadParser& parser, const RecordBlock& block, Range records,
                std::span<const std::shared_ptr<Column>> columns) {
  try {
    parser.Parse(std::span(block.payloads).subspan(records.begin, records.size()), columns);
  } catch (const DataError& error) {
    throw DataError(block.Locate(records.begin + error.location().record.value_or(0)),
                    error.problem());
  }
}

PayloadSchema::PayloadSchema(const Opening& opening, Contents contents, bool is_face_set)
    : opening_(opening), is_face_set_(is_face_set) {
  const bool has_samples = contents == Contents::kSamples;
  const std::string& name = opening.options.payload;
  if (!name.empty() || has_samples) given_kind_ = &FindPayloadKind(name.empty() ? "sample" : name);
  if (!name.empty() && name != "raw" && (name == "sample") != has_samples)
    throw UsageError(
        fmt::format("{} files have no payload {}", opening.options.format, Quoted(name)));
}

bool PayloadSchema::is_given() const {
  return opening_.options.schema || opening_.options.payload == "raw";
}

const PayloadKind& PayloadSchema::KindFor(const Survey& survey) const {
  if (given_kind_ != nullptr) return *given_kind_;
  if (!opening_.manifest.declarations.empty()) return FindPayloadKind("example");
  return opening_.options.schema ? DetectPayload(survey, *opening_.options.schema)
                                 : DetectPayload(survey);
}

PayloadHints PayloadSchema::HintsFor(const Survey& survey) const {
  return {opening_.manifest.declarations, is_face_set_ || survey.images.is_face_set()};
}

std::vector<ColumnSummary> PayloadSchema::ColumnsFor(const Survey& survey,
                                                     const RecordLocator& locate) const {
  const PayloadKind& kind = KindFor(survey);
  if (kind.name == "raw" || opening_.manifest.declarations.empty())
    return kind.columns(survey, HintsFor(survey), opening_.Filter(), locate);
  const auto all = [](const std::string&) { return true; };
  return ApplyDeclarations(kind.columns(survey, HintsFor(survey), all, locate),
                           opening_.manifest.declarations);
}

PayloadReading PayloadSchema::ReadingFor(const Survey& survey, const RecordLocator& locate) const {
  PayloadReading how{&KindFor(survey), nullptr, HintsFor(survey)};
  if (how.kind->non_rows != nullptr) how.skipped = how.kind->non_rows(survey);
  if (!how.skipped.warning.empty())
    how.warning = Printable(opening_.files[0]->name()) + ": " + how.skipped.warning;
  if (how.kind->warning != nullptr)
    how.warning = how.kind->warning(survey, opening_.Filter(), locate);
  if (how.kind->name == "raw" && !is_given()) {
    if (const std::optional<DataError> misfit = FindMisfit(survey, locate))
      how.warning = fmt::format("the records are read as raw bytes because of {}", misfit->what());
  }
  Schema stored;
  try {
    stored = SchemaOf(ColumnsFor(survey, locate));
  } catch (const Error&) {
    if (!opening_.options.schema) throw;  // which needs these only to check its spelling
  }
  try {
    how.schema = std::make_shared<const Schema>(opening_.Choose(stored));
  } catch (const KeyError& error) {
    throw how.warning.empty() ? error : KeyError(fmt::format("{}; {}", error.what(), how.warning));
  }
  return how;
}

void PayloadSchema::Check(const Survey& survey, const RecordLocator& locate) const {
  if (given_kind_ == nullptr && KindFor(survey).name == "raw") {
    if (const std::optional<DataError> misfit = FindMisfit(survey, locate))
      throw DataError(*misfit);
  }
  (void)ColumnsFor(survey, locate);
}

}  // namespace headrace
