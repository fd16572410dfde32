#include "pack/writer.h"

#include "codec/array_encoder.h"
#include "column/serialize.h"
#include "pack/page.h"

namespace headrace {

EncodedGroup::EncodedGroup(const Batch& batch) : rows(batch.num_rows) {
  Buffer descriptor;
  AppendVarint(rows, descriptor);
  AppendVarint(batch.columns.size(), descriptor);
  std::vector<FieldInput> fields;
  std::vector<size_t> field_owners;
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const Column& column = *batch.columns[i];
    const Layout layout(column.type);
    columns.push_back(Summarize((*batch.schema)[i].name, column));
    AppendText(columns.back().name, descriptor);
    AppendType(column.type, descriptor);
    if (column.type.nullable) fields.push_back({DType::kBool, column.validity.data()});
    if (layout.levels > 0) fields.push_back({DType::kInt64, column.offsets[0].data(), 1, true});
    if (PlacementOf(layout) == Placement::kPage) {
      fields.push_back({column.type.dtype, column.values.data(), layout.width});
    }
    field_owners.resize(fields.size(), i);
  }

  const std::vector<uint64_t> field_sizes = EncodePages(fields, rows, descriptor, body);
  for (size_t i = 0; i < fields.size(); ++i)
    columns[field_owners[i]].stored_bytes += field_sizes[i];

  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const Column& column = *batch.columns[i];
    const size_t start = body.size();
    for (size_t level = 1; level < column.offsets.size(); ++level) {
      EncodeArray({DType::kInt64, column.offsets[level].bytes()}, {}, 1, descriptor, body);
    }
    if (PlacementOf(Layout(column.type)) == Placement::kArray) {
      EncodeArray({column.type.dtype, column.values.bytes()}, {}, 1, descriptor, body);
    }
    columns[i].stored_bytes += body.size() - start;
  }

  Seal(0, 0, descriptor);
  head.Append(AsBytes(kGroupMagic));
  head.AppendValue<uint64_t>(descriptor.size());
  Seal(0, 0, head);
  head.Append(descriptor.bytes());
}

PackWriter::PackWriter(Sink& sink, const Schema& schema) : sink_(sink) {
  std::vector<ColumnSummary> declared;
  for (const auto& [name, type] : schema) declared.push_back(Summarize(name, Column(type)));
  columns_.Add(declared, 0);

  Buffer header;
  header.Append(AsBytes(kPackMagic));
  header.AppendValue(kPackVersion);
  Seal(0, 0, header);
  sink_.Write(header.bytes());
}

void PackWriter::Write(const EncodedGroup& group) {
  columns_.Add(group.columns, group.rows);
  groups_.push_back({group.rows, group.head.size() + group.body.size()});
  sink_.Write(group.head.bytes());
  sink_.Write(group.body.bytes());
}

void PackWriter::Finish(PackMetadata metadata) {
  Buffer tail;
  PackFooter{columns_.columns(), std::move(groups_), std::move(metadata)}.AppendTo(tail);
  Seal(0, 0, tail);
  const size_t footer_size = tail.size();
  tail.AppendValue<uint64_t>(footer_size);
  Seal(footer_size, 0, tail);
  tail.Append(AsBytes(kPackMagic));
  sink_.Write(tail.bytes());
}

}  // namespace headrace
