// What windows and packed rows share: each is a sequence of one length, made of pieces of rows.
#pragma once

#include "headrace/view_options.h"
#include "views/sequences/lists.h"
#include "views/view.h"

namespace headrace {

// The columns of a view's sequences, and the values that are added between their pieces.
struct SequenceColumns {
  // Throws UsageError, in which `view` names the caller.
  static SequenceColumns Choose(const Schema& schema, const std::vector<std::string>& names,
                                uint64_t length, const std::optional<ColumnValue>& eos,
                                const ColumnValue& fill, std::string_view view);
  // Reads what Save() wrote. Throws DataError or UsageError.
  static SequenceColumns Restore(const Schema& schema, ByteCursor& in);
  void Save(Buffer& out) const;

  // Returns the chosen columns of `schema`, each as a list of `length` values.
  [[nodiscard]] Schema FieldsOf(const Schema& schema) const;
  // Appends the two columns that SequenceBuilder::AppendPositions() fills.
  void AddPositionFields(Schema& schema) const;
  // Adds a warning for each list in `schema` that is not chosen, although its name says that it
  // decides which tokens a model trains on.
  void WarnOfLostTargets(const Schema& schema, std::vector<std::string>& warnings) const;

  uint64_t length = 1;
  std::vector<size_t> fields{};  // their numbers in the base's schema
  // These two have the bits of a value for each column. `eos` is empty if there is none.
  std::vector<uint64_t> eos{};
  std::vector<uint64_t> fill{};
};

// Collects the pieces of some sequences, and then writes their columns. It holds one thread's
// working memory.
class SequenceBuilder {
 public:
  // `columns` and `lists`, which has the same fields, must outlive the builder. `length_of(row)` is
  // the length of that row's lists.
  SequenceBuilder(const SequenceColumns& columns, const ListColumns& lists, uint64_t epoch,
                  std::function<uint64_t(uint64_t row)> length_of);

  void Clear();
  // Adds a piece to the current sequence. An item past the end of the row's list is its eos. A
  // piece that `continues` belongs to the same segment as the one before it.
  void AddPiece(uint64_t row, Range items, bool continues = false);
  // Pads the current sequence to its full length, and starts the next.
  void EndSequence();

  // Appends the sequences to the first of `out`, which are those of SequenceColumns::FieldsOf().
  void AppendValues(std::span<const std::shared_ptr<Column>> out);
  // Adds the same columns to a GPU's batch. The sequences must have no eos and no padding.
  void GatherValues(const Schema& schema, cuda::Gather& gather);
  void AppendPositions(Column& position_ids, Column& segment_ids) const;

 private:
  // A piece, and what follows it in its sequence.
  struct Stretch {
    uint32_t values;
    uint32_t padding;
    uint32_t segment;  // from 1 in each sequence
    bool has_eos;
  };

  // Moves the pieces, which lie end to end at `values`, apart, and fills the gaps between them.
  template <class T>
  void Spread(T* values, T eos, T fill) const;

  const SequenceColumns& columns_;
  ListColumns::Reader reader_;
  std::function<uint64_t(uint64_t)> length_of_;
  std::vector<RowPart> parts_;
  std::vector<Stretch> stretches_;
  uint64_t sequences_ = 0;
  uint64_t read_values_ = 0;  // in all of `parts_`
  uint64_t used_ = 0;         // of the current sequence
};

}  // namespace headrace
