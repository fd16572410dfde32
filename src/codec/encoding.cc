#include "codec/encoding.h"

#include <array>

namespace headrace {

std::span<const Encoding* const> Encodings() {
  static constexpr std::array kEncodings = {
      &kRawEncoding,     &kPackedEncoding,   &kTiersEncoding,   &kRunsEncoding,
      &kDeltaEncoding,   &kPatchedEncoding,  &kDivisorEncoding, &kDictionaryEncoding,
      &kDecimalEncoding, &kExponentEncoding, &kZstdEncoding,    &kSplitEncoding,
  };
  return kEncodings;
}

std::vector<std::string_view> NamesOf(EncodingSet set) {
  std::vector<std::string_view> names;
  for (const Encoding* encoding : Encodings()) {
    if ((set & SetOf({encoding->id})) != 0) names.push_back(encoding->name);
  }
  return names;
}

}  // namespace headrace
