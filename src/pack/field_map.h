#pragma once

#include <memory>
#include <vector>

#include "base/byte_cursor.h"
#include "base/lazy.h"
#include "codec/chunked_array.h"
#include "codec/encodings/decimal.h"

namespace headrace {

// Maps the numbers stored in a page field to a column's values. A map is one of the codec's
// encodings that decode a value without its neighbours, applied to a whole row group.
class FieldMap {
 public:
  // The most entries that a dictionary has in the descriptor, and in an array of its own.
  static constexpr size_t kMostListedEntries = 1024;
  static constexpr size_t kMostEntries = 1 << 17;

  // Reads a map that AppendTo() wrote. Throws DataError.
  static FieldMap Read(ByteCursor& descriptor, size_t value_size);
  void AppendTo(Buffer& descriptor) const;

  // Returns kRaw if the stored numbers are the values themselves.
  [[nodiscard]] EncodingId encoding() const { return encoding_; }

  // Whether this is a dictionary whose entries are in an array.
  [[nodiscard]] bool needs_array() const {
    return encoding_ == EncodingId::kDictionary && entries_.empty();
  }
  // Throws DataError.
  void SetArray(ChunkedArray entries);
  [[nodiscard]] const ChunkedArray* array() const { return array_ ? &array_->stored : nullptr; }

  // Returns the value for a stored number, with any bits beyond its size. Throws DataError if a
  // dictionary has no such rank.
  [[nodiscard, gnu::always_inline]] uint64_t ValueOf(uint64_t number) const {
    if (is_linear_) return offset_ + divisor_ * number;
    number &= mask_;
    if (encoding_ == EncodingId::kDictionary)
      return number < entries_.size() ? entries_[number] : LookUpInArray(number);
    if (number == marker_) return exception_;
    const double power = kPowersOfTen[exponent_];
    return mask_ == UINT32_MAX ? FromDecimal(static_cast<uint32_t>(number), power)
                               : FromDecimal(number, power);
  }

 private:
  friend class FieldMapper;

  struct Array {
    explicit Array(ChunkedArray array) : stored(std::move(array)) {}

    ChunkedArray stored;
    Lazy<Buffer> decoded;
  };

  void SetKind(EncodingId encoding, size_t value_size);
  [[nodiscard]] uint64_t LookUpInArray(uint64_t rank) const;

  bool is_linear_ = true;
  EncodingId encoding_ = EncodingId::kRaw;
  unsigned exponent_ = 0;
  uint64_t offset_ = 0;
  uint64_t divisor_ = 1;
  uint64_t mask_ = UINT64_MAX;  // the bits of a value
  uint64_t marker_ = 0;         // the stored number that stands for `exception_`
  uint64_t exception_ = 0;      // the bits of the commonest float that is no decimal, often a NaN
  std::vector<uint64_t> entries_;
  std::shared_ptr<const Array> array_;
};

}  // namespace headrace
