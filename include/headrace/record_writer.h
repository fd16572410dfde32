#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <memory>
#include <string>

#include "headrace/sink.h"

namespace headrace {

struct RecordWriterOptions {
  // "tfrecord" or "recordio". If empty, RecordIO for a name that ends in .rec, and else TFRecord.
  std::string format{};
  // Compression, for TFRecord only. If its name is empty, a file that ends in .gz gets gzip and any
  // other gets none.
  CompressionOptions compression{};
  // With more than one shard, records go in turn to "train-00000-of-00008.tfrecord" and so on.
  uint64_t shards = 1;
  // Files get their final names only at Close(), complete and synced. Turn this off for a log that
  // others follow while it grows.
  bool atomic = true;
};

// Writes records, on one thread. Methods throw IoError, and UsageError for wrong options or once it
// is closed. After an IoError nothing is committed, and every later call throws it again.
class RecordWriter {
 public:
  static constexpr size_t kHeaderSize = 12;
  static constexpr size_t kFooterSize = 4;

  // Fill in the bytes that go before and after `payload`, for callers who frame TFRecords
  // themselves.
  static void PopulateHeader(ByteSpan payload, std::span<std::byte, kHeaderSize> header);
  static void PopulateFooter(ByteSpan payload, std::span<std::byte, kFooterSize> footer);

  explicit RecordWriter(const std::filesystem::path& path, const RecordWriterOptions& options = {});
  // `sink` must outlive the writer.
  explicit RecordWriter(Sink& sink, const RecordWriterOptions& options = {});
  RecordWriter(RecordWriter&&) noexcept;
  RecordWriter& operator=(RecordWriter&&) noexcept;
  // Does not call Close(). An atomic file that was not closed is discarded, so that an exception
  // cannot leave a partial file under the final name.
  ~RecordWriter();

  // Throws DataError, and writes nothing, if `payload` is too large for the format.
  void WriteRecord(ByteSpan payload);

  // Returns the offset at which the next record will start in its file, before any compression.
  [[nodiscard]] uint64_t offset() const;

  // Passes every record so far to the file or sink.
  void Flush();

  // Finishes the output, and gives atomic files their final names. Calling it again is harmless.
  void Close();

 private:
  struct Impl;
  [[nodiscard]] Impl& Open() const;
  template <class Action>
  void CloseIfFails(Action action);

  std::unique_ptr<Impl> impl_;
  std::exception_ptr failure_;
};

}  // namespace headrace
