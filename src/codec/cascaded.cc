#include "codec/cascaded.h"

#include "base/text.h"
#include "codec/encodings/layers.h"
#include "codec/list_statistics.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr unsigned kMaxLayers = 7;

struct Cascade {
  [[nodiscard]] Plan Leaf(const List& list) const {
    if (!options.use_bp || list.bytes.empty()) return planner.Best(list, SetOf({EncodingId::kRaw}));
    ListStatistics stats(list);
    return kPackedEncoding.plan(stats, 0, UINT64_MAX, planner);
  }

  // Plans the layers from `step` on. Step 2i is the runs of layer i, and step 2i + 1 its delta.
  [[nodiscard]] Plan From(unsigned step, const List& list) const {
    if (list.bytes.empty() || step == 2 * kMaxLayers) return Leaf(list);
    const auto rest = [&](const List& inner) { return From(step + 1, inner); };
    if (step / 2 >= (step % 2 == 0 ? options.num_rles : options.num_deltas)) return rest(list);
    if (step % 2 == 1) return DeltaLayer(list, planner, rest);
    return RunsLayer(list, planner, [&](const List& lengths) { return Leaf(lengths); }, rest);
  }

  const CascadedOptions& options;
  Planner& planner;
};

}  // namespace

void CheckOptions(const CascadedOptions& options) {
  if (options.chunk_size < 512 || options.chunk_size > 16384 || options.chunk_size % 8 != 0) {
    throw UsageError(fmt::format("chunk_size is {}, but must be a multiple of 8 from 512 to 16384",
                                 options.chunk_size));
  }
  if (options.num_rles > kMaxLayers || options.num_deltas > kMaxLayers) {
    throw UsageError(fmt::format("num_rles is {} and num_deltas {}, but each must be at most {}",
                                 options.num_rles, options.num_deltas, kMaxLayers));
  }
}

Plan PlanCascade(const List& list, const CascadedOptions& options, Planner& planner) {
  return Cascade{options, planner}.From(0, list);
}

}  // namespace headrace
