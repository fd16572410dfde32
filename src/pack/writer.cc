#include "pack/writer.h"

#include "base/crc.h"

namespace headrace {

PackWriter::PackWriter(Sink& sink, const Schema& schema) : sink_(sink) {
  std::vector<ColumnSummary> declared;
  for (const auto& [name, type] : schema) declared.push_back(Summarize(name, Column(type)));
  columns_.Add(declared, 0);

  Buffer header;
  header.Append(AsBytes(kPackMagic));
  header.AppendValue(kPackVersion);
  AppendChecksum(0, 0, header);
  sink_.Write(header.bytes());
}

void PackWriter::Write(const EncodedGroup& group) {
  columns_.Add(group.columns, group.rows);
  const uint64_t offset = groups_.empty() ? kPackHeaderSize : groups_.back().place().end;
  const Buffer head = group.HeadAt(offset);
  groups_.push_back({group.rows, head.size() + group.body.size(), offset, group.salt});
  hash_.Add(group.hash);
  sink_.Write(head.bytes());
  sink_.Write(group.body.bytes());
}

void PackWriter::Finish(PackMetadata metadata, std::optional<uint64_t> fingerprint) {
  Buffer tail;
  PackFooter{columns_.columns(), std::move(groups_), std::move(metadata),
             fingerprint.value_or(hash_.value)}
      .AppendTo(tail);
  AppendChecksum(0, 0, tail);
  const size_t footer_size = tail.size();
  tail.AppendValue<uint64_t>(footer_size);
  AppendChecksum(footer_size, 0, tail);
  tail.Append(AsBytes(kPackMagic));
  sink_.Write(tail.bytes());
}

}  // namespace headrace
