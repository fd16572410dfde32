#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <numeric>

#include "loader/order.h"
#include "tests/cpp/support.h"

namespace headrace {
namespace {

TEST(Schedule, RanksAndWorkersTakeEachPositionAfterTheStartOnce) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 400; ++round) {
    const uint64_t rows = random() % (round % 2 == 0 ? 30 : 3000);
    const uint64_t start = random() % (rows + 1);
    const uint64_t workers = 1 + random() % 3;
    LoaderOptions options{1 + random() % 9, round % 4 != 0, random(), random(), 0,
                          1 + random() % 7};
    if (options.shuffle && round % 3 != 0) options.block_size = random() % 40;
    std::vector<uint64_t> seen(start);
    std::iota(seen.begin(), seen.end(), 0);
    Order(options, rows).Apply(seen);
    const uint64_t steps = Schedule(options, rows, start).size();
    for (options.rank = 0; options.rank < options.world_size; ++options.rank) {
      uint64_t taken = 0;
      for (uint64_t worker = 0; worker < workers; ++worker) {
        const Schedule schedule(options, rows, start, worker, workers);
        for (uint64_t i = 0; i < schedule.size(); ++i, ++taken) {
          std::ranges::copy(schedule[i].indices, std::back_inserter(seen));
        }
      }
      ASSERT_EQ(taken, steps) << round;
    }
    std::vector<uint64_t> all(rows);
    std::iota(all.begin(), all.end(), 0);
    std::ranges::sort(seen);
    ASSERT_EQ(seen, all) << round;
  }
}

TEST(Loader, ResumesAMixInBlocksFromItsStateOrItsSerializedForm) {
  const TempFolder folder;
  WriteRecords(folder / "a.tfrecord", SampleExamples(3000));
  const Dataset records = Dataset::Open({folder / "a.tfrecord"});
  const Dataset mixed =
      Dataset::Mix({records, records.Slice(5, 90).Cache("ram")}, std::array{3.0, 1.0});
  const LoaderOptions options{.batch_size = 50, .shuffle = true, .seed = 4, .block_size = 8};
  Loader unbroken(mixed, options);
  std::string expected;
  for (uint64_t step = 2; step < unbroken.size(); ++step) expected += Lines(unbroken[step]);

  BatchStream batches = unbroken.Iterate();
  ASSERT_TRUE(batches.Next() && batches.Next());
  EXPECT_EQ(unbroken.state().position, 100U);
  Loader resumed(mixed, {.batch_size = 7, .shuffle = true, .block_size = 0});
  resumed.LoadState(unbroken.state());
  Loader copy = Loader::Deserialize(resumed.Serialize());
  EXPECT_EQ(Rest(resumed), expected);
  EXPECT_EQ(Rest(copy), expected);
  EXPECT_EQ(copy.epoch(), 1U);
}

// From now on this process gets ENODEV for every mapping of a file, as some file systems answer.
void RefuseFileMappings() {
  std::array<sock_filter, 6> program = {{
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mmap, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, args[3])),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, MAP_ANONYMOUS, 1, 0),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENODEV),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  }};
  const sock_fprog filter{program.size(), program.data()};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    _exit(2);
  }
}

TEST(LoaderDeathTest, AWholeEpochNeedsNoMapping) {
  const TempFolder folder;
  WriteRecords(folder / "a.tfrecord", SampleExamples(3000));
  Convert(Dataset::Open({folder / "a.tfrecord"}), folder / "a.hrp");
  Convert(Dataset::Open({folder / "a.hrp"}).WithColumns(std::vector<std::string>{"tokens"}),
          folder / "a.bin");
  const auto epoch = [&](const std::string& name) {
    Loader loader(Dataset::Open({folder / name}), {.batch_size = 64, .shuffle = true});
    return Rest(loader);
  };
  const std::string expected = epoch("a.hrp");
  const std::string tokens = epoch("a.bin");
  const auto unmapped = [&] {
    RefuseFileMappings();
    const bool is_same = epoch("a.tfrecord") == expected && epoch("a.hrp") == expected;
    _exit(is_same && epoch("a.bin") == tokens ? 0 : 1);
  };
  EXPECT_EXIT(unmapped(), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace headrace
