// Tables that pick or reorder the rows of another, lazily.
#pragma once

#include <memory>
#include <vector>

#include "dataset/table.h"

namespace headrace {

// Fingerprints hold these numbers: never renumber or reuse one.
enum class ViewKind : uint8_t { kSlice, kSelect, kShuffle, kWindows, kCast, kMix };

// These two throw IndexError.
std::shared_ptr<const Table> SliceRows(std::shared_ptr<const Table> base, uint64_t start,
                                       uint64_t count, int64_t step);
std::shared_ptr<const Table> SelectRows(std::shared_ptr<const Table> base,
                                        std::vector<uint64_t> rows);

// In the order of a shuffled loader's epoch 0.
std::shared_ptr<const Table> ShuffleRows(std::shared_ptr<const Table> base, uint64_t seed);

// For Table::SaveViews().
void SaveView(ViewKind kind, std::span<const uint64_t> numbers, Buffer& out);

// For Table::fingerprint().
uint64_t FingerprintOfView(uint64_t of_base, ViewKind kind, std::span<const uint64_t> numbers);

// Makes again the views that Table::SaveViews() described.
std::shared_ptr<const Table> ApplyViews(std::shared_ptr<const Table> base, ByteCursor& in);

// Throws IndexError unless every row is below `count`.
void CheckRows(std::span<const uint64_t> rows, uint64_t count);

}  // namespace headrace
