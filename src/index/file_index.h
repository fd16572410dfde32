// The index of a bundle of record files: where each record lies, and what they hold. It is a pack
// with a row for each record, so it is small, checksummed, written in bounded memory and read only
// where needed. It lives in the cache, or on request in a sidecar beside the data.
#pragma once

#include <optional>

#include "base/fingerprint.h"
#include "index/record_file.h"
#include "pack/file.h"
#include "payload/payloads.h"

namespace headrace {

struct FileIndex {
  // The columns: a record's offset, its size on disk, and Payload::check, which shows at every read
  // that the record is still the one indexed.
  enum ColumnNumber : uint8_t { kOffset, kSize, kCheck };
  static const std::shared_ptr<const Schema>& schema();

  // The index of a compressed file has two more columns: how many rows back the record's seek point
  // is stored, and that point, in the first row that needs it.
  static const std::shared_ptr<const Schema>& seek_schema();

  // What the index says of the file as a whole.
  struct Notes {
    void AppendTo(const RecordFile& file, Buffer& out) const;
    static Notes Read(const RecordFile& file, ByteCursor& in);

    Survey survey;
    std::vector<Damage> damage;
    OffsetSum offsets{};
    ListHash content{};  // the hash of the records' checksums, in order
  };

  // The metadata of an index of several files: for each, the counts of its records and its damage.
  static constexpr std::string_view kMembersKey = "members";

  // Reads the notes from the pack's metadata. Throws DataError if they are damaged.
  FileIndex(PackFile stored, Bundle files);

  PackFile pack;
  Notes notes;
  // For each file, how many of the rows and how much of the notes' damage are its own.
  struct Member {
    uint64_t rows;
    uint64_t damage;
  };
  std::vector<Member> members;
};

}  // namespace headrace
