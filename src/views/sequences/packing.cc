#include "views/sequences/packing.h"

#include "base/fingerprint.h"
#include "base/text.h"
#include "views/sequences/list_lengths.h"
#include "views/sequences/packing_plan.h"
#include "views/sequences/sequence_builder.h"

namespace headrace {
namespace {

constexpr std::string_view kPacking = "pack_sequences";

class PackedReader final : public TableReader {
 public:
  PackedReader(const SequenceColumns& columns, const ListColumns& lists, const PackingPlan& plan,
               uint64_t epoch)
      : builder_(columns, lists, epoch, [&plan](uint64_t row) { return plan.rows()[row].size(); }),
        plan_(plan) {}

  void Read(std::span<const uint64_t> rows,
            std::span<const std::shared_ptr<Column>> columns) override {
    const auto added = columns.last(3);
    Column& sources = *added[2];
    builder_.Clear();
    for (const uint64_t row : rows) {
      plan_.FindPieces(row, pieces_);
      for (const RowPart& piece : pieces_) {
        builder_.AddPiece(piece.row, piece.items);
        sources.values.AppendValue(piece.row);
      }
      builder_.EndSequence();
      sources.offsets[0].AppendValue(sources.Values<int64_t>().size());
    }
    sources.rows += rows.size();
    builder_.AppendValues(columns);
    builder_.AppendPositions(*added[0], *added[1]);
  }

  void Measure(std::span<const uint64_t> rows, uint64_t* sizes) override {
    for (const uint64_t row : rows) {
      plan_.FindPieces(row, pieces_);
      *sizes++ = pieces_.size() * (sizeof(int64_t) + sizeof(RowPart));
    }
  }

 private:
  SequenceBuilder builder_;
  const PackingPlan& plan_;
  std::vector<RowPart> pieces_;
};

class PackedView final : public View {
 public:
  PackedView(TablePtr from, SequenceColumns columns, TooLong too_long, uint64_t seed)
      : View(std::move(from)),
        columns_(std::move(columns)),
        options_{columns_.length, too_long, !columns_.eos.empty(), seed},
        lists_(base(), columns_.fields),
        schema_(CheckedSchema()),
        plan_(MeasureEqualLists(lists_), options_) {
    own_traits().has_sentences = false;
    WarnIfSlowOutOfOrder(kPacking);
    columns_.WarnOfLostTargets(*base()->schema(), own_traits().warnings);
    if (plan_.excess().rows > 0) ReportExcess();
  }

  [[nodiscard]] uint64_t rows() const override { return plan_.size(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<PackedReader>(columns_, lists_, plan_, epoch);
  }

  // The lengths count, since the base's fingerprint does not tell one column from another.
  [[nodiscard]] uint64_t fingerprint() const override {
    const uint64_t lengths = lengths_hash_.Get([&] { return HashBytes(plan_.rows().bytes()); });
    return FingerprintOfView(
        base()->fingerprint(), ViewKind::kPacked,
        std::array<uint64_t, 5>{lengths, options_.length, static_cast<uint64_t>(options_.too_long),
                                options_.has_eos ? 1U : 0U, options_.seed});
  }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kPacked, std::array{static_cast<uint64_t>(options_.too_long), options_.seed},
           recipe);
    columns_.Save(recipe.bytes);
  }

 private:
  // Refuses a wrong call before the pass that measures the rows.
  [[nodiscard]] std::shared_ptr<const Schema> CheckedSchema() const {
    RequireOnHost(*base(), kPacking);
    RequireFixedRows(*base(), kPacking);
    Schema schema = columns_.FieldsOf(*base()->schema());
    columns_.AddPositionFields(schema);
    schema.push_back({"rows", {DType::kInt64, {kRagged}}});
    CheckNewSchema(schema, kPacking);
    return std::make_shared<const Schema>(std::move(schema));
  }

  void ReportExcess() {
    const auto [count, first_row, items] = plan_.excess();
    const std::string which = fmt::format("{} of {} that {} longer than {}{}", count,
                                          Counted(base()->rows(), "row"), count == 1 ? "is" : "are",
                                          options_.length, options_.has_eos ? " with eos" : "");
    if (options_.too_long == TooLong::kError) {
      throw UsageError(fmt::format(
          R"({} found {}, first row {}, whose column {} has {}; raise length, or give too_long="split", "truncate" or "drop")",
          kPacking, which, first_row, Quoted(schema_->front().name),
          Counted(plan_.rows()[first_row].size(), "value")));
    }
    if (options_.too_long == TooLong::kSplit) return;
    const bool truncates = options_.too_long == TooLong::kTruncate;
    own_traits().warnings.push_back(
        fmt::format(R"({} {} {}, and so left out {}; too_long="split" keeps them)", kPacking,
                    truncates ? "truncated" : "dropped", which,
                    Counted(items - (truncates ? count * options_.length : 0), "value")));
  }

  SequenceColumns columns_;
  PlanOptions options_;
  ListColumns lists_;
  std::shared_ptr<const Schema> schema_;
  PackingPlan plan_;
  Lazy<uint64_t> lengths_hash_;
};

}  // namespace

TablePtr PackRows(TablePtr base, const std::vector<std::string>& columns, uint64_t length,
                  const PackingOptions& options) {
  SequenceColumns chosen = SequenceColumns::Choose(*base->schema(), columns, length, options.eos,
                                                   options.fill, kPacking);
  return std::make_shared<PackedView>(std::move(base), std::move(chosen), options.too_long,
                                      options.seed);
}

TablePtr RestorePacked(const SavedView& saved) {
  saved.Expect(2);
  if (saved.numbers[0] > static_cast<uint64_t>(TooLong::kDrop)) ThrowUnfitParts();
  return std::make_shared<PackedView>(
      saved.bases[0], SequenceColumns::Restore(*saved.bases[0]->schema(), saved.rest),
      static_cast<TooLong>(saved.numbers[0]), saved.numbers[1]);
}

}  // namespace headrace
