#include "headrace/arrow.h"

#include <cerrno>

#include "arrow/export.h"
#include "arrow/types.h"
#include "dataset/formats.h"
#include "formats/spool/arrow_spool.h"

namespace headrace {
namespace {

struct ExportedStream {
  static ExportedStream& Of(ArrowArrayStream* stream) {
    return *static_cast<ExportedStream*>(stream->private_data);
  }

  // The interface has an errno and a message in place of exceptions. A stream that failed stays so,
  // rather than seem to have ended.
  template <class Action>
  int Try(Action action) {
    try {
      if (errnum == 0) action();
    } catch (const std::exception& error) {
      message = error.what();
      errnum = dynamic_cast<const IoError*>(&error) != nullptr ? EIO : EINVAL;
    }
    return errnum;
  }

  std::shared_ptr<const Schema> schema;
  std::function<std::optional<Batch>()> next;
  int errnum = 0;
  std::string message{};
};

void Export(ExportedStream batches, ArrowArrayStream* out) {
  // So that what is wrong with the schema is thrown here, as itself.
  arrow::Owned<ArrowSchema> checked;
  ExportSchema(*batches.schema, &checked);
  out->get_schema = [](ArrowArrayStream* stream, ArrowSchema* schema) {
    ExportedStream& self = ExportedStream::Of(stream);
    return self.Try([&] { ExportSchema(*self.schema, schema); });
  };
  out->get_next = [](ArrowArrayStream* stream, ArrowArray* array) {
    ExportedStream& self = ExportedStream::Of(stream);
    return self.Try([&] {
      const std::optional<Batch> batch = self.next();
      *array = batch ? arrow::Export(*batch) : ArrowArray{};
    });
  };
  out->get_last_error = [](ArrowArrayStream* stream) {
    return ExportedStream::Of(stream).message.c_str();
  };
  out->release = [](ArrowArrayStream* stream) {
    delete &ExportedStream::Of(stream);
    stream->release = nullptr;
  };
  out->private_data = new ExportedStream(std::move(batches));
}

}  // namespace

void ExportSchema(const Schema& schema, ArrowSchema* out) { *out = arrow::Export(schema); }

void ExportBatch(const Batch& batch, ArrowArray* out) { *out = arrow::Export(batch); }

void ExportStream(const Dataset& dataset, ArrowArrayStream* out) {
  const auto next = [dataset, scan = std::make_shared<std::optional<BatchStream>>()] {
    if (!*scan) *scan = dataset.Scan();
    return (*scan)->Next();
  };
  Export({dataset.table()->schema(), next}, out);
}

void ExportStream(const Batch& batch, ArrowArrayStream* out) {
  Export(
      {batch.schema, [left = std::optional(batch)]() mutable { return std::exchange(left, {}); }},
      out);
}

std::vector<std::filesystem::path> Convert(ArrowArrayStream* source,
                                           const std::filesystem::path& destination,
                                           const ConvertOptions& options) {
  arrow::Owned<ArrowArrayStream> stream(source);
  FormatToWrite(destination, options);
  Spool spool({{}, {}}, destination);
  ArrowSpooler spooler(spool);
  spooler.AddStream(stream);
  spooler.Flush();
  return Convert(Dataset(spool.Finish()), destination, options);
}

}  // namespace headrace
