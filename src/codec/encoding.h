// The ways to store a list of values. Each is a file in encodings/ and a row of the table in
// encoding.cc; docs/internals/codec-format.md has their bytes.
#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace headrace {

// The numbers are stored in files: never renumber or reuse one.
enum class EncodingId : uint8_t {
  kRaw = 0,
  kPacked = 1,
  kTiers = 2,
  kRuns = 3,
  kDelta = 4,
  kPatched = 5,
  kDivisor = 6,
  kDictionary = 7,
  kDecimal = 8,
  kExponent = 9,
  kZstd = 10,
  kSplit = 11,
};

// Bit i stands for encoding i.
using EncodingSet = uint32_t;

constexpr EncodingSet SetOf(std::initializer_list<EncodingId> ids) {
  EncodingSet set = 0;
  for (const EncodingId id : ids) set |= EncodingSet{1} << static_cast<unsigned>(id);
  return set;
}

inline constexpr EncodingSet kLeaves =
    SetOf({EncodingId::kRaw, EncodingId::kPacked, EncodingId::kTiers});

// Values to encode, aligned for their size.
struct List {
  template <class T>
  static List Of(std::span<T> values, bool is_signed = false) {
    return {std::as_bytes(values), sizeof(T), is_signed};
  }

  [[nodiscard]] size_t count() const { return bytes.size() / value_size; }
  template <class T>
  [[nodiscard]] std::span<const T> As() const {
    return {reinterpret_cast<const T*>(bytes.data()), bytes.size() / sizeof(T)};
  }

  ByteSpan bytes;
  size_t value_size;
  bool is_signed;
};

// Which values of a stored list to decode, and where to write them. `out` is aligned for their
// size.
struct ListSlice {
  template <class T>
  static ListSlice Whole(std::span<T> out) {
    return {sizeof(T), out.size(), {0, out.size()}, reinterpret_cast<std::byte*>(out.data())};
  }

  template <class T>
  [[nodiscard]] std::span<T> As() const {
    return {reinterpret_cast<T*>(out), wanted.size()};
  }

  size_t value_size;
  size_t count;  // the length of the whole list
  Range wanted;
  std::byte* out;
};

// One way to store a list. A default-constructed Plan is false, and means that none was found.
struct Plan {
  explicit operator bool() const { return static_cast<bool>(write); }

  // The size in bits, as estimated from a sample, plus the decode penalties of its encodings.
  uint64_t cost = UINT64_MAX;
  EncodingSet uses = 0;
  std::function<void(Buffer& out)> write{};
};

class ListDecoder;     // codec/decoder.h
class Planner;         // codec/planner.h
class ListStatistics;  // codec/list_statistics.h

struct Encoding {
  EncodingId id;
  std::string_view name;
  // The percentage of size that the encoding must save to be worth its decoding time.
  unsigned decode_penalty;
  // Plans `list` in this encoding, with its inner lists in any of `allowed`. May return no plan if
  // it cannot cost less than `to_beat`.
  Plan (*plan)(ListStatistics& list, EncodingSet allowed, uint64_t to_beat, Planner& planner);
  // Decodes the bytes that follow the id. It is safe on any bytes, and throws DataError for bad
  // ones.
  void (*decode)(ListDecoder& decoder, const ListSlice& part);
};

extern const Encoding kRawEncoding, kPackedEncoding, kTiersEncoding, kRunsEncoding, kDeltaEncoding,
    kPatchedEncoding, kDivisorEncoding, kDictionaryEncoding, kDecimalEncoding, kExponentEncoding,
    kZstdEncoding, kSplitEncoding;

// Returns every encoding, in the order of their ids.
std::span<const Encoding* const> Encodings();

std::vector<std::string_view> NamesOf(EncodingSet set);

}  // namespace headrace
