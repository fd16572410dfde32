// Writes rows as a pack before their schema is known. Each row group has the types that its own
// rows need, and a reader casts the groups to the schema that the findings give in the end.
#pragma once

#include <memory>
#include <optional>

#include "formats/spool/findings.h"
#include "open/opening.h"
#include "pack/writer.h"

namespace headrace {

// Returns the schema that the options give, or null.
std::shared_ptr<const Schema> GivenSchema(const Opening& opening);

// Returns the rows of `batch` in the types of `schema`. Throws DataError.
Batch CastLoose(const LooseBatch& batch, const std::shared_ptr<const Schema>& schema);

class LooseWriter {
 public:
  // What one batch should take in memory.
  static constexpr uint64_t kBatchBytes = 4 << 20;

  // A batch, ready to be added.
  struct Prepared {
    Findings findings;
    std::optional<EncodedGroup> group;
    decltype(LooseBatch::blame) blame;
  };

  // `sink` and `choice` must outlive the writer. If there is a `given` schema, rows are cast to it.
  // With no `codec`, each batch gets one that is quick for it, as suits a pack that a job waits
  // for.
  LooseWriter(Sink& sink, const ColumnChoice& choice, std::shared_ptr<const Schema> given,
              std::optional<Codec> codec)
      : choice_(choice), given_(std::move(given)), codec_(codec), writer_(sink, {}) {}

  // Batches may differ in their columns and types. Prepare() is safe on any thread. Both methods
  // throw NeedsJson, or what the batch's `blame` makes.
  [[nodiscard]] Prepared Prepare(const LooseBatch& batch) const;
  void Add(const Prepared& piece);

  [[nodiscard]] const Findings& findings() const { return findings_; }
  void Finish(PackMetadata metadata) { writer_.Finish(std::move(metadata)); }

 private:
  const ColumnChoice& choice_;
  std::shared_ptr<const Schema> given_;
  std::optional<Codec> codec_;
  PackWriter writer_;
  Findings findings_;
};

}  // namespace headrace
