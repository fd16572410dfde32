#include "views/saved_views.h"

#include <array>

#include "views/at_epoch.h"
#include "views/column_views.h"
#include "views/concat.h"
#include "views/images.h"
#include "views/mix.h"
#include "views/row_views.h"
#include "views/sample.h"
#include "views/sequences/packing.h"
#include "views/sequences/steps.h"
#include "views/sequences/windows.h"

namespace headrace {
namespace {

struct ViewRow {
  ViewKind kind;
  TablePtr (*restore)(const SavedView& saved);
};

constexpr std::array kViews = {
    ViewRow{ViewKind::kSlice, RestoreSlice},     ViewRow{ViewKind::kSelect, RestoreSelect},
    ViewRow{ViewKind::kShuffle, RestoreShuffle}, ViewRow{ViewKind::kWindows, RestoreWindows},
    ViewRow{ViewKind::kCast, RestoreCast},       ViewRow{ViewKind::kMix, RestoreMix},
    ViewRow{ViewKind::kImages, RestoreImages},   ViewRow{ViewKind::kAtEpoch, RestoreAtEpoch},
    ViewRow{ViewKind::kPacked, RestorePacked},   ViewRow{ViewKind::kSteps, RestoreSteps},
    ViewRow{ViewKind::kSample, RestoreSample},   ViewRow{ViewKind::kConcat, RestoreConcat},
    ViewRow{ViewKind::kRenamed, RestoreRenamed}, ViewRow{ViewKind::kJoined, RestoreJoined},
    ViewRow{ViewKind::kPiece, RestorePiece},
};

}  // namespace

void RestoreView(ViewKind kind, ByteCursor& in, Tables& stack) {
  const auto* view = std::ranges::find(kViews, kind, &ViewRow::kind);
  if (view == kViews.end()) throw DataError("a serialized data set has an unknown view");
  const SavedView saved(stack, in);
  stack.push_back(view->restore(saved));
}

}  // namespace headrace
