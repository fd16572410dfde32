// Megatron's files have no checksums, so their sidecar has one for each block of 4 kB: first those
// of the .bin, then those of the .idx. The functions throw DataError if the sidecar is damaged, or
// if either file is not of the size that it was.
#pragma once

#include <vector>
#include "index/sidecar.h"

namespace headrace {

class ProgressMeter;

// Writes the sidecar of a .bin, and returns the sidecar's path.
std::filesystem::path WriteMegatronSidecar(const FileSource& data, unsigned threads,
                                           ProgressMeter& progress);

// Replaces `data` and `index` with sources that check each block that they read from.
void GuardMegatronFiles(const FileSource& file, std::shared_ptr<const Source>& data,
                        std::shared_ptr<const Source>& index);

// Returns the bytes of its file that a guarded source reads in order to serve `bytes`.
Range GuardedBytes(const Source& file, Range bytes);

// Lists the runs of blocks that have changed since the sidecar was written.
std::vector<Damage> FindMegatronDamage(const FileSource& data, const Sidecar& sidecar,
                                       unsigned threads, ProgressMeter& progress);

}  // namespace headrace
