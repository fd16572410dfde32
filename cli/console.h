// Output and signal handling for the command line.
#pragma once

#include <string_view>

#include "headrace/sink.h"

namespace headrace::cli {

// Prints "headrace: " and the message as a line on standard error, with control characters escaped.
void Tell(std::string_view message);

// Writes `text` to standard output unescaped, so text from files must be Printable() or JSON.
void Print(std::string_view text);

class PrintingSink final : public Sink {
 public:
  void Write(ByteSpan bytes) override;
};

// Makes CheckInterrupt() throw after Ctrl-C, SIGTERM or SIGHUP, so that unfinished files are
// removed. If the same signal comes again, it ends the process at once.
void UnwindOnSignals();

// If UnwindOnSignals() caught a signal, ends the process with that signal, as the shell expects.
void DieIfSignalled();

}  // namespace headrace::cli
