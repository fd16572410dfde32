#include "formats/json_lines/writer.h"

#include "payload/json_writer.h"
#include "streams/compress.h"
#include "table/batches.h"

namespace headrace {
namespace {

constexpr uint64_t kBatchBytes = 1 << 20;

struct Lines {
  std::string text;
  uint64_t count;
};

void Write(TaskSource<Batch> batches, uint64_t most_rows, unsigned threads, Sink& sink) {
  const auto format = [](const Batch& batch) {
    Lines lines{{}, batch.num_rows};
    AppendJsonLines(batch, lines.text);
    return lines;
  };
  Pipeline<Lines> pipeline = InParallel(Then(std::move(batches), format), threads);
  while (most_rows > 0) {
    std::optional<Lines> lines = pipeline.Next();
    if (!lines) return;
    for (; lines->count > most_rows; --lines->count) {
      lines->text.resize(lines->text.rfind('\n', lines->text.size() - 2) + 1);
    }
    sink.Write(AsBytes(lines->text));
    most_rows -= lines->count;
  }
}

}  // namespace

void PrintJsonLines(const Table& table, uint64_t most_rows, Sink& sink) {
  if (most_rows == 0) return;
  TaskSource<Batch> batches = table.records().StreamAsFound(most_rows);
  if (!batches) batches = ReadInOrder(table, kBatchBytes, most_rows);
  Write(std::move(batches), most_rows, WritingThreads(table), sink);
}

void WriteJsonLinesFile(const Table& table, const std::filesystem::path& path,
                        const ConvertOptions& options, Outputs& outputs) {
  Sink& file = outputs.Add(path);
  const std::unique_ptr<CompressingSink> gzip = Compress(file, {options.compression});
  Write(ReadInOrder(table, kBatchBytes), UINT64_MAX, WritingThreads(table), gzip ? *gzip : file);
  if (gzip) gzip->Finish();
}

}  // namespace headrace
