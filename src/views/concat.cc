#include "views/concat.h"

#include "base/partition.h"
#include "views/row_views.h"
#include "views/several_sources.h"

namespace headrace {
namespace {

class ConcatView final : public SourcesView {
 public:
  explicit ConcatView(Tables sources) : SourcesView(std::move(sources)) {
    for (const TablePtr& source : bases()) {
      if (source->rows() >= kTooManyRows - rows_.total())
        throw UsageError("a concatenation must have fewer than 2^62 rows");
      rows_.Add(source->rows());
    }
  }

  [[nodiscard]] uint64_t rows() const override { return rows_.total(); }
  [[nodiscard]] SourceRow Find(uint64_t row, uint64_t /*epoch*/) const override {
    const size_t source = rows_.Find(row);
    return {source, row - rows_[source].begin};
  }

  // Each piece holds only the sources that it has rows of, so that it opens no others.
  [[nodiscard]] Tables Split(uint64_t count) const override {
    Tables pieces;
    for (uint64_t part = 0; part < count; ++part) {
      const Range own = EvenPart(rows(), part, count);
      if (own.size() == 0) {
        pieces.push_back(SliceRows(base(), 0, 0, 1));
        continue;
      }
      const size_t first = rows_.Find(own.begin);
      const auto sources = std::span(bases()).first(rows_.Find(own.end - 1) + 1).subspan(first);
      pieces.push_back(
          SliceRows(std::make_shared<ConcatView>(Tables(sources.begin(), sources.end())),
                    own.begin - rows_[first].begin, own.size(), 1));
    }
    return pieces;
  }

  [[nodiscard]] uint64_t fingerprint() const override {
    std::vector<uint64_t> all;
    for (const TablePtr& source : bases()) all.push_back(source->fingerprint());
    return FingerprintOfView(0, ViewKind::kConcat, all);
  }

  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const override {
    return std::make_shared<ConcatView>(EachWithColumns(bases(), columns, schema));
  }

  void Save(Recipe& recipe) const override { SaveAs(ViewKind::kConcat, {}, recipe); }

 private:
  Partition rows_;
};

}  // namespace

TablePtr ConcatRows(const Tables& tables) {
  if (tables.empty()) throw UsageError("concat needs one or more data sets");
  return std::make_shared<ConcatView>(FitTogether(tables, "concat"));
}

TablePtr RestoreConcat(const SavedView& saved) {
  if (!saved.numbers.empty()) ThrowUnfitParts();
  CheckStillFit(saved.bases);
  return std::make_shared<ConcatView>(saved.bases);
}

}  // namespace headrace
