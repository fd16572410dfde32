// How the columns that an Arrow schema stands for lie in its arrays.
#pragma once

#include <string>
#include <vector>

#include "column/choice.h"
#include "headrace/arrow_abi.h"

namespace headrace::arrow {

// One array on the way from the outermost down to a column's values.
struct Hop {
  enum class Kind : uint8_t {
    kStruct,
    kDictionary,
    kRuns,
    kList,
    kListView,
    kFixedList,
    kTensor,
    // The last hop is one of these.
    kNulls,
    kBits,
    kNumbers,
    kWholeDecimals,
    kText,
    kTextView,
    kFixedText,
  };

  Kind kind;
  DType dtype = DType::kNull;  // of its numbers, offsets, indices or run ends
  uint64_t number = 0;         // which child of a struct, or else the size of one item
};

struct ColumnPlan {
  Field field;            // nullable
  std::vector<Hop> hops;  // none if the column is not wanted
  std::string warning{};  // of what its type cannot say
};

// Throws DataError for a column that is wanted and cannot be held.
std::vector<ColumnPlan> PlanColumns(const ArrowSchema& schema, const ColumnChoice& choice);

}  // namespace headrace::arrow
