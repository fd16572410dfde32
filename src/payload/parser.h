// Parsers that turn the payloads of records into columns.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>

#include "column/builder.h"

namespace headrace {

// Turns payloads into rows of the schema that it was made for, on one thread.
class PayloadParser {
 public:
  virtual ~PayloadParser() = default;

  // Appends a row for each payload; Buffer::kSlack readable bytes must follow each. Throws
  // DataError, whose record is the payload's place in `payloads`.
  virtual void Parse(std::span<const ByteSpan> payloads,
                     std::span<const std::shared_ptr<Column>> columns) = 0;
};

// A column's true type, and how it is stored in an Example, as TFDS's features.json declares them.
struct Declared {
  enum class Encoding : uint8_t { kList, kBytes, kZlib };

  // Returns whether the column can be read by its type alone, from the feature of the same name.
  [[nodiscard]] bool is_plain() const {
    return encoding == Encoding::kList && length_keys.empty() && type.dtype != DType::kUInt64;
  }
  [[nodiscard]] std::vector<std::string> Keys() const {
    std::vector<std::string> keys = {values_key};
    keys.insert(keys.end(), length_keys.begin(), length_keys.end());
    if (!shape_key.empty()) keys.push_back(shape_key);
    return keys;
  }

  Feature type;
  std::string values_key;  // the feature that holds its values
  // With kBytes and kZlib, each value of the feature `values_key` is a raw array. There is one
  // array for each item of the first `sequences` dimensions.
  Encoding encoding = Encoding::kList;
  size_t sequences = 0;
  // For nested sequences, the features that hold the lengths along the second dimension and on.
  std::vector<std::string> length_keys{};
  std::string shape_key{};  // the feature with each raw array's shape, if it cannot be inferred
};
using Declarations = std::map<std::string, Declared, std::less<>>;

// Makes a parser of tf.train.Example, or of SequenceExample if `with_lists` is set. Without it,
// feature lists are skipped as an unknown field.
std::unique_ptr<PayloadParser> MakeExampleParser(const Schema& schema, bool with_lists,
                                                 const Declarations& declarations);

// Appends the row of the column `name` that one payload holds. MakeFieldParser() calls it for each
// column, so it suits payloads that are cheap to read many times.
using AppendField =
    std::function<void(ByteSpan payload, std::string_view name, ColumnBuilder& builder)>;
std::unique_ptr<PayloadParser> MakeFieldParser(const Schema& schema, AppendField append);

// The name of the column that holds whole payloads.
inline constexpr std::string_view kRawColumn = "record";

}  // namespace headrace
