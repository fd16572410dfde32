// What verifying files finds.
#pragma once

#include "headrace/error.h"
#include "payload/payloads.h"

namespace headrace {

struct Fault {
  explicit Fault(const Damage& damage)
      : at{damage.file, damage.offset}, size(damage.size), problem(damage.problem) {}
  explicit Fault(const DataError& error) : at(error.location()), problem(error.problem()) {}
  Fault(Location where, std::string what) : at(std::move(where)), problem(std::move(what)) {}

  Location at;
  uint64_t size = 0;  // how many bytes are lost, if that is known
  std::string problem;
};

struct Verdict {
  // Runs `check`, and notes what it throws of bad data or a failed read.
  void NoteFault(const std::function<void()>& check) {
    try {
      check();
    } catch (const DataError& error) {
      faults.emplace_back(error);
    } catch (const IoError& error) {
      faults.emplace_back(error.location(), error.reason());
    }
  }

  void NoteDamage(const std::vector<Damage>& damage) {
    for (const Damage& each : damage) faults.emplace_back(each);
  }

  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t records = 0;    // that are intact
  uint64_t unguarded = 0;  // files with neither checksums nor a sidecar
  std::vector<Fault> faults{};
  std::vector<std::string> warnings{};
};

struct FileVerdict : Verdict {
  Survey survey{};  // of the file's payloads, if the format has any
};

}  // namespace headrace
