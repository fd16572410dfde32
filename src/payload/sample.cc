#include "payload/sample.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "base/json_text.h"
#include "base/text.h"
#include "column/by_column.h"
#include "records/webdataset.h"

namespace headrace {
namespace {

// As Python's int() does, this allows a sign, and white space around the number.
std::optional<int64_t> ParseClass(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  text = text.substr(0, text.find_last_not_of(kSpace) + 1);
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

bool Fits(DType dtype, std::string_view text) {
  if (dtype == DType::kInt64) return ParseClass(text).has_value();
  if (dtype == DType::kJson) return IsJson(text);
  return dtype == DType::kBytes || IsUtf8(text);
}

class SampleRows final : public PayloadParser {
 public:
  explicit SampleRows(Schema schema) : schema_(std::move(schema)) {}

  void Parse(std::span<const ByteSpan> payloads,
             std::span<const std::shared_ptr<Column>> columns) override {
    samples_.resize(std::max(samples_.size(), payloads.size()));
    for (size_t row = 0; row < payloads.size(); ++row) samples_[row].Read(payloads[row]);
    AppendByColumn(
        schema_, payloads.size(), columns,
        [&](size_t row, const std::string& name, ColumnBuilder& builder) {
          Append(samples_[row], name, builder);
        },
        [](size_t row) { return Location{.record = row}; });
  }

 private:
  static void Append(const webdataset::Sample& sample, const std::string& name,
                     ColumnBuilder& builder) {
    if (name == kKeyColumn) return builder.AppendOneString(sample.key);
    const webdataset::Sample::Field* field = sample.Find(name);
    if (field == nullptr) return builder.AppendMissing();
    const std::string_view text = AsText(field->data);
    if (IsText(builder.type().dtype)) return builder.AppendOneString(text);
    const std::optional<int64_t> value = ParseClass(text);
    if (!value) throw DataError("expected an integer, found " + Quoted(text.substr(0, 20)));
    builder.AppendNumberRow({DType::kInt64, reinterpret_cast<const std::byte*>(&*value), 1});
  }

  Schema schema_;
  std::vector<webdataset::Sample> samples_;
};

}  // namespace

DType DTypeOfField(std::string_view name) {
  const std::string_view ending = name.substr(name.rfind('.') + 1);
  if (ending == "cls") return DType::kInt64;
  if (ending == "json") return DType::kJson;
  return ending == "txt" || name == kKeyColumn ? DType::kString : DType::kBytes;
}

SampleSurvey::SampleSurvey(std::span<const ByteSpan> payloads) {
  const auto add = [&](std::string_view name, std::string_view text) {
    Add(name, {1, text.size(), Fits(DTypeOfField(name), text) ? kNever : 0});
  };
  webdataset::Sample sample;
  for (const ByteSpan payload : payloads) {
    sample.Read(payload);
    add(kKeyColumn, sample.key);
    for (const auto& [name, data] : sample.fields) add(name, AsText(data));
    if (strays_ == 0 && !sample.strays.empty()) first_stray_ = sample.strays[0];
    strays_ += sample.strays.size();
    ++samples_;
  }
}

// `seen` counts its samples from after those so far.
void SampleSurvey::Add(std::string_view name, const Seen& seen) {
  auto total = fields_.find(name);
  if (total == fields_.end() && fields_.size() > kMaxColumns) return;
  if (total == fields_.end()) total = fields_.emplace(name, Seen()).first;
  total->second.present += seen.present;
  total->second.bytes += seen.bytes;
  if (seen.misfit != kNever && total->second.misfit == kNever)
    total->second.misfit = samples_ + seen.misfit;
}

void SampleSurvey::Append(const SampleSurvey& later) {
  for (const auto& [name, seen] : later.fields_) Add(name, seen);
  if (strays_ == 0) first_stray_ = later.first_stray_;
  strays_ += later.strays_;
  samples_ += later.samples_;
}

std::vector<ColumnSummary> SampleSurvey::Columns() const {
  if (fields_.size() > kMaxColumns) {
    throw DataError(
        "the samples have more than 100,000 fields; a member's key ends at the first dot of its "
        "name");
  }
  std::vector<ColumnSummary> columns = {{std::string(kKeyColumn), {DType::kString}}};
  for (const auto& [name, seen] : fields_) {
    if (!IsUtf8(name) || seen.present > samples_)
      throw DataError(fmt::format("no column can be named after the field {}", Quoted(name)));
    const DType dtype = seen.misfit == kNever ? DTypeOfField(name) : DType::kBytes;
    (name == kKeyColumn ? columns[0] : columns.emplace_back()) = {
        name, {dtype, {}, seen.present < samples_}, seen.present, seen.present, 1, 1, seen.bytes};
  }
  return columns;
}

// Labels or captions that mostly stand alone have been parted from their images.
bool SampleSurvey::SeemsUnsorted() const {
  uint64_t members = 0;
  bool has_labels = false;
  for (const auto& [name, seen] : fields_) {
    if (name == kKeyColumn) continue;
    if (seen.present == samples_) return false;
    members += seen.present;
    has_labels |= DTypeOfField(name) != DType::kBytes;
  }
  return has_labels && 2 * members < 3 * samples_;
}

std::string SampleSurvey::Warning(const ColumnFilter& wanted, const RecordLocator& locate) const {
  std::vector<std::string> warnings;
  for (const auto& [name, seen] : fields_) {
    if (seen.misfit == kNever || !wanted(name)) continue;
    const std::string problem = fmt::format("it is no valid {}", DTypeName(DTypeOfField(name)));
    warnings.push_back(fmt::format("column {} is read as bytes because of {}", Quoted(name),
                                   DataError(locate(seen.misfit), problem).what()));
  }
  if (strays_ > 0) {
    warnings.push_back(fmt::format(
        "links and names with no extension are in no sample, which leaves out {}, such as {}",
        Counted(strays_, "member"), Quoted(first_stray_)));
  }
  if (SeemsUnsorted()) {
    warnings.emplace_back(
        "most samples have only one of the fields; a sample's members must be next to each other, "
        "as `tar --sort=name` puts them");
  }
  return fmt::format("{}", fmt::join(warnings, "; "));
}

void SampleSurvey::AppendTo(Buffer& out) const {
  for (const uint64_t number : {samples_, strays_}) AppendVarint(number, out);
  AppendText(first_stray_, out);
  AppendVarint(fields_.size(), out);
  for (const auto& [name, seen] : fields_) {
    AppendText(name, out);
    for (const uint64_t number : {seen.present, seen.bytes, seen.misfit + 1})
      AppendVarint(number, out);
  }
}

SampleSurvey SampleSurvey::Read(ByteCursor& in) {
  SampleSurvey survey;
  survey.samples_ = in.Varint("the sample count");
  survey.strays_ = in.Varint("a count");
  survey.first_stray_ = in.Text("a name");
  for (size_t left = in.Count("the field count"); left > 0; --left) {
    const std::string name(in.Text("a field's name"));
    survey.fields_[name] = {in.Varint("a count"), in.Varint("a size"), in.Varint("a sample") - 1};
  }
  return survey;
}

std::unique_ptr<PayloadParser> MakeSampleParser(const Schema& schema) {
  return std::make_unique<SampleRows>(schema);
}

}  // namespace headrace
