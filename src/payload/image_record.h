// MXNet's image records: a header with labels and two ids, then the image file. See
// docs/recordio.md.
#pragma once

#include <optional>
#include <vector>

#include "column/cast.h"
#include "payload/parser.h"
#include "payload/tally.h"

namespace headrace {

struct ImageRecord {
  // Nothing if the header does not fit the payload. The result points into it.
  static std::optional<ImageRecord> Parse(ByteSpan payload);

  // Throws DataError for a label that float32 cannot hold.
  void AppendTo(Buffer& out) const;

  Numbers labels;         // float32 once parsed
  bool labels_are_array;  // a lone label can be stored either way
  uint64_t id;
  uint64_t id2;
  ByteSpan image;
};

// A fraction is rounded to float32. A class number must stay exact, so it is left for a cast to
// refuse.
double RoundLabel(double label);

// Like ExampleSurvey, for image records. It also tells InsightFace's training sets, in which some
// records have no image and only list ranges of the others.
class ImageSurvey {
 public:
  ImageSurvey() = default;
  explicit ImageSurvey(std::span<const ByteSpan> payloads);

  void Append(const ImageSurvey& later);
  // Call once a whole file is surveyed, before it is joined to others.
  void EndFile();

  [[nodiscard]] uint64_t records() const { return records_; }
  [[nodiscard]] const std::optional<uint64_t>& misfit() const { return misfit_; }
  [[nodiscard]] bool is_face_set() const { return is_face_set_; }
  // With the number of images in its file.
  [[nodiscard]] bool header_disagrees() const { return header_disagrees_; }
  // The records that are not rows; before EndFile(), those that may prove not to be.
  [[nodiscard]] const std::vector<Range>& markers() const { return markers_; }

  // A set with no markers may still be known to be InsightFace's.
  [[nodiscard]] std::vector<ColumnSummary> Columns(bool is_face_set) const;

  void AppendTo(Buffer& out) const;
  static ImageSurvey Read(ByteCursor& in);

 private:
  void AddMarkers(Range records);

  uint64_t records_ = 0;
  std::optional<uint64_t> misfit_;
  Tally labels_;
  uint64_t image_bytes_ = 0;
  std::vector<Range> markers_;
  uint64_t highest_marked_key_ = 0;
  bool is_face_set_ = false;
  bool header_disagrees_ = false;
};

// With `is_face_set`, `label` is the first of a record's labels: its class.
std::unique_ptr<PayloadParser> MakeImageParser(const Schema& schema, bool is_face_set);

// Whether AppendImageRow() can write such rows: `image`, and nothing else but `label`, `id` and
// `id2`.
bool HoldsImages(const Schema& schema);

// Appends a row of such a batch as an image record. `id` stands in for a column of that name.
void AppendImageRow(const Batch& batch, size_t row, uint64_t id, Buffer& out);

}  // namespace headrace
