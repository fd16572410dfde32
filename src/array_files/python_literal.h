// As much of Python's syntax as the header of an .npy file uses.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace headrace {

// Its functions throw DataError.
struct PythonLiteral {
  enum class Kind : uint8_t { kWord, kString, kTuple, kList, kDict };

  // `text` is UTF-8.
  static PythonLiteral Parse(std::string_view text);

  // The value under `key`, in a dict.
  [[nodiscard]] const PythonLiteral& operator[](std::string_view key) const;
  [[nodiscard]] uint64_t AsWhole() const;

  Kind kind = Kind::kWord;
  std::string text{};                  // of a string, or a word such as True or 12
  std::vector<PythonLiteral> items{};  // of a dict: keys and values in turn
};

}  // namespace headrace
