#include "python/src/calls.h"

#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>

#include <cerrno>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>

#include "base/per_process.h"
#include "base/threads.h"
#include "headrace/error.h"

namespace headrace::python {
namespace {

class Queue {
 public:
  void Push(const std::shared_ptr<Call>& call) {
    const std::lock_guard lock(mutex_);
    if (!is_started_) std::thread(&Queue::Start, this).detach();
    is_started_ = true;
    calls_.push_back(call);
    posted_.notify_one();
  }

  std::shared_ptr<Call> Pop() {
    std::unique_lock lock(mutex_);
    while (true) {
      posted_.wait(lock, [&] { return !calls_.empty(); });
      std::shared_ptr<Call> call = calls_.front().lock();
      calls_.pop_front();
      if (call) return call;
    }
  }

  // Returns whether queued calls will still be made. Daemon threads stop as soon as the interpreter
  // begins to exit.
  [[nodiscard]] bool is_served() const { return !has_failed_ && Py_IsInitialized() != 0; }

 private:
  // Starts Python's daemon threads. This takes the GIL, so it runs on a thread that nobody joins.
  void Start() {
    const AcquireGil gil;
    try {
      nb::module_::import_("headrace._calls").attr("start")();
    } catch (nb::python_error& error) {
      has_failed_ = true;
      error.discard_as_unraisable("headrace._calls.start");
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::deque<std::weak_ptr<Call>> calls_;
  bool is_started_ = false;
  std::atomic<bool> has_failed_ = false;
};

}  // namespace

std::shared_ptr<Call> Post(Call call) {
  if (Py_IsInitialized() == 0) throw IoError({call.url}, ESHUTDOWN, "Python is exiting");
  const auto posted = std::make_shared<Call>(std::move(call));
  // The caller's hold is counted apart from that of the thread that makes the call.
  const auto hold = std::make_shared<std::shared_ptr<Call>>(posted);
  posted->caller = hold;
  PerProcess<Queue>().Push(posted);
  return {hold, posted.get()};
}

void Await(Call& call, Patience patience) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point brief_end = Clock::now() + std::chrono::seconds(20);
  const ReleaseGilIfHeld release;
  do {
    if (patience == Patience::kUntilInterrupted) CheckInterrupt();
    if (patience == Patience::kBrief && Clock::now() > brief_end)
      throw IoError({call.url}, ETIMEDOUT);
    if (!PerProcess<Queue>().is_served() || IsDelayingExit())
      throw IoError({call.url}, ESHUTDOWN, "Python can make no more requests");
  } while (call.done.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready);
  call.done.get();
}

void BindCalls(nb::module_& module) {
  nb::class_<Call>(module, "Call")
      .def_ro("module", &Call::module)
      .def_ro("function", &Call::function)
      .def("is_abandoned", [](const Call& call) { return call.caller.expired(); })
      .def("arguments",
           [](const Call& call) {
             PyObject* url = PyUnicode_DecodeFSDefault(call.url.c_str());
             return nb::make_tuple(nb::steal(url)) + call.other_arguments();
           })
      .def(
          "answer",
          [](Call& call, nb::handle result) {
            call.accept(result);
            call.outcome.set_value();
          },
          nb::arg().none())
      .def("fail",
           [](Call& call, int errnum, const std::string& reason) {
             call.outcome.set_exception(
                 std::make_exception_ptr(IoError({call.url}, errnum, reason)));
           })
      .def("refuse", [](Call& call, const std::string& message) {
        call.outcome.set_exception(std::make_exception_ptr(UsageError(message)));
      });
  module.def("delay_exit_for", [](const nb::callable& make, nb::handle call) {
    const DelayExit delay;
    make(call);
  });
  module.def("next_call", [] { return PerProcess<Queue>().Pop(); }, WithoutGil());
}

}  // namespace headrace::python
