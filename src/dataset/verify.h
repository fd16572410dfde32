// Checking all that can be checked of a data set, and going on after each fault.
#pragma once

#include <filesystem>
#include <functional>

#include "headrace/dataset.h"

namespace headrace {

struct FileVerdict;
struct Opening;
class ProgressMeter;

struct Fault {
  explicit Fault(const Damage& damage);
  explicit Fault(const DataError& error) : at(error.location()), problem(error.problem()) {}
  Fault(Location where, std::string what) : at(std::move(where)), problem(std::move(what)) {}

  Location at;
  uint64_t size = 0;  // of the bytes that are lost, if that is known
  std::string problem;
};

struct Verdict {
  uint64_t files = 0;
  uint64_t bytes = 0;
  uint64_t records = 0;    // that are intact
  uint64_t unguarded = 0;  // files with neither checksums nor a sidecar
  std::vector<Fault> faults{};
  std::vector<std::string> warnings{};
};

// Reads every file afresh, whatever the index cache holds. `tell` hears of each fault as it is
// found. Throws only if the paths name no files or the options are wrong.
Verdict Verify(const std::vector<std::filesystem::path>& paths, const OpenOptions& options,
               const std::function<void(const Fault&)>& tell);

// For the table of formats.
void VerifyRecords(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict);
void VerifyMegatron(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict);
void VerifyPack(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict);

}  // namespace headrace
