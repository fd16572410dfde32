// Maps an Arrow schema to columns, and says where each column's values lie in the Arrow arrays.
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
    // The last hop, which holds the values, has one of the kinds below.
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
  Field field;            // always nullable
  std::vector<Hop> hops;  // none if the column is not wanted
  std::string warning{};  // says what is lost in the column's type, such as a time unit
};

// Returns a plan for each column of `schema`. Throws DataError for a wanted column that no type of
// ours can hold.
std::vector<ColumnPlan> PlanColumns(const ArrowSchema& schema, const ColumnChoice& choice);

// Returns the names of the ClassLabel that Hugging Face's metadata declares for the column "label",
// or else for the only column that has one. Without either, it returns none.
std::vector<std::string> ClassesOf(const ArrowSchema& schema);

}  // namespace headrace::arrow
