// Stands between the library and the system's file calls, through the linker's --wrap.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace headrace {

struct Faults {
  enum class Kind : uint8_t {
    kNone,
    kFail,         // that call fails
    kKeepFailing,  // so do all after it
    kDie,          // the process ends there, with no clean-up and the status kDied
    kDribble,      // every write is interrupted once, and then takes only a few bytes
  };
  static constexpr int kDied = 77;

  Kind kind = Kind::kNone;
  size_t call = 0;          // counted from 0
  bool is_plain = false;    // the file system has no hard links and no unnamed files
  bool cuts_write = false;  // if the call before that one is a write, it takes half of its bytes
};

// While it lives, the calls of a program with one thread are listed and go wrong as told. Nothing
// waits for the disk meanwhile.
class FaultySystem {
 public:
  explicit FaultySystem(Faults faults);
  FaultySystem(const FaultySystem&) = delete;
  FaultySystem& operator=(const FaultySystem&) = delete;
  ~FaultySystem();

  // Their names. An fsync of a folder is "fsync-folder".
  static const std::vector<std::string>& calls();
};

}  // namespace headrace
