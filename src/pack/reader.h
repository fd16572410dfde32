#pragma once

#include <atomic>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/partition.h"
#include "codec/array_gather.h"
#include "headrace/batch.h"
#include "headrace/error.h"
#include "io/read_plan.h"
#include "pack/field_reader.h"
#include "pack/file.h"
#include "pack/row_group.h"

namespace headrace {

// The rows of some packs, one after another, as the columns of `schema`. A row group is parsed only
// when one of its rows is first read. Any number of PackCursors may share one PackSet.
class PackSet {
 public:
  PackSet(std::vector<PackFile> files, Schema schema);
  PackSet(const PackSet&) = delete;
  PackSet& operator=(const PackSet&) = delete;
  ~PackSet();

  [[nodiscard]] const std::vector<PackFile>& files() const { return files_; }
  [[nodiscard]] uint64_t rows() const { return rows_.total(); }

 private:
  friend class PackCursor;

  // A row group, matched with the schema.
  struct Group {
    RowGroup stored;
    std::vector<const StoredColumn*> columns{};  // for each field of the schema
    bool is_exact = true;                        // every column has its field's type
  };

  struct Slot {
    const PackFile* file = nullptr;
    const PackFooter::Group* listed = nullptr;
    uint64_t first_row_in_file = 0;
    mutable std::atomic<const Group*> loaded = nullptr;
  };

  [[nodiscard]] const Group& GroupAt(size_t index) const {
    const Group* group = slots_[index].loaded.load(std::memory_order_acquire);
    return group != nullptr ? *group : LoadGroup(index);
  }
  [[nodiscard]] const Group& LoadGroup(size_t index) const;
  [[nodiscard]] Location Locate(uint64_t row) const;

  std::vector<PackFile> files_;
  Schema schema_;
  std::unordered_map<std::string_view, size_t> positions_;
  StoredColumn absent_;  // stands in for a column that a group lacks
  Partition rows_;
  std::vector<Slot> slots_;
  bool is_remote_ = false;  // whether any of the files is remote
};

// Reads rows, in any order and with repeats, on one thread. Methods throw DataError.
class PackCursor {
 public:
  // `packs` must outlive the cursor.
  explicit PackCursor(const PackSet& packs);

  // Appends to `columns`, which have the types of the set's schema. Rows must be in range.
  void Read(std::span<const uint64_t> rows, std::span<const std::shared_ptr<Column>> columns);

  // Writes how many bytes each row's lists take once decoded, without decoding their values.
  void Measure(std::span<const uint64_t> rows, uint64_t* sizes);

  // Where one row's list, or a part of it, is stored.
  struct List {
    const StoredColumn* column;
    Range items;  // counted across the row group
  };
  // Sets `lists` to where each row's list in `field` lies. Returns false unless every row is stored
  // with the field's dimensions.
  bool FindLists(size_t field, std::span<const uint64_t> rows, std::vector<List>& lists);

  // Appends the items of `lists`, which belong to `rows` of `field`, to the innermost dimensions of
  // `out`. Returns false unless they lie in arrays and need at most a cast of numbers.
  bool ReadLists(size_t field, std::span<const uint64_t> rows, std::span<const List> lists,
                 Column& out);

 private:
  // Rows are read a block at a time and column by column, which keeps their pages in the L1 cache
  // and each inner loop to one type.
  static constexpr size_t kBlockRows = FieldReader::kMostRows;

  struct Row {
    PageRow at;
    const PackSet::Group* group;
    const StoredColumn* const* columns;  // the group's, with one load fewer
  };

  // How much of each row to fetch: only its page, also its offsets, or also its values.
  enum class Depth : uint8_t { kPages, kOffsets, kValues };
  // If a pack is remote or on a busy disk, fetches the bytes of `rows`, in a few rounds of
  // requests.
  [[nodiscard]] ReadPlan FetchRows(std::span<const uint64_t> rows, Depth depth);
  // Does the same for the chunks of `lists`, which belong to `rows`.
  [[nodiscard]] ReadPlan FetchLists(std::span<const uint64_t> rows, std::span<const List> lists);
  void FetchPages(std::span<const uint64_t> rows, ReadPlan& plan);
  void FetchArrays(std::vector<List> lists, Depth depth, ReadPlan& plan);

  void FindRows(std::span<const uint64_t> rows);
  // Returns the range of the row's items in the first dimension. A damaged one may be reversed.
  Range ItemsOf(const Row& row, const StoredColumn& stored) {
    const uint64_t first = row.at.number * stored.items.in_row;
    const Range items = stored.items.has_offsets ? fields_.GetList(row.at, stored.lists)
                                                 : Range{first, first + stored.items.in_row};
    if (stored.sharing != Sharing::kLists || stored.starts) [[likely]]
      return items;
    const uint64_t start = start_fields_.Get(row.at, stored.values);
    return {start, start + items.size()};
  }
  void ReadConverting(std::span<const uint64_t> rows, size_t field, Column& out);
  void ReadNumbers(std::span<const Row> rows, size_t field, const Layout& layout, Column& out);
  void ReadAsStored(std::span<const Row> rows, size_t field, Column& out);
  // `list` holds the items of so many `rows`.
  void ReadArrays(List list, size_t rows, Column& out);

  // Queues the values of `list`, whose items are the innermost ones.
  void GatherValues(List list);

  // Returns the offsets of `lists` in one of the column's inner levels, and the one after them.
  std::span<const uint64_t> ReadOffsets(const ChunkedArray& level, Range lists);
  // Returns the items that `lists` hold together, from only the first and last of those offsets.
  Range ItemsBelow(const ChunkedArray& level, Range lists);
  // Returns the items of each of the innermost `lists` of a column that has `starts`.
  std::span<const List> FindShared(const StoredColumn& stored, Range lists,
                                   std::span<const uint64_t> offsets);
  std::span<const uint32_t> ReadRanks(const StoredColumn& stored, Range items);

  const PackSet& packs_;
  std::vector<Row> block_;
  bool block_is_exact_ = true;
  std::vector<Buffer> pages_;
  FieldReader fields_;
  FieldReader start_fields_;  // apart, since a FieldReader keeps the decoded list of only one field
  Buffer offsets_;
  Buffer starts_;
  std::vector<List> shared_;
  Buffer uncast_;
  ArrayGather gather_;  // the values that ReadArrays() has yet to append
  CodecScratch scratch_;
};

}  // namespace headrace
