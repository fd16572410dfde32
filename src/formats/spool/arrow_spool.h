#pragma once

#include "arrow/plan.h"
#include "base/progress.h"
#include "formats/spool/spool.h"

namespace headrace {

// Cuts and joins Arrow arrays into batches for a spool, on the caller's thread: a producer may not
// work on any other. Methods throw DataError, whose record counts all rows added here.
class ArrowSpooler {
 public:
  // The spool and the meter must outlive this. `meter` counts rows.
  explicit ArrowSpooler(Spool& spool, ProgressMeter* meter = nullptr)
      : spool_(spool), meter_(meter) {}

  // Sets the schema of the arrays that follow.
  void Expect(const ArrowSchema& schema);
  void Add(const ArrowArray& array);
  // Calls Expect() and Add() for all that is left of `stream`.
  void AddStream(ArrowArrayStream& stream);

  // Passes on the rows held back.
  void Flush();

 private:
  Spool& spool_;
  ProgressMeter* meter_;
  std::vector<arrow::ColumnPlan> plans_;
  Batch pending_;
  uint64_t flushed_ = 0;
  uint64_t step_ = 1;  // rows to take at once
};

}  // namespace headrace
