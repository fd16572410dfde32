#include "payload/image_record.h"

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr size_t kHeaderSize = 24;
// Bounds the memory for runs of records with no image. A real InsightFace set has one or two runs.
constexpr size_t kMostMarkerRuns = 1 << 16;

Numbers OneNumber(const uint64_t& value) {
  return {DType::kUInt64, reinterpret_cast<const std::byte*>(&value), 1};
}

void AppendPart(ByteSpan payload, std::string_view name, bool is_face_set, ColumnBuilder& builder) {
  std::optional<ImageRecord> record = ImageRecord::Parse(payload);
  if (!record) throw DataError("the payload does not start with an MXNet image header");
  if (is_face_set) record->labels.count = 1;
  if (name == "label") return builder.AppendNumberRow(record->labels);
  if (name == "id" || name == "id2")
    return builder.AppendNumberRow(OneNumber(name == "id" ? record->id : record->id2));
  if (name != "image") return builder.AppendMissing();
  builder.AppendOneString(AsText(record->image));
}

}  // namespace

std::optional<ImageRecord> ImageRecord::Parse(ByteSpan payload) {
  if (payload.size() < kHeaderSize) return std::nullopt;
  const std::byte* at = payload.data();
  const uint64_t count = Load<uint32_t>(at);
  if (count > (payload.size() - kHeaderSize) / sizeof(float)) return std::nullopt;
  const Numbers labels = count == 0 ? Numbers{DType::kFloat32, at + 4, 1}
                                    : Numbers{DType::kFloat32, at + kHeaderSize, count};
  return ImageRecord{labels, count > 0, Load<uint64_t>(at + 8), Load<uint64_t>(at + 16),
                     payload.subspan(kHeaderSize + count * sizeof(float))};
}

void ImageRecord::AppendTo(Buffer& out) const {
  const size_t start = out.size();
  out.AppendValue(static_cast<uint32_t>(labels_are_array ? labels.count : 0));
  out.AppendValue(0.0F);
  out.AppendValue(id);
  out.AppendValue(id2);
  try {
    CastNumbers(
        labels, DType::kFloat32,
        labels_are_array ? out.Extend(labels.count * sizeof(float)) : out.data() + start + 4);
  } catch (const DataError& error) {
    throw DataError("a label does not fit an MXNet header: " + error.problem());
  }
  out.Append(image);
}

double RoundLabel(double label) {
  return label == std::floor(label) ? label : RoundTo(DType::kFloat32, label);
}

ImageSurvey::ImageSurvey(std::span<const ByteSpan> payloads) : records_(payloads.size()) {
  for (size_t i = 0; i < payloads.size(); ++i) {
    const std::optional<ImageRecord> record = ImageRecord::Parse(payloads[i]);
    if (!record) {
      misfit_ = i;
      return;
    }
    labels_.Add(record->labels.count);
    image_bytes_ += record->image.size();
    const auto key = Load<float>(record->labels.data);
    const bool is_key = key >= 0 && key < 0x1p63F;
    if (!record->image.empty() || record->labels.count != 2 || !is_key) continue;
    AddMarkers({i, i + 1});
    highest_marked_key_ = std::max(highest_marked_key_, static_cast<uint64_t>(key));
  }
}

void ImageSurvey::AddMarkers(Range records) {
  if (!markers_.empty() && markers_.back().end == records.begin) {
    markers_.back().end = records.end;
  } else if (markers_.size() < kMostMarkerRuns) {
    markers_.push_back(records);
  }
}

void ImageSurvey::Append(const ImageSurvey& later) {
  if (!misfit_ && later.misfit_) misfit_ = records_ + *later.misfit_;
  for (const Range run : later.markers_) AddMarkers({records_ + run.begin, records_ + run.end});
  labels_.Add(later.labels_);
  image_bytes_ += later.image_bytes_;
  highest_marked_key_ = std::max(highest_marked_key_, later.highest_marked_key_);
  is_face_set_ |= later.is_face_set_;
  header_disagrees_ |= later.header_disagrees_;
  records_ += later.records_;
}

void ImageSurvey::EndFile() {
  uint64_t images = records_;
  for (const Range run : markers_) images -= run.size();
  // The header's range starts at the key after the last image's, rounded as float32 rounds it.
  is_face_set_ = !misfit_ && images > 0 && !markers_.empty();
  header_disagrees_ =
      is_face_set_ && static_cast<float>(highest_marked_key_) != static_cast<float>(images + 1);
  if (!is_face_set_) markers_.clear();
}

