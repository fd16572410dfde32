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
    const std::vector<bool> has_strings = ReadColumns(in);
    ReadFields(in, has_strings);
    ReadPlaces(in, has_strings);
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

std::vector<bool> RowGroup::ReadColumns(ByteCursor& in) {
  footer_entry_.rows = in.VarintUpTo(UINT32_MAX, "the row count");
  if (footer_entry_.rows == 0) {
    version_ = static_cast<unsigned>(in.VarintUpTo(kPackVersion, "a row group's version"));
    if (version_ < 2) throw DataError("a row group has no rows");
    footer_entry_.salt = in.Read<uint32_t>("a row group's salt");
    footer_entry_.rows = in.VarintUpTo(UINT32_MAX, "the row count");
  }
  std::vector<bool> has_strings;
  for (size_t left = in.VarintUpTo(kMaxColumns, "the column count"); left > 0; --left) {
    StoredColumn& column = columns_.emplace_back();
    column.name = in.Text("a column's name");
    column.type = ReadType(in);
    has_strings.push_back(IsText(column.type.dtype) && in.VarintUpTo(1, "a dictionary flag") == 1);
  }
  return has_strings;
}

void RowGroup::ReadFields(ByteCursor& in, const std::vector<bool>& has_strings) {
  layout_ = PageLayout(version_,
                       static_cast<unsigned>(in.VarintUpTo(PageLayout::kMaxShift, "the page size")),
                       footer_entry_.rows);
  const auto next_field = [&](size_t count) {
    PageField field = layout_.Add(FieldFormat::Read(in, version_), count);
    field.file = &name();
    return field;
  };
  for (size_t i = 0; i < columns_.size(); ++i) {
    StoredColumn& column = columns_[i];
    const Layout layout(column.type);
    if (column.type.nullable) column.validity = next_field(1);
    if (layout.levels == 1 && has_strings[i]) {
      column.values = next_field(1);
    } else if (layout.levels > 0) {
      column.lists = next_field(1);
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

void RowGroup::ReadPlaces(ByteCursor in, const std::vector<bool>& has_strings) {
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
  for (size_t i = 0; i < columns_.size(); ++i) {
    StoredColumn& column = columns_[i];
    const Layout layout(column.type);
    for (size_t level = has_strings[i] ? 2 : 1; level < layout.levels; ++level) {
      column.inner_offsets.emplace_back(in, sizeof(int64_t), source_, body, salt);
    }
    if (has_strings[i]) {
      if (layout.levels > 1) column.array.emplace(in, sizeof(uint32_t), source_, body, salt);
      column.strings = std::make_unique<StringDictionary>(in, source_, body, salt);
    } else if (PlacementOf(layout) == Placement::kArray) {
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
