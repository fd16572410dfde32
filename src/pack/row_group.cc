#include "pack/row_group.h"

#include <algorithm>

#include "base/text.h"
#include "column/serialize.h"
#include "headrace/error.h"

namespace headrace {

RowGroup::RowGroup(const Source& source, uint64_t offset) : source_(source) {
  try {
    Buffer scratch;
    ByteCursor in = ReadHeader(offset, scratch);
    ReadColumns(in);
    ReadFields(in);
    ReadPlaces(in);
  } catch (const DataError& error) {
    throw error.Within({source.name(), offset});
  }
}

RowGroup::RowGroup(const Source& source, const PackFooter::Group& listed)
    : RowGroup(source, listed.offset) {
  const Location here{source.name(), listed.offset};
  if (footer_entry_.rows != listed.rows || footer_entry_.size != listed.size) {
    throw DataError(
        here, fmt::format("a row group has {} in {}, but the footer says {} in {}",
                          Counted(footer_entry_.rows, "row"), Counted(footer_entry_.size, "byte"),
                          listed.rows, listed.size));
  }
  if (footer_entry_.salt != listed.salt)
    throw DataError(here, "a row group is not the one that the footer lists, but another file's");
}

Schema RowGroup::SchemaAt(const Source& source, uint64_t offset) {
  RowGroup group(source);
  Buffer scratch;
  ByteCursor in = group.ReadHeader(offset, scratch);
  group.ReadColumns(in);
  Schema schema;
  for (const StoredColumn& column : group.columns_) schema.push_back({column.name, column.type});
  return schema;
}

ByteCursor RowGroup::ReadHeader(uint64_t offset, Buffer& scratch) {
  const ByteSpan header =
      StripChecksum(source_.View(offset, kGroupHeaderSize, scratch), 0, "row group header");
  if (!AsText(header).starts_with(kGroupMagic)) throw DataError("expected a row group here");
  const auto size = Load<uint64_t>(header.data() + kGroupMagic.size());
  footer_entry_ = {0, kGroupHeaderSize + size, offset};
  return ByteCursor(StripChecksum(source_.View(offset + kGroupHeaderSize, size, scratch), 0,
                                  "row group descriptor"));
}

void RowGroup::ReadColumns(ByteCursor& in) {
  footer_entry_.rows = in.VarintUpTo(UINT32_MAX, "the row count");
  if (footer_entry_.rows == 0) {
    version_ = static_cast<unsigned>(in.VarintUpTo(kPackVersion, "a row group's version"));
    if (version_ < 2) throw DataError("a row group has no rows");
    footer_entry_.salt = in.Read<uint32_t>("a row group's salt");
    footer_entry_.rows = in.VarintUpTo(UINT32_MAX, "the row count");
  }
  for (size_t left = in.VarintUpTo(kMaxColumns, "the column count"); left > 0; --left) {
    StoredColumn& column = columns_.emplace_back();
    column.name = in.Text("a column's name");
    column.type = ReadType(in);
    column.items = ItemLayout(column.type);
    const bool is_text = IsText(column.type.dtype);
    if (version_ == 1 ? !is_text : PlacementOf(Layout(column.type)) != Placement::kArray) continue;
    const Sharing last = version_ == 1 ? Sharing::kDictionary : Sharing::kLists;
    column.sharing = static_cast<Sharing>(
        in.VarintUpTo(static_cast<uint64_t>(last), "a column's kind of sharing"));
    if (column.sharing == Sharing::kDictionary && !is_text)
      throw DataError("a column of numbers has a dictionary of strings");
  }
}

void RowGroup::ReadFields(ByteCursor& in) {
  layout_ = PageLayout(version_,
                       static_cast<unsigned>(in.VarintUpTo(PageLayout::kMaxShift, "the page size")),
                       footer_entry_.rows);
  const auto next_field = [&](size_t count) {
    PageField field = layout_.Add(FieldFormat::Read(in, version_), count);
    field.file = &name();
    return field;
  };
  for (StoredColumn& column : columns_) {
    const Layout layout(column.type);
    if (column.type.nullable) column.validity = next_field(1);
    if (layout.levels > (column.sharing == Sharing::kDictionary ? 1 : 0))
      column.lists = next_field(1);
    if (column.sharing != Sharing::kNothing && layout.levels <= 1) {
      column.values = next_field(1);
    } else if (PlacementOf(layout) == Placement::kPage) {
      FieldMap map = FieldMap::Read(in, layout.value_size);
      column.values = next_field(layout.width);
      column.values.is_plain &= map.encoding() == EncodingId::kRaw;
      column.values.map = std::move(map);
    }
  }
  for (uint64_t page = 0; layout_.has_tails() && page < layout_.pages(); ++page)
    layout_.AddTail(in.VarintUpTo(INT32_MAX, "the size of a page's tail"));
}

void RowGroup::ReadPlaces(ByteCursor in) {
  Range body{footer_entry_.place().end, source_.size()};
  const uint32_t salt = footer_entry_.salt;
  if (layout_.StartOf(layout_.pages()) > body.size())
    throw DataError("a row group's pages do not fit in the file");
  pages_start_ = std::exchange(body.begin, body.begin + layout_.StartOf(layout_.pages()));
  if (source_.memory() != nullptr && body.size() >= PageLayout::kSlack) {
    pages_ = source_.memory() + pages_start_;
    checked_ = CheckedSet(layout_.pages());
  }

  for (StoredColumn& column : columns_) {
    if (FieldMap& map = column.values.map; map.needs_array())
      map.SetArray({in, SizeOf(column.type.dtype), source_, body, salt});
  }
  for (StoredColumn& column : columns_) {
    const Layout layout(column.type);
    const bool has_strings = column.sharing == Sharing::kDictionary;
    for (size_t level = has_strings ? 2 : 1; level < layout.levels; ++level) {
      column.inner_offsets.emplace_back(in, sizeof(int64_t), source_, body, salt);
    }
    if (has_strings) {
      if (layout.levels > 1) column.array.emplace(in, sizeof(uint32_t), source_, body, salt);
      column.strings = std::make_unique<StringDictionary>(in, source_, body, salt);
    } else if (PlacementOf(layout) == Placement::kArray) {
      if (column.sharing == Sharing::kLists && layout.levels > 1)
        column.starts.emplace(in, sizeof(int64_t), source_, body, salt);
      column.array.emplace(in, layout.value_size, source_, body, salt);
    }
  }
  if (std::ranges::count(in.rest(), std::byte{0}) != std::ssize(in.rest()))
    throw DataError("a row group has bytes that no column uses");
  footer_entry_.size = body.begin - footer_entry_.offset;
}

const std::byte* RowGroup::FetchPage(uint64_t page, Buffer& scratch) const {
  const Range place = PlaceOfPage(page);
  try {
    ByteSpan bytes;
    if (in_memory()) {
      bytes = {PageInPlace(page), place.size()};
    } else {
      scratch.Resize(place.size());
      source_.Read(place.begin, scratch.As<std::byte>());
      bytes = scratch.bytes();
    }
    return StripChecksum(bytes, footer_entry_.salt + page, "page").data();
  } catch (const DataError& error) {
    throw error.Within({source_.name(), place.begin});
  }
}

}  // namespace headrace
