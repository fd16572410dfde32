#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "base/bytes.h"
#include "headrace/schema.h"
#include "payload/varints.h"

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

inline ValueList::ValueList(Kind kind, ByteSpan values, uint64_t count)
    : ValueList(kind, std::bit_cast<uint64_t>(values.data()), values.size(), count) {
  if (UnlikeSingle(Kind::kFloat) == 0) content_ = Load<uint32_t>(values.data());
  if (UnlikeSingle(Kind::kInt64) == 0) content_ = DecodeVarint(values.data(), values.size());
}

}  // namespace headrace
