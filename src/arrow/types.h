// What export to Arrow and import from it agree on.
#pragma once

#include <array>
#include <string_view>
#include <utility>

#include "headrace/arrow_abi.h"

namespace headrace::arrow {

// The format string of each DType, by its number. bfloat16 is a tagged uint16, and json a tagged
// string.
inline constexpr std::array<std::string_view, 17> kFormats = {
    "n", "b", "c", "C", "s", "S", "i", "I", "l", "L", "e", "S", "f", "g", "Z", "U", "U"};

// Metadata keys for what a column's Arrow type cannot express: that its dtype is "bfloat16" or
// "json", or the length that all its lists have.
inline constexpr std::string_view kDTypeKey = "headrace.dtype";
inline constexpr std::string_view kLengthKey = "headrace.length";

// Owns an ArrowSchema, ArrowArray or ArrowArrayStream, and releases it on destruction unless it has
// been moved elsewhere.
template <class Struct>
struct Owned : Struct {
  Owned() : Struct{} {}
  explicit Owned(Struct* from) : Struct(std::exchange(*from, {})) {}
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (this->release != nullptr) this->release(this);
  }
};

}  // namespace headrace::arrow
