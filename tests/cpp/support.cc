#include "tests/cpp/support.h"

#include <hwy/targets.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "io/paths.h"
#include "payload/json_writer.h"

namespace headrace {

namespace fs = std::filesystem;

TempFolder::TempFolder(const fs::path& parent) {
  std::string name = parent / "headrace-XXXXXX";
  path_ = mkdtemp(name.data());
  fs::create_directory(path_ / "data");
  setenv("HEADRACE_CACHE", (path_ / "cache").c_str(), 1);
}

TempFolder::~TempFolder() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

std::vector<std::string> TempFolder::Names() const {
  std::vector<std::string> names;
  for (const fs::path& path : ListFolder(path_ / "data")) names.push_back(path.filename());
  return names;
}

std::vector<fs::path> TempFolder::CacheFiles() const { return Glob(path_ / "cache" / "*"); }

std::string ReadFile(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

void WriteFile(const fs::path& path, std::string_view bytes) {
  fs::remove(path);  // ext4 syncs a file that is truncated and written again
  std::ofstream(path, std::ios::binary) << bytes;
}

void WriteRecords(const fs::path& path, const std::vector<std::string>& payloads) {
  RecordWriter writer(path);
  for (const std::string& payload : payloads) writer.WriteRecord(AsBytes(payload));
  writer.Close();
}

std::vector<std::string> SampleExamples(int64_t count, int64_t first) {
  std::vector<std::string> payloads;
  ExampleBuilder builder;
  for (int64_t id = first; id < first + count; ++id) {
    std::mt19937_64 random(id);
    std::vector<int64_t> tokens(id % 5 * (id % 11));
    for (int64_t& token : tokens) token = static_cast<int64_t>(random() % 100'000);
    const std::string name = std::to_string(id * id);
    builder.Add("id", std::array{id});
    builder.Add("tokens", tokens);
    builder.Add("pair", std::array{static_cast<int64_t>(random()), -id});
    builder.Add("name", std::array<std::string_view, 1>{name});
    if (id % 3 != 1) builder.Add("score", std::array{static_cast<float>(id) / 4});
    if (id % 4 != 2) builder.Add("tags", std::vector<std::string_view>(id % 3, name));
    payloads.emplace_back(AsText(builder.Finish()));
  }
  return payloads;
}

std::string Lines(const Batch& batch) {
  std::string text;
  AppendJsonLines(batch, text);
  return text;
}

std::string Lines(const Dataset& dataset) {
  std::string text;
  BatchStream batches = dataset.Scan();
  while (const std::optional<Batch> batch = batches.Next()) text += Lines(*batch);
  return text;
}

std::string Rest(Loader& loader) {
  std::string lines;
  BatchStream batches = loader.Iterate();
  while (const std::optional<Batch> batch = batches.Next()) lines += Lines(*batch);
  return lines;
}

void ForEachTarget(const std::function<void()>& test) {
  const std::vector<int64_t> targets = hwy::SupportedAndGeneratedTargets();
  ASSERT_GE(targets.size(), 2U) << "expected a SIMD target besides the scalar one";
  for (const int64_t target : targets) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    test();
  }
  hwy::SetSupportedTargetsForTest(0);
}

void FullDiskSink::Write(ByteSpan bytes) {
  const size_t fits = std::min(room_ - written.size(), bytes.size());
  written += AsText(bytes.first(fits));
  if (fits < bytes.size()) throw IoError({"full-disk"}, ENOSPC);
}

}  // namespace headrace
