// Whole ND4J files: arrays back to back, a DataSet or a MultiDataSet.
#pragma once

#include "headrace/nd4j.h"

namespace headrace::nd4j {

// Whether a file that starts with `head` is one of these. 512 bytes are enough to tell.
bool IsFile(ByteSpan head);

// As LoadNd4j(). An error's offset is that of the array at fault.
std::vector<Nd4jArray> ReadFile(ByteSpan bytes);

}  // namespace headrace::nd4j
