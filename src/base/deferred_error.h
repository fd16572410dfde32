#pragma once

#include <exception>

namespace headrace {

// Holds an error until its turn. Work that runs ahead of its consumer uses this, so that every
// result that came before a fault is delivered before the fault is thrown.
class DeferredError {
 public:
  // Runs `work`, and keeps the exception if it throws a `Kind`.
  template <class Kind = std::exception, class Work>
  void Capture(Work work) {
    try {
      work();
    } catch (const Kind&) {
      error_ = std::current_exception();
    }
  }

  explicit operator bool() const { return error_ != nullptr; }

  // Throws the error that was kept, if there is one.
  void Rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  std::exception_ptr error_;
};

}  // namespace headrace
