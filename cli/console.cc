#include "cli/console.h"

#include <csignal>

#include "base/bytes.h"
#include "base/controls.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/threads.h"
#include "headrace/error.h"
#include "io/file_sink.h"

namespace headrace::cli {
namespace {

std::atomic<int> caught_signal = 0;
// A write to a full pipe may never return, so a signal during a write ends the process at once.
std::atomic<bool> is_printing = false;

void Catch(int number) {
  caught_signal = number;
  std::signal(number, SIG_DFL);
  if (is_printing) std::raise(number);
}

void ThrowIfSignalled() {
  if (caught_signal != 0) throw Error("interrupted");
}

}  // namespace

void Tell(std::string_view message) {
  ProgressMeter::Hide();
  fmt::print(stderr, "headrace: {}\n", Escaped(message));
}

void Print(std::string_view text) {
  ProgressMeter::Hide();
  is_printing = true;
  ThrowIfSignalled();
  StandardOutput().Write(AsBytes(text));
  is_printing = false;
}

void PrintingSink::Write(ByteSpan bytes) { Print(AsText(bytes)); }

void UnwindOnSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (std::signal(number, Catch) == SIG_IGN) std::signal(number, SIG_IGN);  // as under nohup
  }
  SetInterruptCheck(ThrowIfSignalled);
}

void DieIfSignalled() {
  if (caught_signal != 0) std::raise(caught_signal);
}

}  // namespace headrace::cli
