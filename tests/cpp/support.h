// What the tests share.
#pragma once

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <random>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "headrace/headrace.h"

namespace headrace {

// A folder that is removed afterwards, and holds the index cache meanwhile.
class TempFolder {
 public:
  explicit TempFolder(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder();

  std::filesystem::path operator/(const std::string& name) const { return path_ / "data" / name; }
  [[nodiscard]] std::vector<std::string> Names() const;
  [[nodiscard]] std::vector<std::filesystem::path> CacheFiles() const;

 private:
  std::filesystem::path path_;
};

std::string ReadFile(const std::filesystem::path& path);
void WriteFile(const std::filesystem::path& path, std::string_view bytes);
void WriteRecords(const std::filesystem::path& path, const std::vector<std::string>& payloads);

// Examples with an `id` that counts up from `first`, and a feature of every other sort.
std::vector<std::string> SampleExamples(int64_t count, int64_t first = 0);

// Rows as JSON Lines, which is the easiest way to compare them.
std::string Lines(const Batch& batch);
std::string Lines(const Dataset& dataset);
// Those of one pass.
std::string Rest(Loader& loader);

// Runs `test` once for each Highway target that this CPU has.
void ForEachTarget(const std::function<void()>& test);

// Keeps what fits, as a real disk does, and then fails.
class FullDiskSink final : public Sink {
 public:
  explicit FullDiskSink(size_t room) : room_(room) {}
  void Write(ByteSpan bytes) override;

  std::string written;

 private:
  size_t room_;
};

// The message of the `E` that `action` throws, or a note that it threw nothing.
template <class E = DataError, class Action>
std::string MessageOf(Action action) {
  try {
    action();
  } catch (const E& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

#define EXPECT_CONTAINS(text, part) EXPECT_PRED_FORMAT2(::testing::IsSubstring, part, text)
#define ASSERT_CONTAINS(text, part) ASSERT_PRED_FORMAT2(::testing::IsSubstring, part, text)

}  // namespace headrace
