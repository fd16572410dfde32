// Runs the fuzz targets with no fuzzer, so that they keep working and what they found stays mended.
#include "io/paths.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

class FuzzTarget : public testing::TestWithParam<const Target*> {
 protected:
  Workspace workspace;
  const Target& target = *GetParam();
  const Strings seeds = target.seeds();
};

TEST_P(FuzzTarget, KeepsItsPromisesOnItsFindsItsSeedsAndSmallChangesToThose) {
  for (const auto& find : Glob(std::string(FINDS "/").append(target.name) + "/*"))
    EXPECT_NO_THROW(target.run(Input(ReadFile(find)))) << find;

  ASSERT_FALSE(seeds.empty());
  std::mt19937_64 random(1);
  for (size_t i = 0; i < seeds.size(); ++i) {
    ASSERT_NO_THROW(target.run(Input(seeds[i]))) << "seed " << i;
    for (int change = 0; change < 8; ++change) {
      std::string changed = seeds[i];
      const size_t at = random() % changed.size();
      changed[at] = static_cast<char>(changed[at] ^ 1 << change);
      ASSERT_NO_THROW(target.run(Input(changed))) << "seed " << i << ", byte " << at;
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Each, FuzzTarget, testing::ValuesIn(Targets().begin(), Targets().end()),
                         [](const auto& each) { return std::string(each.param->name); });

}  // namespace
}  // namespace headrace::fuzz
