// Record files, and reading them in order with no index.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "base/deferred_error.h"
#include "base/fingerprint.h"
#include "base/partition.h"
#include "base/pool.h"
#include "io/file_source.h"
#include "records/scanner.h"
#include "streams/decompress.h"

namespace headrace {

class ProgressMeter;

// Some consecutive records of a file, with all that it takes to read them.
struct Extent {
  void AppendTo(Buffer& out) const;
  static Extent Read(ByteCursor& in);

  Range bytes;    // once decompressed
  Range records;  // their numbers in the file
  SeekPoint point{};
  // The hash of the records' checksums, where a sidecar has them and the file itself has none.
  std::optional<uint64_t> content{};
};

// Where a file's records start, summed up so that an .idx in any order can be compared with it.
struct OffsetSum {
  void Add(uint64_t offset) {
    ++count;
    hash += Mix(offset + 1);
  }

  uint64_t count = 0;
  uint64_t hash = 0;
};

struct RecordFile {
  [[nodiscard]] const std::string& name() const { return source->name(); }
  [[nodiscard]] bool is_compressed() const { return compression != Compression::kNone; }
  [[nodiscard]] std::optional<uint64_t> compressed_size() const {
    return is_compressed() ? std::optional(source->size()) : std::nullopt;
  }
  [[nodiscard]] bool has_mxnet_index() const { return framing->text_index == TextIndex::kMxnet; }
  [[nodiscard]] uint64_t first_record() const { return extent ? extent->records.begin : 0; }

  // How many stored bytes a pass reads.
  [[nodiscard]] uint64_t size() const { return extent ? extent->bytes.size() : source->size(); }

  [[nodiscard]] bool HasSidecar() const;
  // Whether anything would show a changed byte within a record.
  [[nodiscard]] bool IsGuarded() const { return framing->has_checksums || HasSidecar(); }
  // Whether its sidecar, or the one that its extent was cut from, says what its records must be.
  [[nodiscard]] bool HasListedChecks() const {
    return extent ? extent->content.has_value() : HasSidecar();
  }

  // Describes a fault that shows only against another file, and so has no bytes of its own.
  [[nodiscard]] Damage MismatchAsDamage(const DataError& error) const;

  // Throws DataError if something says how many records there should be, and there are not.
  void CheckCount(uint64_t records) const;

  std::shared_ptr<const FileSource> source;
  const Framing* framing;
  Compression compression = Compression::kNone;
  bool skip_damage = false;
  std::shared_ptr<const Extent> extent{};  // if only a part is meant
  std::optional<uint64_t> declared_records{};
};

// Neighbouring files that have one index between them. Mostly it is a single file.
using Bundle = std::span<const RecordFile>;

// Reads files one after another into blocks, which are not yet unwrapped. For one thread at a time.
class BlockReader {
 public:
  // `files` must outlive the reader and its blocks. Up to `recycled` blocks are used again.
  BlockReader(std::span<const RecordFile> files, size_t recycled, SeekPointSink points = {});

  // Has `meter`, which must outlive the reader, follow the stored bytes as they are read.
  void ReportTo(ProgressMeter& meter);

  // Has `check` called at the end of each file. Its DataError counts as a fault there.
  using EndCheck = std::function<void(const RecordFile&, OffsetSum)>;
  void CheckEnds(EndCheck check) { check_end_ = std::move(check); }

  // Returns the next block, or null at the end. Throws DataError for a bad header or a cut record.
  // If the limit is in bytes, and so a short block will do, the records before that fault come
  // first.
  std::shared_ptr<RecordBlock> Next(BlockLimits limits);

  // Names the file and record of a record that was read, given its number across the files.
  [[nodiscard]] Location Locate(uint64_t record) const;

 private:
  [[nodiscard]] std::unique_ptr<Stream> OpenStream(const RecordFile& file) const;

  std::span<const RecordFile> files_;
  Pool<RecordBlock> blocks_;
  SeekPointSink points_;
  ProgressMeter* meter_ = nullptr;
  EndCheck check_end_;
  std::optional<RecordScanner> scanner_;
  OffsetSum offsets_;  // of the records read so far in the scanner's file
  DeferredError fault_;
  Partition finished_;  // the records of each file before the scanner's
};

}  // namespace headrace
