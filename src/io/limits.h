// How much of the machine this process may use.
#pragma once

#include <cstdint>

namespace headrace {

// Returns the number of cores that this process may run on, within the quota of its cgroup, divided
// among the training ranks on this machine.
unsigned DefaultThreads();

// Returns how many files the process may have open.
uint64_t DescriptorLimit();

// Returns how many mappings the process may have. Its threads and its allocator need some too.
uint64_t MappingLimit();

// Returns whether address space is capped, as by `ulimit -v`. A mapping may then take room that
// allocations need.
bool IsAddressSpaceLimited();

}  // namespace headrace
