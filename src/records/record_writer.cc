#include "headrace/record_writer.h"

#include <vector>

#include "base/spelling.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/outputs.h"
#include "records/recordio.h"
#include "records/tfrecord.h"
#include "streams/compress.h"

namespace headrace {

struct RecordWriter::Impl {
  struct Shard {
    Sink& sink;
    std::unique_ptr<CompressingSink> compressor;
    uint64_t offset = 0;

    [[nodiscard]] Sink& front() const { return compressor ? *compressor : sink; }
  };

  explicit Impl(const RecordWriterOptions& options) : files({}, {.atomic = options.atomic}) {
    if (options.format == "recordio") {
      framing = &recordio::kFraming;
      if (const std::string& name = options.compression.name; !name.empty() && name != "none") {
        throw UsageError("RecordIO files cannot be compressed");
      }
    } else if (!options.format.empty() && options.format != "tfrecord") {
      constexpr std::array<std::string_view, 2> kNames = {"tfrecord", "recordio"};
      throw UsageError(fmt::format(R"(a record format is "tfrecord" or "recordio", not {})",
                                   QuotedWithHint(options.format, kNames)));
    }
    MemorySink trial;  // so that wrong options are refused before a file is touched
    Compress(trial, options.compression);
  }

  const Framing* framing = &tfrecord::kFraming;
  Outputs files;
  std::vector<Shard> shards;
  size_t next = 0;
};

void RecordWriter::PopulateHeader(ByteSpan payload, std::span<std::byte, kHeaderSize> header) {
  tfrecord::StoreHeader(payload, header.data());
}

void RecordWriter::PopulateFooter(ByteSpan payload, std::span<std::byte, kFooterSize> footer) {
  tfrecord::StoreFooter(payload, footer.data());
}

RecordWriter::RecordWriter(const std::filesystem::path& path, const RecordWriterOptions& options) {
  RecordWriterOptions chosen = options;
  const std::string extension = LowerCase(path.extension().native());
  if (chosen.format.empty() && extension == ".rec") chosen.format = "recordio";
  chosen.compression.name = ChooseCompression(options.compression.name, path);
  impl_ = std::make_unique<Impl>(chosen);
  for (const std::filesystem::path& shard : impl_->files.NameShards(path, chosen.shards)) {
    Sink& sink = impl_->files.Add(shard);
    impl_->shards.push_back({sink, Compress(sink, chosen.compression)});
  }
}

RecordWriter::RecordWriter(Sink& sink, const RecordWriterOptions& options)
    : impl_(std::make_unique<Impl>(options)) {
  if (options.shards != 1) throw UsageError("a sink takes one shard");
  impl_->shards.push_back({sink, Compress(sink, options.compression)});
}

RecordWriter::RecordWriter(RecordWriter&&) noexcept = default;
RecordWriter& RecordWriter::operator=(RecordWriter&&) noexcept = default;
RecordWriter::~RecordWriter() = default;

RecordWriter::Impl& RecordWriter::Open() const {
  if (failure_) std::rethrow_exception(failure_);
  if (!impl_) throw UsageError("the writer is closed");
  return *impl_;
}

// Runs `action`, and closes the writer if it fails. Part of a record may have been written by then,
// so nothing must follow it.
template <class Action>
void RecordWriter::CloseIfFails(Action action) {
  Impl& impl = Open();
  try {
    action(impl);
  } catch (const DataError&) {
    throw;  // none of the record was written, so the writer stays open
  } catch (const std::exception&) {
    failure_ = std::current_exception();
    impl_.reset();
    throw;
  }
}

void RecordWriter::WriteRecord(ByteSpan payload) {
  CloseIfFails([&](Impl& impl) {
    Impl::Shard& shard = impl.shards[impl.next];
    shard.offset += impl.framing->write(payload, shard.front());
    if (++impl.next == impl.shards.size()) impl.next = 0;
  });
}

uint64_t RecordWriter::offset() const { return Open().shards[Open().next].offset; }

void RecordWriter::Flush() {
  CloseIfFails([](Impl& impl) {
    for (const Impl::Shard& shard : impl.shards) shard.front().Flush();
  });
}

void RecordWriter::Close() {
  if (!impl_ && !failure_) return;
  CloseIfFails([](Impl& impl) {
    for (const Impl::Shard& shard : impl.shards) {
      if (shard.compressor) shard.compressor->Finish();
      shard.sink.Flush();
    }
    impl.files.Commit();
  });
  impl_.reset();
}

}  // namespace headrace
