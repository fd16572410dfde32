// Where the records of one ArrayRecord file lie, as its footer says.
#pragma once

#include <vector>

#include "headrace/error.h"
#include "records/riegeli.h"

namespace headrace {

class ChunkIndex {
 public:
  struct Position {
    size_t chunk;
    uint64_t record;  // within the chunk
  };

  // Reads the footer. Throws DataError.
  explicit ChunkIndex(const Source& file);
  // Reads every chunk, and leaves out those that are damaged. Without a footer, it takes the chunks
  // up to the first fault. What is lost is added to `damage`.
  ChunkIndex(const Source& file, std::vector<Damage>& damage);

  [[nodiscard]] uint64_t rows() const { return rows_; }
  // The records in each chunk but the last.
  [[nodiscard]] uint64_t group_size() const { return group_size_; }
  [[nodiscard]] Position Find(uint64_t row) const;

  // The bytes of a chunk, and any padding after it.
  [[nodiscard]] Range BytesOf(size_t chunk) const { return {offsets_[chunk], offsets_[chunk + 1]}; }
  [[nodiscard]] uint64_t MeanRecordSize(size_t chunk) const { return mean_sizes_[chunk]; }

  // Checks a chunk, whose BytesOf() are `bytes`, and has `decoder` decode it. Throws DataError.
  void Decode(size_t chunk, ByteSpan bytes, Buffer& scratch, riegeli::ChunkDecoder& decoder) const;

 private:
  void ReadFooter(const Source& file);
  void Walk(const Source& file, uint64_t& offset);
  // Throws DataError unless the chunk may follow the others.
  void Add(uint64_t offset, uint64_t decoded_size, uint64_t records);
  [[nodiscard]] uint64_t RecordsIn(size_t chunk) const;

  std::vector<uint64_t> offsets_;  // of each chunk, and then the end of the last
  std::vector<uint32_t> mean_sizes_;
  uint64_t group_size_ = 1;
  uint64_t records_ = 0;
  uint64_t rows_ = 0;  // the records that are not lost
  // For each chunk that is lost, how many chunks before it are not.
  std::vector<size_t> kept_before_lost_;
};

// Checks the hashes of all that lies in the file, padding included. Throws DataError.
void CheckEveryHash(const Source& file);

}  // namespace headrace
