// headrace_fuzz --target=NAME --seconds=N [libFuzzer's flags] CORPUS_FOLDER, or INPUT_FILE...
//
// Paths must be absolute. With no target it lists them all. The seconds are CPU time, so that a run
// does as much on a busy machine.
#include <csignal>
#include <ctime>
#include <iostream>

#include "tests/fuzz/target.h"

namespace {

const headrace::fuzz::Target* chosen = nullptr;
double seconds = 0;

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) {
  using namespace headrace::fuzz;
  const std::span<char*> arguments(*argv, *argc);
  for (const std::string_view argument : arguments) {
    const std::string value(argument.substr(argument.find('=') + 1));
    if (argument.starts_with("--seconds=")) seconds = std::stod(value);
    for (const Target* target : Targets()) {
      if (argument.starts_with("--target=") && value == target->name) chosen = target;
    }
  }
  if (chosen == nullptr) {
    for (const Target* target : Targets()) std::cout << target->name << '\n';
    std::exit(arguments.size() == 1 ? 0 : 2);
  }
  static const Workspace kWorkspace;
  const Strings seeds = chosen->seeds();
  const std::filesystem::path corpus = arguments.back();
  for (size_t i = 0; i < seeds.size() && is_directory(corpus); ++i)
    headrace::WriteFile(corpus / ("seed-" + std::to_string(i)), seeds[i]);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  chosen->run(headrace::fuzz::Input({data, size}));
  // On this signal libFuzzer prints its figures and ends.
  if (seconds > 0 && static_cast<double>(std::clock()) > seconds * CLOCKS_PER_SEC)
    std::raise(SIGUSR1);
  return 0;
}
