// The index of one record file: where each record lies, and what they hold. It is stored as a pack
// with a row for each record, so it is small, checksummed, written in bounded memory and read only
// where needed. It lives in the cache, or on request in a sidecar beside the data.
#pragma once

#include <optional>

#include "base/fingerprint.h"
#include "dataset/record_file.h"
#include "pack/file.h"
#include "payload/payloads.h"

namespace headrace {

class ProgressMeter;

struct FileIndex {
  // The columns: a record's offset, its size on disk, and Payload::check, which shows at every read
  // that the record is still the one indexed.
  enum ColumnNumber : uint8_t { kOffset, kSize, kCheck };
  static const std::shared_ptr<const Schema>& schema();

  // A compressed file's has two more: how many rows back the record's seek point is stored, and
  // that point, in the first row that needs it.
  static const std::shared_ptr<const Schema>& seek_schema();

  // What the index says of the file as a whole.
  struct Notes {
    void AppendTo(Buffer& out) const;
    static Notes Read(ByteCursor& in, const std::string& file);

    Survey survey;
    std::vector<Damage> damage;
    OffsetSum offsets{};
    ListHash content{};  // of the records' checks
  };

  // Throws DataError.
  FileIndex(PackFile stored, const RecordFile& file);

  // The sidecar, or else the cached index if there is a whole one for this version of the file.
  // Throws DataError for a sidecar that is damaged or does not match.
  static std::optional<FileIndex> Find(const RecordFile& file);

  // Reads the file through, and compares it with the files beside it. The result is cached if that
  // is possible.
  static FileIndex Build(const RecordFile& file, unsigned threads, ProgressMeter& progress);
  static void WriteSidecar(const RecordFile& file, unsigned threads, ProgressMeter& progress);

  static void RemoveFromCache(const RecordFile& file);

  PackFile pack;
  Notes notes;
};

}  // namespace headrace