std::vector<ColumnSummary> ImageSurvey::Columns(bool is_face_set) const {
  is_face_set |= is_face_set_;
  uint64_t rows = records_;
  for (const Range run : markers_) rows -= run.size();
  const auto scalar = [&](const char* name, DType dtype, uint64_t bytes) {
    return ColumnSummary{name, {dtype}, rows, rows, 1, 1, bytes};
  };
  ColumnSummary label =
      scalar("label", is_face_set ? DType::kInt64 : DType::kFloat32, labels_.total * sizeof(float));
  if (!is_face_set && rows > 0) {
    labels_.AddDimension(label.type.shape);
    label.values = labels_.total;
    label.fewest = labels_.fewest;
    label.most = labels_.most;
  }
  return {label, scalar("id", DType::kUInt64, 8 * rows), scalar("id2", DType::kUInt64, 8 * rows),
          scalar("image", DType::kBytes, image_bytes_)};
}

void ImageSurvey::AppendTo(Buffer& out) const {
  for (const uint64_t number :
       {records_, misfit_ ? *misfit_ + 1 : 0, image_bytes_, uint64_t{is_face_set_},
        uint64_t{header_disagrees_}, markers_.size()})
    AppendVarint(number, out);
  for (const Range run : markers_) {
    AppendVarint(run.begin, out);
    AppendVarint(run.size(), out);
  }
  labels_.AppendTo(out);
}

ImageSurvey ImageSurvey::Read(ByteCursor& in) {
  ImageSurvey survey;
  survey.records_ = in.Varint("the record count");
  if (const uint64_t misfit = in.Varint("a record number"); misfit > 0) survey.misfit_ = misfit - 1;
  survey.image_bytes_ = in.Varint("the images' size");
  survey.is_face_set_ = in.Varint("a flag") != 0;
  survey.header_disagrees_ = in.Varint("a flag") != 0;
  survey.markers_.resize(in.Count("the number of runs"));
  for (Range& run : survey.markers_) {
    run.begin = in.VarintUpTo(survey.records_, "a record number");
    run.end = run.begin + in.VarintUpTo(survey.records_ - run.begin, "a run's length");
  }
  survey.labels_ = Tally::Read(in);
  return survey;
}

std::unique_ptr<PayloadParser> MakeImageParser(const Schema& schema, bool is_face_set) {
  return MakeFieldParser(
      schema, [is_face_set](ByteSpan payload, std::string_view name, ColumnBuilder& builder) {
        AppendPart(payload, name, is_face_set, builder);
      });
}

bool HoldsImages(const Schema& schema) {
  const auto fits = [](const Field& field) {
    const auto& [name, type] = field;
    if (name == "label") return IsNumber(type.dtype) && type.shape.size() <= 1;
    return type.shape.empty() &&
           (name == "image" ? type.dtype == DType::kBytes
                            : (name == "id" || name == "id2") && IsNumber(type.dtype));
  };
  return std::ranges::all_of(schema, fits) &&
         std::ranges::count(schema, "image", &Field::name) == 1;
}

void AppendImageRow(const Batch& batch, size_t row, uint64_t id, Buffer& out) {
  static constexpr uint64_t kNoLabel = 0;
  ImageRecord record{OneNumber(kNoLabel), false, id, 0, {}};
  for (size_t field = 0; field < batch.columns.size(); ++field) {
    const Column& column = *batch.columns[field];
    const std::string& name = (*batch.schema)[field].name;
    const Range values = ValuesBelow(column, 0, {row, row + 1});
    if (!column.IsValid(row) || values.size() == 0) {
      throw DataError(
          fmt::format("an MXNet image record cannot hold a missing or empty {}", Quoted(name)));
    }
    if (name == "image") {
      record.image = AsBytes(column.String(row));
      continue;
    }
    const DType dtype = column.type.dtype;
    const Numbers numbers{dtype, column.values.data() + values.begin * SizeOf(dtype),
                          values.size()};
    if (name == "label") {
      record.labels = numbers;
      record.labels_are_array = !column.type.shape.empty();
    } else {
      CastNumbers(numbers, DType::kUInt64,
                  reinterpret_cast<std::byte*>(name == "id" ? &record.id : &record.id2));
    }
  }
  record.AppendTo(out);
}

}  // namespace headrace
