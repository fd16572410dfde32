// MXNet's image records: a header with labels and two ids, then the image file. See
// docs/formats/recordio.md.
#pragma once

#include <optional>
#include <vector>

#include "column/cast.h"
#include "payload/parser.h"
#include "payload/tally.h"

namespace headrace {

struct ImageRecord {
  // Returns a record that points into `payload`, or nothing if the header does not fit the payload.
  static std::optional<ImageRecord> Parse(ByteSpan payload);

  // Serializes the record. Throws DataError for a label that float32 cannot hold.
  void AppendTo(Buffer& out) const;

  Numbers labels;         // float32 once parsed
  bool labels_are_array;  // a lone label can be stored either way
  uint64_t id;
  uint64_t id2;
  ByteSpan image;
};

// Rounds a fractional label to float32. A whole number is a class and must stay exact, so it is
// returned as it is, for the cast to refuse if it does not fit.
double RoundLabel(double label);

// Infers the schema of a run of image records, as ExampleSurvey does for Examples. It also
// recognizes InsightFace's training sets ("face sets"). In those, some records, the markers, have
// no image and only list ranges of the other records.
class ImageSurvey {
 public:
  ImageSurvey() = default;
  explicit ImageSurvey(std::span<const ByteSpan> payloads);

  void Append(const ImageSurvey& later);
  // Decides whether the file is a face set. Call it once the whole file is surveyed, before the
  // survey is joined to others.
  void EndFile();

  [[nodiscard]] uint64_t records() const { return records_; }
  [[nodiscard]] const std::optional<uint64_t>& misfit() const { return misfit_; }
  [[nodiscard]] bool is_face_set() const { return is_face_set_; }
  // Returns whether a face set's header record disagrees with the number of images in its file.
  [[nodiscard]] bool header_disagrees() const { return header_disagrees_; }
  // Returns the runs of markers, which are not rows. Before EndFile() they are only candidates.
  [[nodiscard]] const std::vector<Range>& markers() const { return markers_; }

  // Returns the columns' summaries. Pass `is_face_set` if the set is known to be InsightFace's even
  // though it may have no markers.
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

// Makes a parser of image records. With `is_face_set`, the column `label` holds only the first of a
// record's labels, which is its class.
std::unique_ptr<PayloadParser> MakeImageParser(const Schema& schema, bool is_face_set);

// Returns whether AppendImageRow() can write rows of `schema`. It must have `image`, and nothing
// else but `label`, `id` and `id2`.
bool HoldsImages(const Schema& schema);

// Appends one row as an image record. The batch's schema must pass HoldsImages(). `id` is used if
// the batch has no column of that name.
void AppendImageRow(const Batch& batch, size_t row, uint64_t id, Buffer& out);

}  // namespace headrace
