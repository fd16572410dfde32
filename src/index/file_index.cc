#include "index/file_index.h"

namespace headrace {

const std::shared_ptr<const Schema>& FileIndex::schema() {
  static const auto kSchema = std::make_shared<const Schema>(Schema{
      {"offset", {DType::kUInt64}}, {"size", {DType::kUInt32}}, {"check", {DType::kUInt32}}});
  return kSchema;
}

const std::shared_ptr<const Schema>& FileIndex::seek_schema() {
  static const auto kSchema = std::make_shared<const Schema>(
      Schema{{"rows_since_seek", {DType::kUInt64}}, {"seek", {DType::kBytes}}});
  return kSchema;
}

void FileIndex::Notes::AppendTo(const RecordFile& file, Buffer& out) const {
  survey.AppendTo(file.framing->contents, out);
  AppendVarint(offsets.hash, out);
  out.AppendValue(content);
  AppendVarint(damage.size(), out);
  for (const Damage& each : damage) {
    AppendVarint(each.offset, out);
    AppendVarint(each.size, out);
    AppendText(each.problem, out);
  }
}

FileIndex::Notes FileIndex::Notes::Read(const RecordFile& file, ByteCursor& in) {
  Notes notes{Survey::Read(file.framing->contents, in), {}};
  notes.offsets = {notes.survey.records, in.Varint("a hash")};
  notes.content = in.Read<ListHash>("a hash");
  for (size_t left = in.Count("the damage count"); left > 0; --left) {
    notes.damage.push_back({file.name(), in.Varint("an offset"), in.Varint("a size"),
                            std::string(in.Text("a message"))});
  }
  return notes;
}

FileIndex::FileIndex(PackFile stored, Bundle files) : pack(std::move(stored)) {
  PackMetadata metadata = std::exchange(pack.footer.metadata, {});
  ByteCursor in(AsBytes(metadata["notes"]));
  notes = Notes::Read(files[0], in);
  if (files.size() == 1) {
    members = {{pack.rows, notes.damage.size()}};
    return;
  }
  ByteCursor listed(AsBytes(metadata[std::string(kMembersKey)]));
  uint64_t rows = pack.rows;
  std::span<Damage> damage = notes.damage;
  for (const RecordFile& file : files) {
    const Member member{listed.VarintUpTo(rows, "a record count"),
                        listed.VarintUpTo(damage.size(), "a damage count")};
    for (Damage& own : damage.first(member.damage)) own.file = file.name();
    damage = damage.subspan(member.damage);
    rows -= member.rows;
    members.push_back(member);
  }
  if (rows > 0) throw DataError("the index has records of no file");
}

}  // namespace headrace
