// What picks the files of a folder: Hugging Face's descriptions, brace patterns and Hive's names.
#include "open/braces.h"
#include "open/folder_columns.h"
#include "open/hub.h"
#include "tests/fuzz/target.h"

namespace headrace::fuzz {
namespace {

namespace fs = std::filesystem;

enum Mode : uint8_t { kReadme, kState, kDict, kCacheInfo, kBraces, kHive, kModes };

// The file that each of the first modes writes, in a folder of its own.
constexpr std::array kDescriptions = {"readme/README.md", "state/state.json",
                                      "dict/dataset_dict.json", "cached/dataset_info.json"};

Strings Seeds() {
  for (const fs::path file :
       {"readme/data/train-0.parquet", "readme/en/test.jsonl", "state/a.arrow",
        "dict/train/a.arrow", "cached/d-train.arrow", "cached/d-test-00000-of-00001.arrow"}) {
    fs::create_directories(file.parent_path());
    WriteFile(file, "");
  }
  const std::string state = R"({"_data_files":[{"filename":"a.arrow"}],"_split":null})";
  WriteFile("dict/train/state.json", state);
  return {Seed({kReadme}, {"---\nconfigs:\n- config_name: a\n  default: true\n  data_files:\n"
                           "  - split: train\n    path: [data/train-*, '**/*.jsonl']\n"
                           "- config_name: b\n  data_dir: en\n---\n# Title"}),
          Seed({kState}, {state}),
          Seed({kDict}, {R"({"splits":["train"]})"}),
          Seed({kCacheInfo}, {R"({"splits":{"train":{},"test":{}}})"}),
          Seed({kBraces}, {"a-{08..11}{x,{y,z}}{3..1}.tar"}),
          Seed({kHive}, {"k=a%2Fb/y=-1", "k=__HIVE_DEFAULT_PARTITION__/y=2"})};
}

void ReadDescription(unsigned mode, std::string_view text) {
  const fs::path folder = fs::path(kDescriptions[mode]).parent_path();
  WriteFile(kDescriptions[mode], text);
  for (const NamedSplit& split :
       mode == kReadme ? ConfiguredSplits(folder, "") : SavedSplits(folder)) {
    for (const fs::path& file : split.files)
      Require(*file.lexically_normal().begin() == folder, "no name leads out of its folder");
  }
}

void Run(Input input) {
  const unsigned mode = input.Choice(kModes);
  Accepts<Error>([&] {
    if (mode < kDescriptions.size()) return ReadDescription(mode, input.Rest());
    if (mode == kBraces) {
      // A million names of a longer pattern would be sound, but slow.
      constexpr size_t kLongest = 32;
      return Require(!ExpandBraces(std::string(input.Rest().substr(0, kLongest))).empty(),
                     "a pattern stands for some name");
    }
    const std::vector<std::string_view> folders = {input.Part(), input.Rest()};
    FindFolderColumns(folders);
  });
}

}  // namespace

const Target kFolders{"folders", Seeds, Run};

}  // namespace headrace::fuzz
