#include "views/sequences/sequence_builder.h"

#include <numeric>
#include <ranges>

#include "base/text.h"
#include "column/builder.h"
#include "cuda/gather.h"

namespace headrace {
namespace {

using Number = std::variant<int64_t, double>;
using NumberByName = std::map<std::string, Number>;

uint64_t BitsOf(Number number, const Field& field, std::string_view argument) {
  const Default value = std::visit([](auto own) { return Default(std::vector{own}); }, number);
  try {
    const Column row = DefaultRow({field.type.dtype, {}, false, value});
    uint64_t bits = 0;
    std::memcpy(&bits, row.values.data(), row.values.size());
    return bits;
  } catch (const DataError& error) {
    throw UsageError(fmt::format(
        "{0} does not fit column {1}: {2}; give {0} as a dict with a value for each column",
        argument, Quoted(field.name), error.problem()));
  }
}

// Returns the bits of `value` for each of `fields`. `otherwise` is for those that a map leaves out.
std::vector<uint64_t> BitsByColumn(const ColumnValue& value, const Schema& fields,
                                   std::string_view argument, std::optional<Number> otherwise) {
  NumberByName numbers;
  if (const auto* by_name = std::get_if<NumberByName>(&value)) numbers = *by_name;
  if (const auto* integer = std::get_if<int64_t>(&value)) otherwise = *integer;
  if (const auto* decimal = std::get_if<double>(&value)) otherwise = *decimal;
  std::vector<uint64_t> bits;
  for (const Field& field : fields) {
    const auto own = numbers.extract(field.name);
    if (!own && !otherwise)
      throw UsageError(fmt::format("{} has no value for column {}", argument, Quoted(field.name)));
    bits.push_back(BitsOf(own ? own.mapped() : *otherwise, field, argument));
  }
  if (!numbers.empty()) {
    throw UsageError(fmt::format("{} names column {}, which is not one of {}", argument,
                                 Quoted(numbers.begin()->first), ListNames(fields)));
  }
  return bits;
}

void CheckSequences(const SequenceColumns& columns, const Schema& schema, std::string_view view) {
  if (columns.fields.empty()) throw UsageError(fmt::format("{} needs one or more columns", view));
  for (const size_t field : columns.fields) {
    const auto& [name, type] = schema[field];
    if (IsNumber(type.dtype) && type.shape.size() <= 1) continue;
    throw UsageError(
        fmt::format("{} needs a list of numbers in each row, but column {} is {}; {}", view,
                    Quoted(name), ToString(type),
                    type.shape.empty() ? "map turns text into tokens" : "steps takes any list"));
  }
  if (columns.length == 0 || columns.length > kMaxFixedValues)
    throw UsageError(fmt::format("length must be from 1 to 2^31, got {}", columns.length));
}

}  // namespace

SequenceColumns SequenceColumns::Choose(const Schema& schema, const std::vector<std::string>& names,
                                        uint64_t length, const std::optional<ColumnValue>& eos,
                                        const ColumnValue& fill, std::string_view view) {
  SequenceColumns columns{length};
  for (const std::string& name : names) columns.fields.push_back(FindField(schema, name));
  CheckSequences(columns, schema, view);
  const Schema chosen = columns.FieldsOf(schema);
  CheckNewSchema(chosen, view);
  if (eos) columns.eos = BitsByColumn(*eos, chosen, "eos", std::nullopt);
  columns.fill = BitsByColumn(fill, chosen, "fill", 0);
  return columns;
}

void SequenceColumns::WarnOfLostTargets(const Schema& schema,
                                        std::vector<std::string>& warnings) const {
  for (size_t field = 0; field < schema.size(); ++field) {
    const auto& [name, type] = schema[field];
    const bool is_mask =
        (name.ends_with("mask") || name.ends_with("masks")) && name != "attention_mask";
    if ((name != "labels" && !is_mask) || type.shape.empty() ||
        type.shape != schema[fields[0]].type.shape || std::ranges::count(fields, field) > 0)
      continue;
    warnings.push_back(fmt::format(
        "column {} is left out of the sequences, so a model would train on every token; list it "
        "with the tokens, or drop it first with select_columns",
        Quoted(name)));
  }
}

void SequenceColumns::Save(Buffer& out) const {
  AppendVarint(length, out);
  AppendVarint(eos.empty() ? 0 : 1, out);
  AppendVarint(fields.size(), out);
  for (size_t column = 0; column < fields.size(); ++column) {
    AppendVarint(fields[column], out);
    AppendVarint(fill[column], out);
    if (!eos.empty()) AppendVarint(eos[column], out);
  }
}

SequenceColumns SequenceColumns::Restore(const Schema& schema, ByteCursor& in) {
  SequenceColumns columns{in.Varint("a length")};
  const bool has_eos = in.VarintUpTo(1, "a flag") == 1;
  for (size_t left = in.Count("a number of columns"); left > 0; --left) {
    const size_t field = columns.fields.emplace_back(in.Varint("a column"));
    if (field >= schema.size()) ThrowUnfitParts();
    const uint64_t most = schema[field].type.dtype == DType::kBool ? 1 : UINT64_MAX;
    columns.fill.push_back(in.VarintUpTo(most, "a value"));
    if (has_eos) columns.eos.push_back(in.VarintUpTo(most, "a value"));
  }
  CheckSequences(columns, schema, "a serialized view");
  return columns;
}

Schema SequenceColumns::FieldsOf(const Schema& schema) const {
  Schema chosen;
  for (const size_t field : fields) {
    chosen.push_back(
        {schema[field].name, {schema[field].type.dtype, {static_cast<int64_t>(length)}}});
  }
  return chosen;
}

void SequenceColumns::AddPositionFields(Schema& schema) const {
  for (const char* name : {"position_ids", "segment_ids"})
    schema.push_back({name, {DType::kInt32, {static_cast<int64_t>(length)}}});
}

SequenceBuilder::SequenceBuilder(const SequenceColumns& columns, const ListColumns& lists,
                                 uint64_t epoch, std::function<uint64_t(uint64_t row)> length_of)
    : columns_(columns), reader_(lists, epoch), length_of_(std::move(length_of)) {}

void SequenceBuilder::Clear() {
  parts_.clear();
  stretches_.clear();
  sequences_ = read_values_ = used_ = 0;
}

void SequenceBuilder::AddPiece(uint64_t row, Range items, bool continues) {
  const uint32_t segment = used_ == 0 ? 1 : stretches_.back().segment + (continues ? 0 : 1);
  used_ += items.size();
  const bool has_eos = !columns_.eos.empty() && items.end > length_of_(row);
  if (has_eos) --items.end;
  if (items.size() > 0) parts_.push_back({row, items});
  read_values_ += items.size();
  stretches_.push_back({static_cast<uint32_t>(items.size()), 0, segment, has_eos});
}

void SequenceBuilder::EndSequence() {
  stretches_.back().padding = static_cast<uint32_t>(columns_.length - std::exchange(used_, 0));
  ++sequences_;
}

template <class T>
void SequenceBuilder::Spread(T* values, T eos, T fill) const {
  const T* from = values + read_values_;
  T* to = values + sequences_ * columns_.length;
  for (const Stretch& stretch : stretches_ | std::views::reverse) {
    if (to == from) return;
    std::fill_n(to -= stretch.padding, stretch.padding, fill);
    if (stretch.has_eos) *--to = eos;
    std::memmove(to -= stretch.values, from -= stretch.values, stretch.values * sizeof(T));
  }
}

void SequenceBuilder::AppendValues(std::span<const std::shared_ptr<Column>> out) {
  std::vector<ListColumns::Request> requests;
  for (size_t column = 0; column < columns_.fields.size(); ++column)
    requests.push_back({column, parts_, out[column].get()});
  reader_.Read(requests, length_of_);
  const uint64_t total = sequences_ * columns_.length;
  for (const auto& [column, parts, own] : requests) {
    own->rows += sequences_;
    const uint64_t eos = columns_.eos.empty() ? 0 : columns_.eos[column];
    const uint64_t fill = columns_.fill[column];
    Buffer& values = own->values;
    VisitUnsigned(SizeOf(own->type.dtype), [&]<class T>(T) {
      Spread(values.Extend<T>(total - read_values_) - read_values_, static_cast<T>(eos),
             static_cast<T>(fill));
    });
  }
}

void SequenceBuilder::GatherValues(const Schema& schema, cuda::Gather& gather) {
  for (size_t column = 0; column < columns_.fields.size(); ++column) {
    Column skeleton(schema[column].type);
    skeleton.rows = sequences_;
    RequireOnDevice(reader_.table().lists_on_device())
        .GatherListParts(columns_.fields[column], parts_, std::move(skeleton), gather);
  }
}

void SequenceBuilder::AppendPositions(Column& position_ids, Column& segment_ids) const {
  position_ids.rows += sequences_;
  segment_ids.rows += sequences_;
  auto* positions = position_ids.values.Extend<uint32_t>(sequences_ * columns_.length);
  auto* segments = segment_ids.values.Extend<uint32_t>(sequences_ * columns_.length);
  uint64_t used = 0;
  for (const Stretch& stretch : stretches_) {
    const uint32_t count = stretch.values + (stretch.has_eos ? 1 : 0);
    const bool continues = used > 0 && segments[-1] == stretch.segment;
    std::iota(positions, positions + count, continues ? positions[-1] + 1 : 0);
    positions = std::fill_n(positions + count, stretch.padding, 0);
    segments = std::fill_n(std::fill_n(segments, count, stretch.segment), stretch.padding, 0);
    used += count + stretch.padding;
    if (used == columns_.length) used = 0;
  }
}

}  // namespace headrace
