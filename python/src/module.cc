#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "base/threads.h"
#include "cli/cli.h"
#include "python/src/bindings.h"
#include "python/src/object_store.h"
#include "python/src/progress.h"

namespace headrace::python {
namespace {

// Lets Ctrl-C stop long work. Taking the GIL is slow if another thread has it, so this checks at
// most every 100 ms.
void CheckSignals() {
  using Clock = std::chrono::steady_clock;
  thread_local Clock::time_point next_check;
  if (Clock::now() < next_check) return;
  if (!IsMainThread()) return;
  next_check = Clock::now() + std::chrono::milliseconds(100);
  const AcquireGil gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

int RunCommandLine(const std::vector<std::filesystem::path>& arguments) {
  return cli::Run({arguments.begin(), arguments.end()});
}

}  // namespace

NB_MODULE(_core, module) {
  // A loader that is alive when the interpreter exits is no leak worth a message.
  nb::set_leak_warnings(false);
  WatchForExit();
  SetInterruptCheck(CheckSignals);
  SetProgressDisplay(&kPythonProgress);
  module.attr("__version__") = HEADRACE_VERSION;
  module.def("run_command_line", RunCommandLine, WithoutGil());
  BindErrors(module);
  BindArrays(module);
  BindColumns(module);
  BindCompressedBuffer(module);
  BindCuda(module);
  BindComparisons(module);
  BindDataset(module);
  BindViews(module);
  BindImages(module);
  BindArrow(module);
  BindCluster(module);
  BindConvert(module);
  BindPyArrow(module);
  BindLoader(module);
  BindWriter(module);
  BindMxnet(module);
  BindNd4j(module);
  BindNvcomp(module);
  BindObjectStore(module);
  BindVarLenArray(module);
}

}  // namespace headrace::python
