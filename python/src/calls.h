// Calls into Python from any thread. They are queued, and daemon threads of Python's own make them.
// So our threads never wait for the GIL, and can always be stopped and joined: by a thread that
// holds it, or after the interpreter has begun to exit.
#pragma once

#include <functional>
#include <future>
#include <memory>
#include <string>

#include "python/src/bindings.h"

namespace headrace::python {

// One call of a function of the package. It owns its arguments and holds no Python object, so
// a caller may abandon it at any time. One that has not begun by then is never made, and one
// that has is not tried again.
struct Call {
  const char* function;
  std::string url;  // its first argument
  // `other_arguments` and `accept` are called with the GIL held.
  std::function<nb::tuple()> other_arguments = [] { return nb::make_tuple(); };
  std::function<void(nb::handle result)> accept = [](nb::handle /*result*/) {};

  const char* module = "headrace._stores";
  std::weak_ptr<void> caller{};  // expires when the call is abandoned
  std::promise<void> outcome{};
  std::future<void> done = outcome.get_future();
};

enum class Patience : uint8_t {
  kUntilInterrupted,
  kUntilDone,
  kBrief,  // for a destructor, which the garbage collector may run on a thread that the call needs
};

std::shared_ptr<Call> Post(Call call);

// Waits for `call` to finish, releasing the GIL if the caller holds it. Throws IoError or
// UsageError.
void Await(Call& call, Patience patience = Patience::kUntilInterrupted);

void BindCalls(nb::module_& module);

}  // namespace headrace::python
