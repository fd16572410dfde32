// As much of Python's syntax as the header of an .npy file uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

// A parsed word, string, tuple, list or dict. Its functions throw DataError.
struct PythonLiteral {
  enum class Kind : uint8_t { kWord, kString, kTuple, kList, kDict };

  // Parses `text`, which is UTF-8 and must hold exactly one value.
  static PythonLiteral Parse(std::string_view text);

  // Returns the value under `key` in a dict.
  [[nodiscard]] const PythonLiteral& operator[](std::string_view key) const;
  [[nodiscard]] uint64_t AsWhole() const;

  Kind kind = Kind::kWord;
  std::string text{};                  // a string's content, or a word such as True or 12
  std::vector<PythonLiteral> items{};  // a container's items; a dict's keys and values alternate
};

}  // namespace headrace
