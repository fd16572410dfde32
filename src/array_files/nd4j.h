// Whole ND4J files: arrays back to back, a DataSet or a MultiDataSet.
#pragma once

#include "headrace/nd4j.h"

namespace headrace::nd4j {

// Returns whether a file that starts with `head` is an ND4J file. 512 bytes are enough to tell.
bool IsFile(ByteSpan head);

// Parses a file's bytes into the arrays that LoadNd4j() returns. An error's offset is that of the
// array at fault.
std::vector<Nd4jArray> ReadFile(ByteSpan bytes);

}  // namespace headrace::nd4j
