#include "dataset/table.h"

#include "base/partition.h"
#include "dataset/formats.h"
#include "dataset/opening.h"
#include "dataset/views.h"

namespace headrace {
namespace {

[[noreturn]] void RefuseGather() {
  throw UsageError("this view cannot make batches on a GPU; take the view first, then cache it");
}

}  // namespace

void TableReader::Gather(std::span<const uint64_t> /*rows*/, cuda::Gather& /*gather*/) {
  RefuseGather();
}

void TableReader::GatherListParts(size_t /*field*/, std::span<const RowPart> /*parts*/,
                                  Column /*outline*/, cuda::Gather& /*gather*/) {
  RefuseGather();
}

std::vector<std::string> Table::warnings() const { return opening().warnings; }

std::vector<std::shared_ptr<const Table>> Table::Split(uint64_t count) const {
  std::vector<std::shared_ptr<const Table>> slices;
  for (uint64_t part = 0; part < count; ++part) {
    const Range own = EvenPart(rows(), part, count);
    slices.push_back(SliceRows(shared_from_this(), own.begin, own.size(), 1));
  }
  return slices;
}

std::shared_ptr<const Table> Table::WithColumns(std::optional<std::vector<std::string>> columns,
                                                Schema schema) const {
  Opening again = opening();
  again.options.columns = std::move(columns);
  again.options.schema = std::move(schema);
  again.options.defaults.clear();
  again.keeps_payloads = false;
  return OpenTable(std::move(again));
}

}  // namespace headrace
