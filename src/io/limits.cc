#include "io/limits.h"

#include <sched.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>
#include <thread>

namespace headrace {
namespace {

unsigned AllowedCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return std::thread::hardware_concurrency();
  return static_cast<unsigned>(CPU_COUNT(&cores));
}

// Returns the CPU time that one cgroup allows, in cores, rounded up.
unsigned QuotaOf(const std::filesystem::path& group) {
  int64_t quota = 0;  // "max" and -1 mean that there is none
  int64_t period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? static_cast<unsigned>((quota + period - 1) / period) : UINT_MAX;
}

// Returns the least quota of the process's cgroups and their parents. Within a container, only the
// root of the listed path may exist.
unsigned LeastQuota() {
  unsigned least = UINT_MAX;
  std::ifstream listing("/proc/self/cgroup");
  for (std::string line; std::getline(listing, line);) {
    // A line is ID:CONTROLLERS:PATH. Version 2 names no controllers.
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    const std::string controllers = line.substr(first + 1, second - first - 1);
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    std::filesystem::path group = std::filesystem::path("/sys/fs/cgroup") / controllers;
    least = std::min(least, QuotaOf(group));
    for (const auto& part : std::filesystem::path(line.substr(second + 1)).relative_path())
      least = std::min(least, QuotaOf(group /= part));
  }
  return least;
}

// Returns the number that the variable starts with, or 0.
unsigned NumberIn(const char* variable) {
  const char* text = std::getenv(variable);
  return text != nullptr ? static_cast<unsigned>(std::strtoul(text, nullptr, 10)) : 0;
}

// Returns the number of ranks on this machine as their launcher announces it, or 0.
unsigned LocalRanks() {
  for (const char* variable : {"LOCAL_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"}) {
    if (const unsigned ranks = NumberIn(variable)) return ranks;
  }
  // Lightning gives only the size of the whole job. One that meets on loopback is all here.
  const char* host = std::getenv("MASTER_ADDR");
  const bool is_local = host != nullptr && (host == std::string_view("127.0.0.1") ||
                                            host == std::string_view("localhost"));
  return is_local ? NumberIn("WORLD_SIZE") : 0;
}

}  // namespace

unsigned DefaultThreads() {
  static const unsigned kQuota = LeastQuota();
  const unsigned cores = std::min(AllowedCores(), kQuota);
  // srun may have bound each task to its share already. Its count of tasks is like "8(x2),4".
  const unsigned tasks = NumberIn("SLURM_STEP_TASKS_PER_NODE");
  const unsigned on_node = NumberIn("SLURM_CPUS_ON_NODE");
  if (tasks > 1 && on_node > 0) return std::clamp(on_node / tasks, 1U, std::max(cores, 1U));
  return std::max(1U, cores / std::max(LocalRanks(), 1U));
}

uint64_t DescriptorLimit() {
  rlimit limit{};
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 ? limit.rlim_cur : 0;
}

uint64_t MappingLimit() {
  static const uint64_t kLimit = [] {
    constexpr uint64_t kKernelDefault = 65530;
    uint64_t limit = 0;
    return std::ifstream("/proc/sys/vm/max_map_count") >> limit ? limit : kKernelDefault;
  }();
  return kLimit;
}

bool IsAddressSpaceLimited() {
  rlimit limit{};
  return getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

}  // namespace headrace
