#include "formats/spool/arrow_library.h"

#include "formats/spool/arrow_spool.h"

namespace headrace {
namespace {

const ArrowLibrary* lent_library = nullptr;

}  // namespace

void LendArrowLibrary(const ArrowLibrary* library) { lent_library = library; }

void LoadArrowLibrary() {
  if (lent_library == nullptr) {
    throw UsageError(
        "this program has no Parquet or Arrow; the same command has them when it comes from the "
        "Python package: `pip install '.[parquet]'` in headrace's source");
  }
  lent_library->Load();
}

const ArrowLibrary& LentArrowLibrary() { return *lent_library; }

PartSource PartsOfBatches(LentBatches batches, uint64_t size, ProgressMeter* meter) {
  struct State {
    LentBatches next;
    bool has_begun = false;
    uint64_t rows = 0;
  };
  return [state = std::make_shared<State>(State{std::move(batches)}), size, meter]() -> FilePart {
    const bool is_first = !std::exchange(state->has_begun, true);
    const uint64_t first_row = state->rows;
    std::vector<std::shared_ptr<const LentBatch>> joined;
    // The library's batches are of about a part's size, unless the file's own are smaller.
    for (uint64_t bytes = 0; state->next && bytes < LooseWriter::kBatchBytes / 2;) {
      std::shared_ptr<const LentBatch> batch = state->next();
      if (!batch) {
        state->next = {};
        break;
      }
      state->rows += static_cast<uint64_t>(batch->array.length);
      bytes += batch->size + static_cast<uint64_t>(batch->array.length) + sizeof(LentBatch);
      if (meter != nullptr)
        meter->Advance(static_cast<uint64_t>(batch->share * static_cast<double>(size)));
      joined.push_back(std::move(batch));
      if (is_first) break;
    }
    if (joined.empty()) return {};
    return [joined, first_row, is_first](const ColumnChoice& choice, const EmitBatch& emit) {
      const ArrowSchema& schema = *joined[0]->schema;
      ArrowBatcher batcher(emit, first_row);
      batcher.Expect(arrow::PlanColumns(schema, choice),
                     is_first ? std::optional(arrow::ClassesOf(schema)) : std::nullopt);
      for (const auto& batch : joined) batcher.Add(batch->array);
      batcher.Flush();
    };
  };
}

}  // namespace headrace
