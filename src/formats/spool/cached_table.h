// The table over the files of a PartFormat, which reads them through a PackCache.
#pragma once

#include "formats/file_splits.h"
#include "formats/format.h"
#include "formats/spool/parts.h"

namespace headrace {

// Each of these implements the function of its name in Format or SplitJobs.
TablePtr OpenCached(const PartFormat& format, Opening opening);
TablePtr RestoreCached(const PartFormat& format, Opening opening, ByteCursor& state);
std::string RunCacheJob(const PartFormat& format, Opening opening);
Tables FinishCacheJobs(const PartFormat& format, const Opening& opening, uint64_t splits,
                       std::span<const std::string> reports, std::vector<std::string>& warnings);

// The functions of a Format that reads all its files through `kParts`.
template <const PartFormat& kParts>
struct ThroughCache {
  static TablePtr Open(Opening opening) { return OpenCached(kParts, std::move(opening)); }
  static TablePtr Restore(Opening opening, ByteCursor& state) {
    return RestoreCached(kParts, std::move(opening), state);
  }
  static TablePtr Spool(const Opening& opening, const std::filesystem::path& destination) {
    return SpoolParts(kParts, opening, destination);
  }
  static void Verify(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
    VerifyParts(kParts, opening, progress, verdict);
  }
  static std::string Run(Opening opening, ByteCursor& /*rest*/) {
    return RunCacheJob(kParts, std::move(opening));
  }
  static Tables Finish(const Opening& opening, uint64_t splits,
                       std::span<const std::string> reports, std::vector<std::string>& warnings) {
    return FinishCacheJobs(kParts, opening, splits, reports, warnings);
  }

  static constexpr SplitJobs kJobs = {JobForEachFile, Run, Finish};
};

}  // namespace headrace
