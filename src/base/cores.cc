// How many of the machine's cores are this process's to use.
#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <thread>

#include "base/threads.h"

namespace headrace {
namespace {

unsigned AllowedCores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) != 0) return std::thread::hardware_concurrency();
  return static_cast<unsigned>(CPU_COUNT(&cores));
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
  const unsigned cores = AllowedCores();
  // srun may have bound each task to its share already. Its count of tasks is like "8(x2),4".
  const unsigned tasks = NumberIn("SLURM_STEP_TASKS_PER_NODE");
  const unsigned on_node = NumberIn("SLURM_CPUS_ON_NODE");
  if (tasks > 1 && on_node > 0) return std::clamp(on_node / tasks, 1U, std::max(cores, 1U));
  return std::max(1U, cores / std::max(LocalRanks(), 1U));
}

}  // namespace headrace
