// Runs tasks on several threads and hands over their results in order. All our threads are here.
#pragma once

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "base/deferred_error.h"
#include "base/threads.h"
#include "headrace/error.h"

namespace headrace {

template <class T>
using Task = std::function<T()>;

// A function that returns the next task, or an empty one at the end. Calls never overlap, so this
// is the place for the serial part of a job.
template <class T>
using TaskSource = std::function<Task<T>()>;

// Returns a source of the tasks `work(0)` to `work(count - 1)`.
template <class Work, class T = std::invoke_result_t<Work, uint64_t>>
TaskSource<T> NumberedTasks(uint64_t count, Work work) {
  return [count, shared = std::make_shared<Work>(std::move(work)), next = uint64_t{0}]() mutable {
    return next == count ? Task<T>() : Task<T>([shared, i = next++] { return (*shared)(i); });
  };
}

// Returns a source whose tasks each run a task of `source`, then apply `after` to its result.
template <class T, class After, class U = std::invoke_result_t<After, T>>
TaskSource<U> Then(TaskSource<T> source, After after) {
  return [source = std::move(source), after = std::move(after)] {
    Task<T> task = source();
    return task ? Task<U>([task = std::move(task), after] { return after(task()); }) : Task<U>();
  };
}

// One thread at a time may call Next(). That thread counts as one of `threads`, and runs tasks
// itself rather than wait, so a consumer that outpaces the tasks costs no context switches.
template <class T>
class Pipeline {
 public:
  // At most `depth` tasks are running or waiting to be taken. A depth of 1 starts no thread.
  // `allowed` may lower that number, to no less than 1, while the pipeline runs.
  Pipeline(TaskSource<T> source, unsigned threads, size_t depth,
           std::function<size_t()> allowed = {})
      : state_(new State(std::move(source), depth, std::move(allowed))),
        consumer_works_(threads > 1 || depth == 1) {
    const size_t workers = std::min<size_t>(std::max(threads, 2U), depth) - 1;
    for (size_t i = 0; i < workers; ++i) state_->workers.emplace_back(&State::Work, state_.get());
  }

  // Returns the next result, or nullopt at the end. A task's exception is thrown here, in its turn,
  // and ends the pipeline. An interrupt does not wait for its turn, since earlier tasks may hang.
  std::optional<T> Next() {
    State& state = *state_;
    if (getpid() != state.process) {
      throw UsageError("this pass began before a fork; start a new one in the child process");
    }
    while (!ended_) {
      CheckInterrupt();
      std::unique_lock lock(state.mutex);
      Slot& slot = state.slots[state.taken % state.slots.size()];
      if (slot.ready) {
        Slot result = std::exchange(slot, {});
        ++state.taken;
        lock.unlock();
        state.room.notify_one();
        ended_ = !result.value;
        result.error.Rethrow();
        return std::move(result.value);
      }
      if (consumer_works_ && state.CanStart()) {
        const unsigned interrupts = InterruptCount();
        const Slot& own = state.RunOne(lock);
        if (own.error && InterruptCount() != interrupts) {
          ended_ = true;
          own.error.Rethrow();
        }
      } else {
        state.progress.wait_for(lock, std::chrono::milliseconds(50));
      }
    }
    return std::nullopt;
  }

 private:
  // A ready slot with neither a value nor an error marks the end.
  struct Slot {
    bool ready = false;
    std::optional<T> value;
    DeferredError error;
  };

  struct State {
    State(TaskSource<T> tasks, size_t depth, std::function<size_t()> limit)
        : source(std::move(tasks)), allowed(std::move(limit)), slots(depth) {}

    [[nodiscard]] bool CanStart() const {
      const uint64_t under_way = started - taken;
      return !in_source && !exhausted && under_way < slots.size() &&
             (!allowed || under_way < allowed());
    }

    // Runs the next task, and returns the slot that has its result.
    const Slot& RunOne(std::unique_lock<std::mutex>& lock) {
      Slot& slot = slots[started++ % slots.size()];
      Slot result{true, {}, {}};
      Task<T> task;
      in_source = true;
      Unlocked(lock, result, [&] { task = source(); });
      in_source = false;
      exhausted = !task;
      if (CanStart()) {
        room.notify_one();
        progress.notify_one();
      }
      if (task) Unlocked(lock, result, [&] { result.value.emplace(std::exchange(task, {})()); });
      slot = std::move(result);
      progress.notify_one();
      return slot;
    }

    template <class Step>
    static void Unlocked(std::unique_lock<std::mutex>& lock, Slot& result, Step step) {
      lock.unlock();
      result.error.Capture(step);
      lock.lock();
    }

    void Work() {
      BecomeWorker(stop);
      std::unique_lock lock(mutex);
      while (true) {
        room.wait(lock, [&] { return stop || CanStart(); });
        if (stop) return;
        RunOne(lock);
      }
    }

    TaskSource<T> source;
    std::function<size_t()> allowed;
    std::vector<Slot> slots;
    std::vector<std::thread> workers;
    std::mutex mutex;
    std::condition_variable room;      // workers wait here
    std::condition_variable progress;  // the consumer waits here
    uint64_t started = 0;
    uint64_t taken = 0;
    bool in_source = false;
    bool exhausted = false;
    std::atomic<bool> stop = false;
    pid_t process = getpid();
  };

  struct Stop {
    void operator()(State* state) const {
      // A forked child has none of the workers and cannot trust their locks, so it leaks the state.
      if (getpid() != state->process) return;
      {
        const std::lock_guard lock(state->mutex);
        state->stop = true;
      }
      state->room.notify_all();
      for (std::thread& worker : state->workers) worker.join();
      delete state;
    }
  };

  std::unique_ptr<State, Stop> state_;
  bool consumer_works_;
  bool ended_ = false;
};

// Returns a pipeline deep enough to keep every thread busy. With one thread, every task runs in the
// caller.
template <class T>
Pipeline<T> InParallel(TaskSource<T> source, unsigned threads) {
  return {std::move(source), threads, threads > 1 ? 2 * size_t{threads} : 1};
}

}  // namespace headrace
