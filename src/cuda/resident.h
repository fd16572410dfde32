#pragma once

#include "codec/buffer_state.h"
#include "cuda/memory.h"

namespace headrace::cuda {

// A compressed buffer's bytes in device memory. Every chunk has been checked, so decoding it later
// cannot fail, and nobody needs to wait for a status.
class Resident final : public DeviceCopy {
 public:
  // Both constructors work on the current device. They throw DataError for damage, and UsageError
  // for chunks that no GPU decodes. `header` is a copy of the start of `bytes`, at least to the end
  // of the header's checksum.
  Resident(std::shared_ptr<Memory> bytes, ByteSpan header);
  explicit Resident(ByteSpan bytes) : Resident(Upload(bytes, Lifetime::kLong), bytes) {}

  [[nodiscard]] int device() const override { return bytes_->device(); }
  [[nodiscard]] Buffer Download() const override;
  [[nodiscard]] std::shared_ptr<const DeviceCopy> Copy() const override;

  // Returns the host's copy of the values' chunk table, without the dictionary.
  [[nodiscard]] const ChunkTable& layout() const { return layout_; }
  // Returns the values' chunk table in device memory, which also points to the decoded dictionary.
  [[nodiscard]] const ChunkTable* table() const { return tables_->data<ChunkTable>(); }

 private:
  std::shared_ptr<Memory> bytes_;
  Buffer header_;
  std::shared_ptr<Memory> tables_;  // the values' table, the dictionary's, and its entries
  ChunkTable layout_;
};

}  // namespace headrace::cuda
