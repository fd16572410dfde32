// Every writer, with each of its system calls going wrong in turn.
#include <sys/wait.h>
#include <unistd.h>

#include <map>
#include <set>

#include "dataset/repair.h"
#include "dataset/side_indexes.h"
#include "io/paths.h"
#include "report/report.h"
#include "table/file_table.h"
#include "tests/cpp/faulty_system.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;
using Kind = Faults::Kind;
using Files = std::map<std::string, std::string>;  // by name

constexpr std::array kVersions = {0, 1};  // the earlier and the new

struct Writer {
  std::string name;
  // Writes that version of its files to `folder`. The rows of `source` are that version's.
  std::function<void(const TempFolder& folder, const Dataset& source, int version)> write;
  std::vector<std::string> openings{};  // all the ways to open the result, within the folder
  bool reads_back = false;              // so it may fail with its work done
};

void PrintTo(const Writer& writer, std::ostream* out) { *out << writer.name; }

Dataset Open(const fs::path& path) { return Dataset::Open({path}, {.threads = 1}); }

// Both versions have records of the same sizes, so that only the protocol can keep them apart.
std::vector<std::string> Payloads(int version) {
  std::vector<std::string> payloads;
  ExampleBuilder builder;
  for (int64_t row = 0; row < 12; ++row) {
    builder.Add("tokens", std::vector<int64_t>(1 + row % 3, 50 * version + row));
    payloads.emplace_back(AsText(builder.Finish()));
  }
  return payloads;
}

void WriteAll(const fs::path& path, const RecordWriterOptions& options, int version) {
  RecordWriter writer(path, options);
  for (const std::string& payload : Payloads(version)) {
    writer.WriteRecord(AsBytes(payload));
    if (writer.offset() % 5 == 0) writer.Flush();
  }
  writer.Close();
}

std::vector<std::string> OpeningsOf(const std::string& extension, uint64_t shards) {
  if (extension == ".jsonl") return {};
  std::vector<std::string> ways = {"", "*", "a*" + extension};
  ways.push_back(shards == 1 ? "a" + extension : "a@" + std::to_string(shards) + extension);
  if (extension == ".bin" && shards == 1) ways.insert(ways.end(), {"a", "a.idx"});
  return ways;
}

Writer Recording(const std::string& name, const std::string& extension,
                 const RecordWriterOptions& options) {
  return {name,
          [=](const TempFolder& folder, const Dataset& /*source*/, int version) {
            WriteAll(folder / ("a" + extension), options, version);
          },
          OpeningsOf(extension, options.shards)};
}

// The earlier version has sidecars if it can, and another data set lies beside it.
Writer Converting(const std::string& name, const std::string& extension, uint64_t earlier_shards,
                  uint64_t shards) {
  return {name,
          [=](const TempFolder& folder, const Dataset& source, int version) {
            const std::vector<fs::path> paths =
                Convert(source, folder / ("a" + extension),
                        {.shards = version == 0 ? earlier_shards : shards});
            if (version == 1) return;
            Convert(source, folder / ("b" + extension));
            if (extension == ".tfrecord" || extension == ".rec")
              WriteSideIndexes(paths, IndexKind::kSidecar);
          },
          OpeningsOf(extension, shards)};
}

Writer Indexing(const std::string& name, const std::string& file, const std::string& index,
                IndexKind kind) {
  return {name, [=](const TempFolder& folder, const Dataset& source, int version) {
            if (version == 1) return (void)WriteSideIndexes({folder / file}, kind, {.threads = 1});
            Convert(source, folder / file);
            WriteFile(folder / index, "0\t1\n");
          }};
}

