#include "views/view.h"

#include <cmath>
#include <set>

#include "base/fingerprint.h"
#include "base/text.h"
#include "column/types.h"
#include "column/whole.h"
#include "table/classes.h"

namespace headrace {
namespace {

// No one base decides: a local source must not hold back the threads of a remote one.
Traits CombinedTraits(const Tables& bases) {
  Traits all = bases.front()->traits();
  for (const TablePtr& base : std::span(bases).subspan(1)) {
    const Traits& own = base->traits();
    all.threads = all.threads.With(own.threads);
    all.may_map = all.may_map && own.may_map;
    all.changes_with_epoch = all.changes_with_epoch || own.changes_with_epoch;
    all.moves_with_epoch = all.moves_with_epoch || own.moves_with_epoch;
    all.has_sentences = all.has_sentences || own.has_sentences;
    if (all.omission.empty()) all.omission = own.omission;
    all.warnings.insert(all.warnings.end(), own.warnings.begin(), own.warnings.end());
  }
  if (bases.size() == 1) return all;
  JoinedClasses classes;
  for (const TablePtr& base : bases)
    classes.Add(base->traits().classes ? *base->traits().classes : JoinedClasses::Names());
  all.classes = classes.Agreed(all.warnings);
  return all;
}

}  // namespace

View::View(Tables bases) : Table(CombinedTraits(bases)), bases_(std::move(bases)) {}

std::vector<const FileTable*> View::sources() const {
  std::vector<const FileTable*> all;
  for (const TablePtr& each : bases_) std::ranges::copy(each->sources(), std::back_inserter(all));
  return all;
}

uint64_t View::RunRows() const {
  uint64_t longest = 1;
  for (const TablePtr& each : bases_) longest = std::max(longest, each->RunRows());
  return longest;
}

uint64_t View::RunRowsInProportion() const {
  const uint64_t run = base()->RunRows();
  return run == 1 ? 1 : 1 + rows() / (base()->rows() / run + 1);
}

void View::WarnIfSlowOutOfOrder(std::string_view view) {
  if (View::RunRows() == 1) return;
  own_traits().warnings.push_back(
      fmt::format("{} reads rows out of order, which is slow from compressed files; cache() the "
                  "data set first, or convert it to a pack",
                  view));
}

void View::SaveAs(ViewKind kind, std::span<const uint64_t> numbers, Recipe& recipe) const {
  for (const TablePtr& each : bases_) each->Save(recipe);
  recipe.bytes.AppendValue(kind);
  AppendVarint(bases_.size(), recipe.bytes);
  AppendVarint(numbers.size(), recipe.bytes);
  for (const uint64_t number : numbers) AppendVarint(number, recipe.bytes);
}

SavedView::SavedView(Tables& stack, ByteCursor& in) : rest(in) {
  const size_t count = in.VarintUpTo(stack.size(), "a view's number of bases");
  if (count == 0) ThrowUnfitParts();
  bases.assign(stack.end() - static_cast<ptrdiff_t>(count), stack.end());
  stack.resize(stack.size() - count);
  numbers.resize(in.Count("a view's length"));
  for (uint64_t& number : numbers) number = in.Varint("a view");
}

void SavedView::Expect(size_t count) const {
  if (bases.size() != 1 || numbers.size() != count) ThrowUnfitParts();
}

uint64_t FingerprintOfView(uint64_t of_base, ViewKind kind, std::span<const uint64_t> numbers) {
  return HashBytes(std::as_bytes(numbers), Mix(of_base + static_cast<uint64_t>(kind) + 1));
}

double LargestWeight(std::span<const double> weights, std::string_view noun) {
  double largest = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0) {
      throw UsageError(fmt::format("a weight must be finite and at least 0, but {} {} has {}", noun,
                                   i, weights[i]));
    }
    largest = std::max(largest, weights[i]);
  }
  if (largest == 0) throw UsageError("at least one weight must be above 0");
  return largest;
}

void RequireFixedRows(const Table& base, std::string_view view) {
  if (!base.traits().moves_with_epoch) return;
  throw UsageError(fmt::format(
      "{0} needs the same rows in every epoch, but this data set comes from sample or "
      "mix(advance=True), and has others in each; call {0} on its source, or fix one epoch with "
      "at_epoch",
      view));
}

void RequireOnHost(const Table& base, std::string_view view) {
  if (!base.traits().device) return;
  throw UsageError(fmt::format(
      "{0} works on the CPU, but this data set is on a GPU; call {0} first, then cache the result",
      view));
}

void CheckNewSchema(const Schema& schema, std::string_view view) {
  std::set<std::string_view> names;
  for (const auto& [name, type] : schema) {
    if (!IsUtf8(name))
      throw UsageError(fmt::format("the name of column {} is not UTF-8", Quoted(name)));
    if (!names.insert(name).second) {
      throw UsageError(fmt::format(
          "{} would give two columns named {}; rename one, or leave it out", view, Quoted(name)));
    }
    if (const std::string_view problem = TypeProblem(type); !problem.empty())
      throw UsageError(fmt::format("column {} of {}: {}", Quoted(name), view, problem));
  }
}

Schema CheckUsersBatch(const Batch& batch, std::string_view view) {
  if (!batch.schema || batch.columns.empty() || batch.columns.size() != batch.schema->size())
    throw UsageError(fmt::format("{} needs one or more columns, each with a name", view));
  Schema schema;
  for (const Field& field : *batch.schema) {
    const Feature& type = batch.columns[schema.size()]->type;
    schema.push_back({field.name, {type.dtype, type.shape, type.nullable}});
  }
  CheckNewSchema(schema, view);
  for (size_t i = 0; i < schema.size(); ++i) {
    CheckNotOverwritten(*batch.columns[i]);
    if (batch.columns[i]->rows == batch.num_rows) continue;
    throw UsageError(
        fmt::format("{} needs columns of one length, but column {} has {}, and {} has {}", view,
                    Quoted(schema[i].name), Counted(batch.columns[i]->rows, "row"),
                    i == 0 ? "the batch" : "column " + Quoted(schema[0].name), batch.num_rows));
  }
  return schema;
}

}  // namespace headrace
