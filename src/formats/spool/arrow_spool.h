// Cuts and joins Arrow arrays into loose batches.
#pragma once

#include "arrow/plan.h"
#include "formats/spool/parts.h"
#include "formats/spool/spool.h"

namespace headrace {

// Returns a batch with the columns of `plans` and no rows.
LooseBatch EmptyLooseBatch(std::span<const arrow::ColumnPlan> plans);

// Methods throw NeedsJson, or DataError, whose record counts from `first_row`.
class ArrowBatcher {
 public:
  explicit ArrowBatcher(EmitBatch emit, uint64_t first_row = 0)
      : emit_(std::move(emit)), flushed_(first_row) {}

  // Sets the columns of the arrays that follow, and the classes that their labels stand for.
  void Expect(std::vector<arrow::ColumnPlan> plans,
              std::optional<std::vector<std::string>> classes);
  void Add(const ArrowArray& array);
  // Passes on the rows held back.
  void Flush();

 private:
  EmitBatch emit_;
  std::vector<arrow::ColumnPlan> plans_;
  LooseBatch pending_;
  uint64_t flushed_;
  uint64_t step_ = 1;  // rows to take at once
};

// Adds Arrow streams to a spool, on the caller's thread: a producer may not work on any other. A
// stream can be read only once, so only its first array can show that a field needs to be JSON.
class ArrowSpooler {
 public:
  // The spool and the meter must outlive this. `meter` counts rows.
  explicit ArrowSpooler(Spool& spool, ProgressMeter* meter = nullptr);

  // Adds all that is left of `stream`. Throws DataError, whose record counts all rows added here.
  void AddStream(ArrowArrayStream& stream);
  void Flush() { batcher_.Flush(); }

 private:
  Spool& spool_;
  ProgressMeter* meter_;
  ArrowBatcher batcher_;
  bool has_rows_ = false;
};

}  // namespace headrace