std::vector<Writer> Writers() {
  return {Recording("TfRecord", ".tfrecord", {}),
          Recording("Gzip", ".gz", {}),
          Recording("Zlib", ".tfrecord", {.compression = {"zlib"}}),
          Recording("Snappy", ".tfrecord", {.compression = {"snappy"}}),
          Recording("RecordIo", ".rec", {}),
          Recording("Shards", ".tfrecord", {.shards = 3}),
          Converting("ToTfRecord", ".tfrecord", 1, 1),
          Converting("ToGzip", ".tfrecord.gz", 1, 1),
          Converting("ToPack", ".hrp", 1, 1),
          Converting("ToJsonLines", ".jsonl", 1, 1),
          Converting("ToRecordIo", ".rec", 1, 1),
          Converting("ToMegatron", ".bin", 1, 1),
          Converting("ToPackShards", ".hrp", 3, 3),
          Converting("ToMoreShards", ".tfrecord", 2, 3),
          Converting("ToFewerRecordIoShards", ".rec", 3, 2),
          Converting("ToMegatronShards", ".bin", 2, 2),
          Indexing("Sidecar", "a.tfrecord", "a.tfrecord.hri", IndexKind::kSidecar),
          Indexing("MegatronSidecar", "a.bin", "a.bin.hri", IndexKind::kSidecar),
          Indexing("DaliIndex", "a.tfrecord", "a.tfrecord.idx", IndexKind::kDali),
          Indexing("MxnetIndex", "a.rec", "a.idx", IndexKind::kMxnet),
          {"Repair",
           [](const TempFolder& folder, const Dataset& source, int /*version*/) {
             Repair(InputFiles(*source.table())[0], folder / "a.tfrecord", {.threads = 1});
           },
           {"a.tfrecord"}},
          {"Cache",
           [](const TempFolder& folder, const Dataset& source, int /*version*/) {
             (void)source.Cache(folder / "a.hrp");
           },
           {"a.hrp"},
           true},
          {"Report",
           [](const TempFolder& folder, const Dataset& source, int /*version*/) {
             report::WritePage(source, InputFiles(*source.table()), folder / "a.html");
           }},
          {"Nd4j", [](const TempFolder& folder, const Dataset& /*source*/, int version) {
             const std::vector<int32_t> values(9, version);
             SaveNd4j(folder / "a", std::as_bytes(std::span(values)), DType::kInt32,
                      std::array<uint64_t, 1>{9});
           }}};
}

Files Visible(Files files) {
  std::erase_if(files, [](const auto& file) { return file.first.starts_with('.'); });
  return files;
}

// Whether the call is part of the folder's sync that follows the last rename.
bool IsAtLastSync(std::span<const std::string> calls, size_t call) {
  const bool syncs = calls[call] == "open" || calls[call] == "fsync-folder";
  return syncs && std::ranges::count(calls.subspan(call), "rename") == 0;
}

// Runs `action` in a child process, and says whether that died on the way.
bool Dies(Faults faults, const std::function<void()>& action) {
  const pid_t child = fork();
  if (child == 0) {
    const FaultySystem system(faults);
    action();
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status) &&
              (WEXITSTATUS(status) == 0 || WEXITSTATUS(status) == Faults::kDied));
  return WEXITSTATUS(status) == Faults::kDied;
}

class EachWriter : public testing::TestWithParam<Writer> {
 protected:
  void SetUp() override {
    for (const int version : kVersions) {
      const fs::path path = inputs_ / std::to_string(version);
      WriteRecords(path, Payloads(version));
      sources_.push_back(Open(path));
      ASSERT_EQ(sources_.back().size(), 12U);
      GetParam().write(folder_, sources_.back(), version);
      files_[version] = Look();
      for (const std::string& way : GetParam().openings) {
        if (const std::optional<std::string> rows = Read(way)) rows_[way].insert(*rows);
      }
    }
    ASSERT_NE(files_[0], files_[1]);
    ASSERT_EQ(rows_.size(), GetParam().openings.size());
  }

  [[nodiscard]] Files Look() const {
    Files files;
    for (const std::string& name : folder_.Names()) files[name] = ReadFile(folder_ / name);
    return files;
  }

  void Restore(const Files& files) const {
    for (const std::string& name : folder_.Names()) fs::remove(folder_ / name);
    for (const auto& [name, bytes] : files) WriteFile(folder_ / name, bytes);
  }

