#include "python/src/progress.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include "base/progress_bar.h"
#include "python/src/bindings.h"

namespace headrace::python {
namespace {

nb::object Function(const char* name) {
  return nb::module_::import_("headrace._progress").attr(name);
}

// Only the main thread shows progress. Others would draw over its line, and may outlive the
// interpreter.
void Show(const ProgressReading& reading) {
  if (!IsMainThread()) return;
  const AcquireGil gil;
  const auto place = nb::cast<std::string>(Function("place")());
  if (place == "terminal") kTerminalProgress.show(reading);
  if (place == "notebook")
    Function("show_in_notebook")(reading.label, ProgressFigures(reading),
                                 ProgressFraction(reading));
}

void Hide() noexcept {
  if (!IsMainThread()) return;
  kTerminalProgress.hide();
  const AcquireGil gil;
  try {
    Function("hide_in_notebook")();
  } catch (nb::python_error& error) {
    // Nothing can be thrown from here, but a Ctrl-C must not be lost.
    if (error.matches(PyExc_KeyboardInterrupt)) return PyErr_SetInterrupt();
    error.discard_as_unraisable("hiding a progress bar");
  }
}

void Tell(std::string_view notice) {
  if (!IsMainThread()) return;
  const AcquireGil gil;
  Function("tell")(DecodePath(notice));
}

}  // namespace

const ProgressDisplay kPythonProgress{Show, Hide, Tell};

}  // namespace headrace::python
