// Maximal runs of equal values. `T` is uint8_t to uint64_t.
#pragma once

#include <cstdint>
#include <span>

namespace headrace {

// The most values in an input, so that any run's length fits 16 bits.
inline constexpr size_t kMaxRunInput = 65535;

template <class T>
size_t CountRuns(std::span<const T> values);

// Writes each run's value and length, and returns the number of runs.
template <class T>
size_t RunLengthEncode(std::span<const T> values, T* run_values, uint16_t* run_lengths);

// Whether the lengths add up to `count`, and none is 0.
bool AreRunsOf(std::span<const uint16_t> run_lengths, size_t count);

// Repeats each value by its run's length. The lengths must pass AreRunsOf() for the size of `out`.
template <class T>
void RunLengthDecode(std::span<const T> run_values, const uint16_t* run_lengths, std::span<T> out);

}  // namespace headrace
