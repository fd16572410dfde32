// libjpeg and libpng report an error by calling a function that must not return.
#pragma once

#include <csetjmp>
#include <string>

#include "headrace/error.h"

namespace headrace {

// Turns such an error into a DataError, without throwing through the library's C frames.
class ErrorTrap {
 public:
  explicit ErrorTrap(const char* format) : format_(format) {}

  // Runs `calls`, which calls the library. A jump skips destructors, so `calls` must hold no object
  // that has one while it is within the library.
  template <class Calls>
  void Run(Calls calls) {
    if (setjmp(landing_) != 0) {  // NOLINT(cert-err52-cpp)
      throw DataError(std::string("the ") + format_ + " image cannot be decoded: " + message_);
    }
    calls();
  }

  // Ends the Run() that is under way. The library's error handler calls this.
  [[noreturn]] void Fail(const char* message) {
    message_ = message;
    std::longjmp(landing_, 1);  // NOLINT(cert-err52-cpp)
  }

 private:
  const char* format_;
  std::string message_;
  std::jmp_buf landing_{};
};

}  // namespace headrace
