// What the fuzz targets share. CONTRIBUTING.md says how to run them and keep what they find.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/byte_cursor.h"
#include "tests/cpp/support.h"

namespace headrace::fuzz {

// A target's input: a few bytes that choose what to do, then parts with a mark between them.
class Input {
 public:
  explicit Input(std::string_view bytes) : rest_(bytes) {}

  // Below `count`, which is at most 256.
  unsigned Choice(size_t count);
  // Empty once there are no more.
  std::string_view Part();
  std::string_view Rest() { return std::exchange(rest_, {}); }
  [[nodiscard]] bool empty() const { return rest_.empty(); }

 private:
  std::string_view rest_;
};

using Strings = std::vector<std::string>;

// The input that gives those choices and parts.
std::string Seed(std::initializer_list<unsigned> choices, const Strings& parts);

struct Target {
  std::string_view name;
  // Inputs that our own writers make. It is called before `run`, whose fixed files it may write.
  Strings (*seeds)();
  // Any exception that escapes is a find.
  void (*run)(Input input);
};

extern const Target kTfRecord, kRecordIo, kIndex, kPayload, kSideFiles, kPack, kCodec, kArrays,
    kSerialized, kImports, kImages, kWebDataset, kArrayRecord, kTokens, kFolders;

std::span<const Target* const> Targets();

// While it lives, targets keep their files in an empty working directory, no index is cached, and
// little may expand.
class Workspace {
 public:
  Workspace();
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

 private:
  TempFolder folder_;
  std::filesystem::path before_ = std::filesystem::current_path();
};

// Throws something that is not one of our errors.
void Require(bool holds, const char* promise);

// Whether `action` ends without refusing its input with an `E`.
template <class E = DataError, class Action>
bool Accepts(Action action) {
  try {
    action();
    return true;
  } catch (const E&) {
    return false;
  }
}

// A copy with `slack` bytes after it and no more, so that the sanitizer sees a step past them.
std::vector<std::byte> Exact(std::string_view bytes, size_t slack = 0);

inline std::string TextOf(const Buffer& bytes) { return std::string(AsText(bytes.bytes())); }

// A file that is mostly zeros fits an input once each run of them is a zero and a count.
std::string Squeezed(std::string_view file);
std::string Unsqueezed(std::string_view input);

// Writes the file, or if there are no bytes sees that there is none.
void WriteOrRemove(const std::filesystem::path& path, std::string_view bytes);

// Requires that the columns are sound. Returns the rows as JSON Lines, or if they are large, "".
std::string CheckedLines(const Batch& batch);

// The first rows, unless they are too large to be read many times a second.
std::optional<std::string> FirstRows(const Dataset& dataset);

// Requires that the way of reading which `way` picks agrees with FirstRows(), where that has all
// the rows. Lets our errors through.
inline constexpr unsigned kWaysToRead = 5;
void ReadEveryRow(const Dataset& dataset, unsigned way);

// Requires that verifying a file that cannot be read finds a fault, and that what repairing it
// leaves can be read.
void VerifyAndRepair(const std::string& path, const OpenOptions& options);

}  // namespace headrace::fuzz
