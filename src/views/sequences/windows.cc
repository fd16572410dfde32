#include "views/sequences/windows.h"

#include "base/fingerprint.h"
#include "base/text.h"
#include "column/builder.h"
#include "cuda/gather.h"
#include "views/passes.h"
#include "views/row_views.h"
#include "views/sequences/list_lengths.h"
#include "views/sequences/sequence_builder.h"
#include "views/sequences/window_map.h"

namespace headrace {
namespace {

constexpr std::string_view kStartsColumn = "document_starts";

struct WindowSpec {
  SequenceColumns columns;
  WindowGrid grid;
  std::optional<size_t> document;  // a field of the base; without it, each row is a document
  bool positions;
};

// The base's rows as documents.
class Documents {
 public:
  Documents(const ListColumns& lists, const WindowSpec& spec)
      : has_eos_(!spec.columns.eos.empty()), map_(MeasureEqualLists(lists), spec.grid) {
    if (spec.document) FindBounds(lists.table(), *spec.document);
    if (!has_eos_) return;
    Partition with_eos;
    with_eos.Reserve(map_.rows().parts());
    for (uint64_t row = 0; row < map_.rows().parts(); ++row)
      AddListLength(map_.rows()[row].size() + EosCount(row), with_eos);
    map_ = WindowMap(std::move(with_eos), spec.grid);
  }

  // The map counts an eos as the last value of its row.
  [[nodiscard]] const WindowMap& map() const { return map_; }
  [[nodiscard]] uint64_t ListLength(uint64_t row) const {
    return map_.rows()[row].size() - EosCount(row);
  }
  [[nodiscard]] bool Begins(uint64_t row) const { return begins_.empty() || begins_[row]; }

 private:
  [[nodiscard]] uint64_t EosCount(uint64_t row) const {
    return has_eos_ && (ends_.empty() || ends_[row]) ? 1 : 0;
  }

  // Rows with no values belong to no document.
  void FindBounds(const Table& table, size_t field) {
    begins_.resize(table.rows());
    ends_.resize(table.rows());
    std::optional<uint64_t> last_row;
    std::string last_key;
    ForEachKey(table, field, "finding documents", [&](uint64_t row, std::string_view key) {
      if (map_.rows()[row].size() == 0) return;
      begins_[row] = !last_row || key != last_key;
      if (last_row) ends_[*last_row] = begins_[row];
      ends_[row] = true;
      last_row = row;
      last_key = key;
    });
  }

  bool has_eos_;
  WindowMap map_;
  // Whether each row is the first, and the last, of a document. Both are empty if all rows are.
  std::vector<bool> begins_;
  std::vector<bool> ends_;
};

class WindowReader final : public TableReader, DeviceReader {
 public:
  WindowReader(const WindowSpec& spec, const ListColumns& lists, const Documents& documents,
               const Schema& schema, uint64_t epoch)
      : builder_(spec.columns, lists, epoch,
                 [&documents](uint64_t row) { return documents.ListLength(row); }),
        documents_(documents),
        schema_(schema),
        width_(lists.size()) {}

  void Read(std::span<const uint64_t> windows,
            std::span<const std::shared_ptr<Column>> columns) override {
    FindPieces(windows, columns.subspan(width_));
    builder_.AppendValues(columns);
  }

  DeviceReader* on_device() override { return this; }

  void Gather(std::span<const uint64_t> windows, cuda::Gather& gather) override {
    std::vector<std::shared_ptr<Column>> added;
    for (const Field& field : std::span(schema_).subspan(width_))
      added.push_back(std::make_shared<Column>(field.type));
    FindPieces(windows, added);
    builder_.GatherValues(schema_, gather);
    for (const auto& column : added) gather.AddColumn(std::move(*column));
  }

  void Measure(std::span<const uint64_t> windows, uint64_t* sizes) override {
    for (const uint64_t window : windows)
      *sizes++ = documents_.map().Rows(window).size() * (sizeof(int64_t) + sizeof(RowPart));
  }

 private:
  // Gives the builder the windows' pieces, and appends to the columns that the view adds.
  void FindPieces(std::span<const uint64_t> windows,
                  std::span<const std::shared_ptr<Column>> added) {
    Column& starts = *added[0];
    builder_.Clear();
    for (const uint64_t window : windows) {
      documents_.map().ForEachPart(window, [&](uint64_t row, Range values, uint64_t place) {
        const bool begins = values.begin == 0 && documents_.Begins(row);
        builder_.AddPiece(row, values, !begins);
        if (begins) starts.values.AppendValue(place);
      });
      builder_.EndSequence();
      starts.offsets[0].AppendValue(starts.Values<int64_t>().size());
    }
    starts.rows += windows.size();
    if (added.size() > 1) builder_.AppendPositions(*added[1], *added[2]);
  }

