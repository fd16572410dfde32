#pragma once

#include <vector>

#include "base/byte_cursor.h"
#include "codec/dictionary.h"
#include "codec/encodings/decimal.h"
#include "headrace/schema.h"

namespace headrace {

// Maps the numbers stored in a page field to a column's values. A map is one of the codec's
// encodings that decode a value without its neighbours, applied to a whole row group.
class FieldMap {
 public:
  // Returns the map that leaves the fewest bits a row, and writes the mapped values to `numbers`.
  // If no map helps, returns a raw one and leaves `numbers` alone.
  static FieldMap Choose(const List& values, DType dtype, Buffer& numbers);

  // Reads a map that AppendTo() wrote. Throws DataError.
  static FieldMap Read(ByteCursor& descriptor, size_t value_size);
  void AppendTo(Buffer& descriptor, size_t value_size) const;

  // Returns kRaw if the stored numbers are the values themselves.
  [[nodiscard]] EncodingId encoding() const { return encoding_; }

  // Returns the value for a stored number. Throws DataError if a dictionary has no such rank.
  template <class T>
  [[nodiscard]] T ValueOf(uint64_t stored) const {
    const auto number = static_cast<T>(stored);
    if (encoding_ == EncodingId::kRaw) return number;
    if (encoding_ == EncodingId::kDictionary) {
      CheckRank(number, entries_.size());
      return static_cast<T>(entries_[number]);
    }
    if constexpr (sizeof(T) >= 4) {
      if (encoding_ == EncodingId::kDecimal) {
        return number == static_cast<T>(marker_) ? static_cast<T>(exception_)
                                                 : FromDecimal(number, kPowersOfTen[exponent_]);
      }
    }
    return static_cast<T>(offset_ + divisor_ * number);
  }

 private:
  bool TryDivisor(const List& values, Buffer& numbers);
  template <class T>
  bool TryDecimal(const List& values, Buffer& numbers);
  bool TryDictionary(const List& values, uint64_t bits_to_beat, Buffer& numbers);

  EncodingId encoding_ = EncodingId::kRaw;
  unsigned exponent_ = 0;
  uint64_t marker_ = 0;     // the stored number that stands for `exception_`
  uint64_t exception_ = 0;  // the bits of the one float that is not a decimal, usually a NaN
  uint64_t offset_ = 0;
  uint64_t divisor_ = 1;
  std::vector<uint64_t> entries_;
};

}  // namespace headrace
