#include "pack/format.h"

#include "column/serialize.h"

namespace headrace {

void PackFooter::AppendTo(Buffer& out) const {
  AppendVarint(columns.size(), out);
  for (const ColumnSummary& column : columns) AppendSummary(column, out);
  AppendVarint(groups.size(), out);
  for (const Group& group : groups) {
    AppendVarint(group.rows, out);
    AppendVarint(group.size, out);
  }
  AppendVarint(metadata.size(), out);
  for (const auto& [key, value] : metadata) {
    AppendText(key, out);
    AppendText(value, out);
  }
  out.AppendValue(fingerprint);
  for (const Group& group : groups) out.AppendValue(group.salt);
}

PackFooter PackFooter::Read(ByteCursor& in) {
  PackFooter footer;
  for (size_t left = in.VarintUpTo(kMaxColumns, "the column count"); left > 0; --left) {
    footer.columns.push_back(ReadSummary(in));
  }
  for (size_t left = in.Count("the row group count"); left > 0; --left) {
    const uint64_t rows = in.VarintUpTo(UINT32_MAX, "a row group's row count");
    footer.groups.push_back({rows, in.Varint("a row group's size")});
  }
  for (size_t left = in.Count("the metadata count"); left > 0; --left) {
    const std::string key(in.Text("a metadata key"));
    footer.metadata[key] = in.Text("a metadata value");
  }
  footer.fingerprint = in.Read<uint64_t>("the fingerprint");
  if (in.empty()) return footer;  // of version 1
  for (Group& group : footer.groups) group.salt = in.Read<uint32_t>("a row group's salt");
  return footer;
}

}  // namespace headrace
