// Maps an Arrow schema to columns, and says where each column's values lie in the Arrow arrays.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "column/choice.h"
#include "headrace/arrow_abi.h"

namespace headrace::arrow {

struct JsonPlan;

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
    kDecimals,  // read as text, or as the nearest float
    kJson,      // an array of any type, each of whose items is written as JSON
  };

  Kind kind;
  DType dtype = DType::kNull;  // of its numbers, offsets, indices or run ends
  uint64_t number = 0;         // which child of a struct, or else the size of one item
  int scale = 0;               // the digits after a decimal's point
  std::shared_ptr<const JsonPlan> json{};
};

// How to write the items of one array as JSON.
struct JsonPlan {
  Hop hop;
  DType text = DType::kNull;  // the dtype of its values, if they are text
  std::string key{};          // if it is a struct's field, its name as JSON
  bool is_pair = false;       // a map's entry, which is written as a list of two
  std::vector<JsonPlan> children{};
};

struct ColumnPlan {
  Field field;            // always nullable
  std::vector<Hop> hops;  // none if the column is not wanted
  std::string warning{};  // says what is lost in the column's type, such as a time unit
  ColumnOrigin origin{};
  // The field to name in NeedsJson if a list has a null item, or "" if that is an error.
  std::string fallback{};
  // Whether this is the `path` beside the `bytes` of an image or a sound. In an array where every
  // path is null, the rows are then missing, even if they are lists.
  bool is_media_path = false;
};

// Returns a plan for each column of `schema`. Throws DataError for a wanted column that no type of
// ours can hold.
std::vector<ColumnPlan> PlanColumns(const ArrowSchema& schema, const ColumnChoice& choice);

// Returns the names of the ClassLabel that Hugging Face's metadata declares for the column "label",
// or else for the only column that has one. Without either, it returns none.
std::vector<std::string> ClassesOf(const ArrowSchema& schema);

}  // namespace headrace::arrow
