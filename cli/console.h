// All that commands print, and how they are stopped.
#pragma once

#include <string_view>

#include "headrace/sink.h"

namespace headrace::cli {

// A line on standard error: "headrace: " and the message, with control characters escaped.
void Tell(std::string_view message);

// Writes to standard output as it is, so text from files must be Printable() or JSON.
void Print(std::string_view text);

class PrintingSink final : public Sink {
 public:
  void Write(ByteSpan bytes) override;
};

// From now on Ctrl-C, SIGTERM and SIGHUP make CheckInterrupt() throw, so that unfinished files are
// removed. A second signal acts at once.
void UnwindOnSignals();

// If one of them has come, ends the process by it, as the shell expects.
void DieIfSignalled();

}  // namespace headrace::cli