  SequenceBuilder builder_;
  const Documents& documents_;
  const Schema& schema_;
  size_t width_;  // the number of columns that come from the base
};

class WindowView final : public View {
 public:
  WindowView(TablePtr from, WindowSpec spec)
      : View(std::move(from)), spec_(std::move(spec)), lists_(base(), spec_.columns.fields) {
    RequireFixedRows(*base(), "windows");
    if (!spec_.columns.eos.empty()) RequireOnHost(*base(), "windows with eos");
    if (spec_.grid.stride == 0) throw UsageError("stride must be at least 1, got 0");
    if (spec_.document) CheckKeyColumn((*base()->schema())[*spec_.document], "document");
    Schema schema = spec_.columns.FieldsOf(*base()->schema());
    schema.push_back({std::string(kStartsColumn), {DType::kInt64, {kRagged}}});
    if (spec_.positions) {
      spec_.columns.AddPositionFields(schema);
      spec_.columns.WarnOfLostTargets(*base()->schema(), own_traits().warnings);
    }
    CheckNewSchema(schema, "windows");
    schema_ = std::make_shared<const Schema>(std::move(schema));
    if (std::exchange(own_traits().has_sentences, false) && !spec_.document) {
      own_traits().warnings.push_back(fmt::format(
          R"(the rows of this Megatron data are sentences, so {} marks each as a document; for the true documents, give windows document="document")",
          kStartsColumn));
    }
  }

  [[nodiscard]] uint64_t rows() const override { return documents().map().size(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override { return schema_; }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t epoch) const override {
    return std::make_unique<WindowReader>(spec_, lists_, documents(), *schema_, epoch);
  }
  [[nodiscard]] uint64_t RunRows() const override { return RunRowsInProportion(); }

  // Each piece is over its own rows alone, so that another process need not measure them all.
  [[nodiscard]] Tables Split(uint64_t count) const override {
    const WindowMap& map = documents().map();
    Tables pieces;
    for (uint64_t part = 0; part < count; ++part) {
      const Range windows = EvenPart(rows(), part, count);
      const Range own = windows.size() > 0 ? RowsNeededBy(windows) : Range{};
      WindowSpec spec = spec_;
      spec.grid.most = windows.size();
      spec.grid.skip =
          own.size() > 0 ? map.Values(windows.begin).begin - map.rows()[own.begin].begin : 0;
      pieces.push_back(std::make_shared<WindowView>(SliceRows(base(), own.begin, own.size(), 1),
                                                    std::move(spec)));
    }
    return pieces;
  }

  // A column counts by its name, since its number depends on which others are read.
  [[nodiscard]] uint64_t fingerprint() const override {
    const auto [length, stride, skip, most] = spec_.grid;
    std::vector numbers = {HashBytes(AsBytes(schema_->front().name)), length, stride, skip, most};
    // With an eos, the documents decide where the windows lie.
    if (!spec_.columns.eos.empty()) {
      numbers.push_back(
          lengths_hash_.Get([&] { return HashBytes(documents().map().rows().bytes()); }));
    }
    return FingerprintOfView(base()->fingerprint(), ViewKind::kWindows, numbers);
  }

  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kWindows,
           std::array<uint64_t, 5>{spec_.grid.stride, spec_.grid.skip, spec_.grid.most,
                                   spec_.document ? *spec_.document + 1 : 0,
                                   spec_.positions ? 1U : 0U},
           recipe);
    spec_.columns.Save(recipe.bytes);
  }

 private:
  [[nodiscard]] const Documents& documents() const {
    return documents_.Get([&] { return Documents(lists_, spec_); });
  }

  [[nodiscard]] Range RowsNeededBy(Range windows) const {
    const WindowMap& map = documents().map();
    const Partition& all = map.rows();
    Range own = {map.Rows(windows.begin).begin, map.Rows(windows.end - 1).end};
    if (!spec_.document) return own;
    // Only its neighbours tell whether a row begins or ends a document.
    if (const uint64_t begin = all[own.begin].begin; begin > 0) own.begin = all.Find(begin - 1);
    if (const uint64_t end = all[own.end - 1].end; end < all.total() && !spec_.columns.eos.empty())
      own.end = all.Find(end) + 1;
    return own;
  }

  WindowSpec spec_;
  ListColumns lists_;
  std::shared_ptr<const Schema> schema_;
  Lazy<Documents> documents_;
  Lazy<uint64_t> lengths_hash_;
};

}  // namespace

TablePtr WindowRows(TablePtr base, const std::vector<std::string>& columns, uint64_t length,
                    const WindowOptions& options) {
  const Schema& schema = *base->schema();
  WindowSpec spec{
      SequenceColumns::Choose(schema, columns, length, options.eos, 0, "windows"),
      {length, options.stride.value_or(length)},
      options.document ? std::optional(FindField(schema, *options.document)) : std::nullopt,
      options.positions};
  TablePtr view = std::make_shared<WindowView>(std::move(base), std::move(spec));
  if (columns.size() > 1) (void)view->rows();  // which checks now that their lengths are equal
  return view;
}

TablePtr RestoreWindows(const SavedView& saved) {
  saved.Expect(5);
  const std::vector<uint64_t>& numbers = saved.numbers;
  const Schema& schema = *saved.bases[0]->schema();
  if (numbers[3] > schema.size()) ThrowUnfitParts();
  SequenceColumns columns = SequenceColumns::Restore(schema, saved.rest);
  const WindowGrid grid{columns.length, numbers[0], numbers[1], numbers[2]};
  const auto document = numbers[3] > 0 ? std::optional(numbers[3] - 1) : std::nullopt;
  return std::make_shared<WindowView>(
      saved.bases[0], WindowSpec{std::move(columns), grid, document, numbers[4] != 0});
}

}  // namespace headrace
