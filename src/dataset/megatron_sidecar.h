// Megatron's files have no checksums, so their sidecar has one for each block of 4 kB: first those
// of the .bin, then those of the .idx. The functions throw DataError if it is damaged, or if either
// file is not of the size that it was.
#pragma once

#include <vector>
#include "dataset/sidecar.h"

namespace headrace {

class ProgressMeter;

// Returns its path.
std::filesystem::path WriteMegatronSidecar(const FileSource& data, unsigned threads,
                                           ProgressMeter& progress);

// Replaces both with sources that check each block that they read from.
void GuardMegatronFiles(const FileSource& file, std::shared_ptr<const Source>& data,
                        std::shared_ptr<const Source>& index);

// What such a source reads of its file, to serve `bytes`.
Range GuardedBytes(const Source& file, Range bytes);

// The runs of blocks that have changed.
std::vector<Damage> FindMegatronDamage(const FileSource& data, const Sidecar& sidecar,
                                       unsigned threads, ProgressMeter& progress);

}  // namespace headrace
