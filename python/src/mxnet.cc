// The bindings behind headrace.compat.mxnet.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <mutex>

#include "headrace/error.h"
#include "headrace/record_writer.h"
#include "io/file_source.h"
#include "io/outputs.h"
#include "payload/image_record.h"
#include "python/src/values.h"
#include "records/mxnet_index.h"
#include "records/recordio.h"

namespace headrace::python {
namespace {

struct RecordIoFile {
  std::shared_ptr<const FileSource> source;
};

// Returns the record at `offset` or None, and the offset of the next record.
nb::tuple ReadAt(const RecordIoFile& file, uint64_t offset) {
  Buffer scratch;
  std::optional<ByteSpan> record;
  {
    const ReleaseGil release;
    record = recordio::ReadRecordAt(*file.source, offset, scratch);
  }
  return nb::make_tuple(record ? nb::object(ToBytes(*record)) : nb::none(), offset);
}

std::vector<std::pair<std::string, uint64_t>> ReadIndex(const std::filesystem::path& path) {
  std::vector<std::pair<std::string, uint64_t>> entries;
  ReadMxnetIndex(*FileSource::Open(path),
                 [&](std::string_view key, uint64_t offset) { entries.emplace_back(key, offset); });
  return entries;
}

// Writes a .rec file and optionally its .idx, and commits them together.
class RecordIoWriter {
 public:
  RecordIoWriter(const std::filesystem::path& path,
                 const std::optional<std::filesystem::path>& index)
      : records_(outputs_.Add(path), {.format = "recordio"}),
        index_(index ? &outputs_.Add(*index) : nullptr) {}

  void Write(const nb::bytes& record, const std::optional<std::string>& key) {
    const ReleaseGil release;
    const std::lock_guard lock(mutex_);
    MemorySink line;  // so that a key or a record that is refused leaves no trace
    if (key) WriteMxnetIndexLine(*key, records_.offset(), line);
    records_.WriteRecord(FromBytes(record));
    if (index_ != nullptr) index_->Write(line.buffer.bytes());
  }

  uint64_t Offset() {
    const std::lock_guard lock(mutex_);
    return records_.offset();
  }

  void Commit() {
    const std::lock_guard lock(mutex_);
    records_.Close();
    outputs_.Commit();
  }

 private:
  std::mutex mutex_;
  Outputs outputs_;
  RecordWriter records_;
  Sink* index_;
};

nb::bytes Pack(nb::handle label, bool is_array, uint64_t id, uint64_t id2, const nb::bytes& image) {
  Values values;
  values.Read(label);
  if (IsText(values.dtype())) throw nb::type_error("a label is a number or a list of numbers");
  const DType dtype = values.dtype() == DType::kNull ? DType::kFloat32 : values.dtype();
  Numbers labels{dtype, values.numbers().data(), values.numbers().size() / SizeOf(dtype)};
  std::vector<double> rounded(labels.count);
  if (dtype == DType::kFloat64) {
    for (size_t i = 0; i < labels.count; ++i)
      rounded[i] = RoundLabel(Load<double>(labels.data + i * sizeof(double)));
    labels.data = std::as_bytes(std::span(rounded)).data();
  }
  Buffer record;
  ImageRecord{labels, is_array, id, id2, FromBytes(image)}.AppendTo(record);
  return ToBytes(record.bytes());
}

// Parses an image record into a tuple: whether the labels are an array, their float32 bytes, the
// two ids, and the image.
nb::tuple Unpack(const nb::bytes& payload) {
  const std::optional<ImageRecord> record = ImageRecord::Parse(FromBytes(payload));
  if (!record) throw DataError("the payload does not start with an MXNet image header");
  return nb::make_tuple(record->labels_are_array,
                        ToBytes({record->labels.data, record->labels.count * sizeof(float)}),
                        record->id, record->id2, ToBytes(record->image));
}

}  // namespace

void BindMxnet(nb::module_& module) {
  nb::class_<RecordIoFile>(module, "RecordIoFile")
      .def("__init__",
           [](RecordIoFile* file, const std::filesystem::path& path) {
             new (file) RecordIoFile{FileSource::Open(path)};
           })
      .def("read_at", ReadAt);
  nb::class_<RecordIoWriter>(module, "RecordIoWriter")
      .def(nb::init<const std::filesystem::path&, const std::optional<std::filesystem::path>&>(),
           nb::arg(), nb::arg().none())
      .def("write", &RecordIoWriter::Write, nb::arg(), nb::arg().none())
      .def("offset", &RecordIoWriter::Offset, WithoutGil())
      .def("commit", &RecordIoWriter::Commit, WithoutGil());
  module.def("read_mxnet_index", ReadIndex, WithoutGil());
  module.def("pack_image", Pack);
  module.def("unpack_image", Unpack);
}

}  // namespace headrace::python
