#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "codec/chunked_array.h"
#include "pack/format.h"
#include "pack/page.h"
#include "pack/string_dictionary.h"

namespace headrace {

// Where one column of a row group lies. The parts that its type does not call for are unused.
struct StoredColumn {
  PageField validity;
  PageField lists;
  PageField values;
  FieldMap map;
  std::vector<ChunkedArray> inner_offsets;  // for each level but the first
  std::optional<ChunkedArray> array;
  // If text has one, its last level is left out, and `values` or `array` holds uint32 ranks.
  std::unique_ptr<const StringDictionary> strings;
  std::string name;
  Feature type;
};

// A row group whose descriptor has been read. Const methods may run on many threads at once.
class RowGroup {
 public:
  // `source` must outlive this. Throws DataError.
  RowGroup(const Source& source, uint64_t offset);
  // The same, which must agree with what the footer says.
  RowGroup(const Source& source, Range place, uint64_t rows);

  // Of the group at `offset`, of which only the descriptor need be there. Throws DataError.
  static Schema SchemaAt(const Source& source, uint64_t offset);

  [[nodiscard]] const PackFooter::Group& footer_entry() const { return footer_entry_; }
  [[nodiscard]] const std::string& name() const { return source_.name(); }
  [[nodiscard]] const std::vector<StoredColumn>& columns() const { return columns_; }
  [[nodiscard]] const PageLayout& layout() const { return layout_; }
  [[nodiscard]] bool in_memory() const { return pages_ != nullptr; }

  // Where a page lies if in_memory(). Check it before reading it.
  [[nodiscard]] const std::byte* PageInPlace(uint64_t page) const {
    return pages_ + page * page_size_;
  }
  void CheckInPlace(uint64_t page) const {
    if (checked_.Has(page)) [[likely]]
      return;
    Buffer unused;
    FetchPage(page, unused);
    checked_.Add(page);
  }

  [[nodiscard]] Range PlaceOfPage(uint64_t page) const {
    const uint64_t start = pages_place_.begin + page * page_size_;
    return {start, start + std::min(page_size_, pages_place_.end - start)};
  }
  // A checked page, in `scratch` unless in_memory().
  const std::byte* FetchPage(uint64_t page, Buffer& scratch) const;

 private:
  explicit RowGroup(const Source& source) : source_(source) {}

  // The first returns the descriptor, and the second says which columns have a dictionary.
  ByteCursor ReadHeader(uint64_t offset, Buffer& scratch);
  std::vector<bool> ReadColumns(ByteCursor& in);
  void ReadPlaces(ByteCursor in, const std::vector<bool>& has_strings);

  const Source& source_;
  PackFooter::Group footer_entry_{0, 0};
  std::vector<StoredColumn> columns_;
  PageLayout layout_{0};
  Range pages_place_;
  uint64_t page_size_ = 0;
  const std::byte* pages_ = nullptr;
  CheckedSet checked_;
};

}  // namespace headrace
