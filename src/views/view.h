// The base of every table that is made from other tables. A new view is a file that derives from
// View, a ViewKind, and a row in saved_views.cc.
#pragma once

#include "table/table.h"

namespace headrace {

// Fingerprints hold these numbers: never renumber or reuse one.
enum class ViewKind : uint8_t {
  kSlice,
  kSelect,
  kShuffle,
  kWindows,
  kCast,
  kMix,
  kImages,
  kAtEpoch,
  kPacked,
  kSteps,
  kSample,
  kConcat,
  kRenamed,
  kJoined,
  kPiece,
};

// No view may make so many rows.
inline constexpr uint64_t kTooManyRows = uint64_t{1} << 62;

// By default a view has the row count and the schema of its first base. Each view must define its
// own reader, fingerprint and recipe, since inheriting any of those would be wrong in silence.
class View : public Table {
 public:
  [[nodiscard]] uint64_t rows() const override { return base()->rows(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override {
    return base()->schema();
  }
  [[nodiscard]] std::vector<const FileTable*> sources() const final;
  [[nodiscard]] uint64_t RunRows() const override;

  // The files need not have the view's columns, so by default the view's own rows are cast.
  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const override;

 protected:
  // There is at least one base.
  explicit View(Tables bases);
  explicit View(TablePtr base) : View(Tables{std::move(base)}) {}

  // Returns a table with the same rows, and at least the columns `kept`, which are some of this
  // view's. WithColumns() reads that table and never saves it. A view overrides this if it can
  // spare the reading of the other columns.
  [[nodiscard]] virtual TablePtr Narrowed(const Schema& /*kept*/) const {
    return shared_from_this();
  }

  // The constructor of a view that reads one epoch of its base in all epochs calls this.
  void FixTraitsAtOneEpoch() {
    own_traits().changes_with_epoch = own_traits().moves_with_epoch = false;
  }
  // The constructor of a view whose consecutive rows lie far apart in its bases calls this.
  void WarnIfSlowOutOfOrder(std::string_view view);

  // Implements RunRows() for a view that goes through its base in order, with another row count.
  [[nodiscard]] uint64_t RunRowsInProportion() const;

  [[nodiscard]] const Tables& bases() const { return bases_; }
  [[nodiscard]] const TablePtr& base() const { return bases_.front(); }

  // Implements Save(): appends the bases' entries, and then an entry with `kind` and `numbers`. The
  // view may append more bytes after it, for its restoring function to read.
  void SaveAs(ViewKind kind, std::span<const uint64_t> numbers, Recipe& recipe) const;

 private:
  Tables bases_;
};

// What View::SaveAs() wrote, for the function that makes a view of that kind again.
struct SavedView {
  // Reads the rest of a view's entry after its kind, and takes its bases off the end of `stack`.
  SavedView(Tables& stack, ByteCursor& in);

  // Throws DataError unless the view has one base and so many numbers.
  void Expect(size_t count) const;

  Tables bases;
  std::vector<uint64_t> numbers;
  ByteCursor& rest;  // starts with whatever else the view appended
};

// Returns the fingerprint of a view, from its base's fingerprint and the numbers that define it.
uint64_t FingerprintOfView(uint64_t of_base, ViewKind kind, std::span<const uint64_t> numbers);

// Returns whether the table can count and read the items of a list without the rest of its row.
inline bool ReadsListsInPlace(const Table& table) { return table.NewReader(0)->lists() != nullptr; }

// Returns the largest of `weights`. Throws UsageError unless all are finite and at least 0, and one
// is above 0. `noun` says what each is the weight of.
double LargestWeight(std::span<const double> weights, std::string_view noun);

// Each of these throws UsageError if `base` cannot stand under the view that `view` names: the
// first if its rows move with the epoch, and the second if they are on a GPU.
void RequireFixedRows(const Table& base, std::string_view view);
void RequireOnHost(const Table& base, std::string_view view);

// Throws UsageError unless the columns that `view` makes have valid types and distinct names.
void CheckNewSchema(const Schema& schema, std::string_view view);

// Returns the names and types of the columns in a batch that a user made. Throws UsageError unless
// they are whole, and equally long.
Schema CheckUsersBatch(const Batch& batch, std::string_view view);

// Implements OpenOptions::casts. Throws UsageError.
TablePtr CastRounding(const TablePtr& table, const std::map<std::string, DType>& casts);

// Makes again the view that View::WithColumns() or CastRounding() made.
TablePtr RestoreCast(const SavedView& saved);

}  // namespace headrace
