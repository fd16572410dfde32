#include "views/sequences/lists.h"

#include "base/text.h"
#include "column/builder.h"
#include "column/interleave.h"
#include "table/batches.h"
#include "views/column_views.h"

namespace headrace {
namespace {

// One fetch of whole rows ends with the row that reaches either limit.
constexpr size_t kMostFetchedRows = 1024;
constexpr uint64_t kMostFetchedBytes = 2 << 20;

}  // namespace

Range ItemsOfRow(const Column& column, size_t row) {
  if (!column.IsValid(row)) return {};
  return column.type.shape.empty() ? Range{row, row + 1} : ItemsBelow(column, 0, {row, row + 1});
}

const Table& ListColumns::alone() const {
  return *alone_.Get([&] { return KeepColumns(*table_, fields_); });
}

ListColumns::Reader::Reader(const ListColumns& lists, uint64_t epoch)
    : lists_(lists), epoch_(epoch), in_place_(lists.table_->NewReader(epoch)) {}

void ListColumns::Reader::Measure(size_t column, std::span<const uint64_t> rows,
                                  uint64_t* lengths) {
  ListReader* const lists = in_place_->lists();
  if (lists != nullptr && lists->MeasureLists(lists_.fields_[column], rows, lengths)) return;
  for (; !rows.empty(); rows = rows.subspan(1)) {
    if (!FindFetched(rows[0])) {
      const std::span<const uint64_t> next = rows.first(std::min(rows.size(), kMostFetchedRows));
      Fetch({next.begin(), next.end()});
    }
    *lengths++ = ItemsOfRow(*fetched_.columns[column], *FindFetched(rows[0])).size();
  }
}

void ListColumns::Reader::Read(std::span<const Request> requests,
                               const std::function<uint64_t(uint64_t row)>& length_of) {
  std::vector<Request> left;
  for (const Request& request : requests) {
    if (!TryInPlace(request)) left.push_back(request);
  }
  while (true) {
    for (Request& request : left) ServeFetched(request, length_of);
    std::erase_if(left, [](const Request& request) { return request.parts.empty(); });
    if (left.empty()) return;
    std::vector<uint64_t> rows;
    for (const RowPart& part : left.front().parts) {
      if (rows.empty() || part.row != rows.back()) rows.push_back(part.row);
      if (rows.size() == kMostFetchedRows) break;
    }
    Fetch(std::move(rows));
  }
}

bool ListColumns::Reader::TryInPlace(const Request& request) {
  ListReader* const lists = in_place_->lists();
  if (lists == nullptr) return false;
  Column& out = *request.out;
  const size_t values = out.values.size();
  std::vector<size_t> offsets;
  for (const Buffer& level : out.offsets) offsets.push_back(level.size());
  if (lists->ReadListParts(lists_.fields_[request.column], request.parts, out)) return true;
  out.values.Resize(values);
  for (size_t level = 0; level < offsets.size(); ++level) out.offsets[level].Resize(offsets[level]);
  return false;
}

void ListColumns::Reader::Fetch(std::vector<uint64_t> rows) {
  if (!whole_) {
    fetched_ = EmptyBatch(lists_.alone().schema());
    whole_ = lists_.alone().NewReader(epoch_);
  }
  std::vector<uint64_t> sizes(rows.size());
  whole_->Measure(rows, sizes.data());
  const uint64_t fixed = FixedRowSize(*fetched_.schema);
  size_t count = 0;
  for (uint64_t total = 0; count < rows.size() && total < kMostFetchedBytes; ++count)
    total += fixed + sizes[count];
  rows.resize(count);
  std::ranges::sort(rows);
  rows.erase(std::ranges::unique(rows).begin(), rows.end());
  fetched_rows_.clear();  // should reading fail
  for (const auto& column : fetched_.columns) column->Clear();
  whole_->Read(rows, fetched_.columns);
  fetched_rows_ = std::move(rows);
}

std::optional<size_t> ListColumns::Reader::FindFetched(uint64_t row) const {
  const auto found = std::ranges::lower_bound(fetched_rows_, row);
  if (found == fetched_rows_.end() || *found != row) return std::nullopt;
  return found - fetched_rows_.begin();
}

void ListColumns::Reader::ServeFetched(Request& request,
                                       const std::function<uint64_t(uint64_t)>& length_of) const {
  for (auto& parts = request.parts; !parts.empty(); parts = parts.subspan(1)) {
    const auto [row, items] = parts.front();
    const std::optional<size_t> place = FindFetched(row);
    if (!place) return;
    const Column& column = *fetched_.columns[request.column];
    const Range whole = ItemsOfRow(column, *place);
    if (whole.size() != length_of(row)) {
      throw DataError(fmt::format("row {} has {}, expected {}; the files have changed", row,
                                  Counted(whole.size(), "value"), length_of(row)));
    }
    AppendItems(column, column.type.shape.empty() ? 0 : 1,
                {whole.begin + items.begin, whole.begin + items.end}, *request.out);
  }
}

}  // namespace headrace