  [[nodiscard]] std::optional<std::string> Read(const std::string& way,
                                                bool heeds_warnings = false) const {
    try {
      const Dataset dataset = Open(folder_ / way);
      return heeds_warnings && !dataset.warnings().empty() ? std::nullopt
                                                           : std::optional(Lines(dataset));
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  void Write() const { GetParam().write(folder_, sources_[1], 1); }

  // Whether it says that it did.
  [[nodiscard]] bool Writes(Faults faults) const {
    try {
      const FaultySystem system(faults);
      Write();
      return true;
    } catch (const IoError&) {
      return false;
    }
  }

  // Tries a fault at each call, on both kinds of file system. `attempt` says whether it came.
  void ForEachCall(Kind kind, const Files& before, const std::function<bool(Faults)>& attempt) {
    int trials = 0;
    for (const bool is_plain : {false, true}) {
      Restore(before);
      ASSERT_TRUE(Writes({.is_plain = is_plain}));
      const std::vector<std::string> calls = FaultySystem::calls();
      for (size_t call = 0; call < calls.size(); ++call) {
        for (const bool cuts_write : {false, true}) {
          if (cuts_write && (call == 0 || calls[call - 1] != "write")) continue;
          SCOPED_TRACE(testing::Message() << "call " << call << ", " << calls[call] << ", plain "
                                          << is_plain << ", cut " << cuts_write);
          Restore(before);
          ASSERT_TRUE(attempt({kind, call, is_plain, cuts_write})) << "the fault never came";
          ++trials;
          if (HasFailure()) return;
        }
      }
    }
    RecordProperty("trials", trials);
  }

  void ExpectFailuresToLeave(const Files& before, const Files& after) {
    ForEachCall(Kind::kFail, before, [&](Faults faults) {
      const bool wrote = Writes(faults);
      const std::vector<std::string> calls = FaultySystem::calls();
      if (calls.size() <= faults.call) return false;
      // Nothing can be done about a file that cannot be removed.
      const Files now = calls[faults.call] == "unlink" ? Visible(Look()) : Look();
      const bool may_be_done =
          GetParam().reads_back || (faults.is_plain && IsAtLastSync(calls, faults.call));
      EXPECT_EQ(now, wrote || (may_be_done && now != before) ? after : before);
      const std::set<std::string> checked = {"write", "fsync", "fsync-folder", "rename"};
      // It also writes to the index cache, which it can do without.
      const bool may_cache = GetParam().name == "Repair";
      EXPECT_FALSE(wrote && checked.contains(calls[faults.call]) && !may_cache);
      return true;
    });
  }

  void ExpectOneVersionOrAnError(Faults faults) const {
    std::set<int> versions;
    for (const auto& [name, bytes] : Visible(Look())) {
      const auto is_of = [&](int version) {
        return files_[version].contains(name) && files_[version].at(name) == bytes;
      };
      if (is_of(0) != is_of(1)) versions.insert(is_of(0) ? 0 : 1);
      EXPECT_TRUE(is_of(0) || is_of(1) || bytes.ends_with("has not finished.\n")) << name;
    }
    EXPECT_LE(versions.size(), 1U);
    for (const auto& [way, known] : rows_) {
      // With no hard links a set's first name stands empty for a moment. A gap among shards is
      // warned of, but a pair that is missing from its folder cannot be.
      if (faults.is_plain && !way.starts_with('a') && files_[1].contains("a.idx")) continue;
      const std::optional<std::string> rows = Read(way, faults.is_plain);
      EXPECT_TRUE(!rows || known.contains(*rows)) << "opened as \"" << way << '"';
    }
  }

  TempFolder inputs_;
  TempFolder folder_;
  std::vector<Dataset> sources_;
  std::array<Files, 2> files_;
  std::map<std::string, std::set<std::string>> rows_;  // of both versions, by way of opening
};

TEST_P(EachWriter, AFailedCallLeavesTheEarlierFilesAndNoLitter) {
  ExpectFailuresToLeave(files_[0], files_[1]);
}

TEST_P(EachWriter, AFailedCallLeavesNothingWhereThereWasNothing) {
  Files before = files_[0];
  std::erase_if(before, [&](const auto& file) {
    return !files_[1].contains(file.first) || files_[1].at(file.first) != file.second;
  });
  ExpectFailuresToLeave(before, files_[1]);
}

TEST_P(EachWriter, ADiskThatStopsWorkingLeavesOneVersionOrAnError) {
  ForEachCall(Kind::kKeepFailing, files_[0], [&](Faults faults) {
    const bool wrote = Writes(faults);
    const bool came = FaultySystem::calls().size() > faults.call;
    EXPECT_TRUE(!wrote || Visible(Look()) == files_[1]);
    ExpectOneVersionOrAnError(faults);
    return came;
  });
}

TEST_P(EachWriter, DeathAtAnyCallLeavesOneVersionOrAnErrorAndTheNextRunWorks) {
  ForEachCall(Kind::kDie, files_[0], [&](Faults faults) {
    const bool died = Dies(faults, [&] { Write(); });
    ExpectOneVersionOrAnError(faults);
    EXPECT_TRUE(Writes({}));
    EXPECT_EQ(Visible(Look()), files_[1]);
    return died;
  });
}

TEST_P(EachWriter, ShortAndInterruptedWritesLoseNothing) {
  Restore(files_[0]);
  ASSERT_TRUE(Writes({Kind::kDribble}));
  EXPECT_GE(std::ranges::count(FaultySystem::calls(), "write"), 10);
  EXPECT_EQ(Look(), files_[1]);
}

INSTANTIATE_TEST_SUITE_P(Writers, EachWriter, testing::ValuesIn(Writers()),
                         [](const auto& each) { return each.param.name; });

TEST(Outputs, EachStageIsOnTheDiskBeforeTheNext) {
  const TempFolder folder;
  const auto order_of = [&](uint64_t shards) {
    const FaultySystem system({});
    WriteAll(folder / "a", {.shards = shards}, 0);
    std::string order;
    for (const std::string& call : FaultySystem::calls()) {
      if (call.starts_with("fsync") || call == "rename") order += call + ' ';
    }
    return order;
  };
  EXPECT_EQ(order_of(1), "fsync rename fsync-folder ");
  order_of(2);
  EXPECT_EQ(order_of(2),
            "fsync fsync "                // the shards
            "fsync rename fsync-folder "  // the notice
            "rename fsync-folder "        // the earlier second shard goes
            "rename fsync-folder "        // the new one comes
            "rename fsync-folder ");      // and the first
}

TEST(VarLenArrayFile, KeepsWhatWasFlushedWhicheverCallGoesWrong) {
  const TempFolder folder;
  const std::string row(40'000, 'x');
  const auto fill = [&] {
    VarLenArray array(DType::kBytes, {folder / "a"});
    for (int i = 1; i <= 60; ++i) {
      array.Append(AsBytes(row));
      if (i % 20 != 0) continue;
      array.Flush();
      WriteFile(folder / "flushed", std::to_string(i));
    }
    array.Close();
  };
  const auto attempt = [&] {
    try {
      fill();
    } catch (const IoError&) {  // NOLINT(bugprone-empty-catch)
    }
  };
  size_t calls = 0;
  {
    const FaultySystem system({});
    fill();
    calls = FaultySystem::calls().size();
  }
  for (const Kind kind : {Kind::kFail, Kind::kKeepFailing, Kind::kDie}) {
    for (size_t call = 0; call < calls; ++call) {
      fs::remove(folder / "a");
      WriteFile(folder / "flushed", "0");
      EXPECT_EQ(Dies({kind, call}, attempt), kind == Kind::kDie);
      const uint64_t flushed = std::stoul(ReadFile(folder / "flushed"));
      if (flushed == 0 && (kind == Kind::kDie || !PathExists(folder / "a"))) continue;
      const VarLenArray array = VarLenArray::Open(folder / "a");
      EXPECT_GE(array.size(), flushed) << call;
      for (uint64_t i = 0; i < array.size(); ++i) ASSERT_TRUE(AsText(array[i].bytes) == row);
    }
  }
  RecordProperty("trials", static_cast<int>(3 * calls));
}

}  // namespace
}  // namespace headrace
