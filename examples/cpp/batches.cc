// Counts the rows of each label over one shuffled epoch: batches PATH
#include <headrace/headrace.h>

#include <iostream>
#include <map>

namespace hr = headrace;

int main(int argc, char** argv) try {
  if (argc != 2) throw hr::UsageError("usage: batches PATH");
  const hr::Schema schema = {{"label", {hr::DType::kInt64}}};
  const hr::Dataset dataset = hr::Dataset::Open({argv[1]}, {.schema = schema});
  hr::Loader loader(dataset, {.batch_size = 256, .shuffle = true, .seed = 0});

  std::map<int64_t, int> counts;
  hr::BatchStream batches = loader.Iterate();
  while (const std::optional<hr::Batch> batch = batches.Next()) {
    for (const int64_t label : (*batch)["label"].Values<int64_t>()) ++counts[label];
  }
  for (const auto& [label, count] : counts) std::cout << label << ": " << count << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
