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
  std::vector<ChunkedArray> inner_offsets;  // for each level but the first
  std::optional<ChunkedArray> array;
  // The dictionary of a text column, if it has one. The last level of offsets is then left out, and
  // `values` or `array` holds uint32 ranks.
  std::unique_ptr<const StringDictionary> strings;
  // Where each innermost list starts in `array`, if lists are shared and a row can have several.
  // If it has only one, `values` holds the start.
  std::optional<ChunkedArray> starts;
  ItemLayout items;
  Sharing sharing = Sharing::kNothing;
  std::string name;
  Feature type;
};

// A row group whose descriptor has been read. Const methods may run on many threads at once.
class RowGroup {
 public:
  // Reads the group at `offset`. `source` must outlive the RowGroup. Throws DataError.
  RowGroup(const Source& source, uint64_t offset);
  // Reads a group that the footer lists. Also throws DataError unless it is as `listed`.
  RowGroup(const Source& source, const PackFooter::Group& listed);

  // Returns the schema of the group at `offset`. Only its header and descriptor need be intact.
  // Throws DataError.
  static Schema SchemaAt(const Source& source, uint64_t offset);

  // Returns the group's row count, size and offset, as a footer would list them.
  [[nodiscard]] const PackFooter::Group& footer_entry() const { return footer_entry_; }
  [[nodiscard]] const std::string& name() const { return source_.name(); }
  [[nodiscard]] const std::vector<StoredColumn>& columns() const { return columns_; }
  [[nodiscard]] const PageLayout& layout() const { return layout_; }
  [[nodiscard]] bool in_memory() const { return pages_ != nullptr; }

  // Returns a page's address, if in_memory(). Call CheckInPlace() before reading the page.
  [[nodiscard]] const std::byte* PageInPlace(uint64_t page) const {
    return pages_ + layout_.StartOf(page);
  }
  // Verifies the checksum of a page in memory, unless it has passed before. Throws DataError.
  void CheckInPlace(uint64_t page) const {
    if (checked_.Has(page)) [[likely]]
      return;
    Buffer unused;
    FetchPage(page, unused);
    checked_.Add(page);
  }

  [[nodiscard]] Range PlaceOfPage(uint64_t page) const {
    return {pages_start_ + layout_.StartOf(page), pages_start_ + layout_.StartOf(page + 1)};
  }
  // Verifies a page and returns its bytes, which are read into `scratch` unless in_memory().
  const std::byte* FetchPage(uint64_t page, Buffer& scratch) const;

 private:
  explicit RowGroup(const Source& source) : source_(source) {}

  // Verifies the group's header and descriptor, and returns a cursor over the descriptor.
  ByteCursor ReadHeader(uint64_t offset, Buffer& scratch);
  // Reads the row count and the columns.
  void ReadColumns(ByteCursor& in);
  void ReadFields(ByteCursor& in);
  void ReadPlaces(ByteCursor in);

  const Source& source_;
  PackFooter::Group footer_entry_{0, 0};
  std::vector<StoredColumn> columns_;
  unsigned version_ = 1;
  PageLayout layout_;
  uint64_t pages_start_ = 0;
  const std::byte* pages_ = nullptr;
  CheckedSet checked_;
};

}  // namespace headrace
