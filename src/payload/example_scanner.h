// Finds the features of a tf.train.Example or SequenceExample, with protobuf's meaning for every
// legal encoding. It checks and counts their values but does not decode them.
#pragma once

#include <array>
#include <cstdint>
#include <memory_resource>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "headrace/schema.h"
#include "payload/wire.h"

namespace headrace {

// The kind of list that a feature holds. The numbers are those of the fields in tf.train.Feature.
enum class Kind : uint8_t { kNone = 0, kBytes = 1, kFloat = 2, kInt64 = 3 };

constexpr DType DTypeOf(Kind kind) {
  return std::array{DType::kNull, DType::kBytes, DType::kFloat32,
                    DType::kInt64}[static_cast<size_t>(kind)];
}

// A feature's values in one plain form, however the record had them: a single number decoded,
// other numbers as one packed run, byte strings as consecutive fields. Buffer::kSlack readable
// bytes follow a run. A feature list is instead an array of ValueLists, one for each step.
class ValueList {
 public:
  // Makes a missing feature.
  ValueList() = default;
  // `size` is in bytes. `content` is the address of the values, or a single number's bits.
  constexpr ValueList(Kind kind, uint64_t content, uint64_t size, uint64_t count)
      : content_(content), bits_(size << 33 | count << 2 | static_cast<uint64_t>(kind)) {}
  ValueList(Kind kind, ByteSpan values, uint64_t count);
  explicit ValueList(std::span<const ValueList> steps)
      : ValueList(Kind::kNone, std::bit_cast<uint64_t>(steps.data()), 1, steps.size()) {}

  [[nodiscard]] ValueList With(uint64_t content) const {
    ValueList list = *this;
    list.content_ = content;
    return list;
  }

  [[nodiscard]] Kind kind() const { return static_cast<Kind>(bits_ & 3); }
  [[nodiscard]] size_t count() const { return bits_ >> 2 & LowBits(31); }
  [[nodiscard]] size_t size() const { return bits_ >> 33; }

  [[nodiscard]] bool is_missing() const { return bits_ == 0; }
  [[nodiscard]] bool is_sequence() const { return kind() == Kind::kNone && !is_missing(); }
  // Returns zero if the list is exactly one value of the kind `of`, and otherwise nonzero.
  [[nodiscard]] uint64_t UnlikeSingle(Kind of) const {
    return (bits_ ^ (1 << 2 | static_cast<uint64_t>(of))) & LowBits(33);
  }

  // Use only the accessor that matches the content: number() for a single number, steps() for a
  // feature list, and otherwise bytes(). A missing feature's number() is 0.
  [[nodiscard]] uint64_t number() const { return content_; }
  [[nodiscard]] ByteSpan bytes() const {
    return {std::bit_cast<const std::byte*>(content_), size()};
  }
  [[nodiscard]] std::span<const ValueList> steps() const {
    return {std::bit_cast<const ValueList*>(content_), count()};
  }

 private:
  uint64_t content_ = 0;
  uint64_t bits_ = 0;
};

// Lists the features of one record at a time. Records must be under 2 GiB and followed by
// Buffer::kSlack readable bytes. Callers must check that a new name is UTF-8, and let a later entry
// replace an earlier one of the same name. Entries are valid until the next scan, and their values
// until the record is freed or Reset() is called.
class ExampleScanner {
 public:
  struct Entry {
    ByteSpan name;
    ValueList values;
  };

  // Returns an Example's features, or a SequenceExample's context. Throws DataError.
  std::span<const Entry> ScanFeatures(ByteSpan record);

  // Returns the feature lists of the record last scanned. Throws DataError.
  std::span<const Entry> ScanFeatureLists();

  // Reads one entry of the map of features. Throws DataError.
  Entry ReadEntry(ByteSpan entry);

  // Whether the record last scanned has top-level fields that neither message defines.
  [[nodiscard]] bool has_unknown_fields() const { return has_unknown_fields_; }

  void Reset() { arena_.release(); }

 private:
  void ScanMap(ByteSpan map);
  ByteSpan ScanSingleValues(ByteSpan map);
  Entry ReadListEntry(ByteSpan entry);
  void MergeFeature(ByteSpan feature);
  void MergeList(ByteSpan list);
  ValueList FinishFeature();

  // The feature being read. Joining `pieces_` gives its values in the form that ValueList holds.
  Kind kind_ = Kind::kNone;
  std::vector<ByteSpan> pieces_;
  size_t count_ = 0;

  Buffer entries_;
  std::vector<ValueList> steps_;
  std::vector<ByteSpan> lists_;
  bool has_unknown_fields_ = false;
  std::pmr::monotonic_buffer_resource arena_;
};

// Returns the error message for a record that the scanner refused.
std::string NotAnExample(bool with_lists, std::string_view problem);

// Throws DataError unless `name` is UTF-8.
void CheckFeatureName(ByteSpan name);

}  // namespace headrace
