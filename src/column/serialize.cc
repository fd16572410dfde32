#include "column/serialize.h"

#include <array>

#include "base/crc.h"
#include "base/text.h"
#include "column/types.h"
#include "column/whole.h"
#include "headrace/error.h"

namespace headrace {
namespace {

constexpr std::array kCounts = {&ColumnSummary::present,      &ColumnSummary::values,
                                &ColumnSummary::fewest,       &ColumnSummary::most,
                                &ColumnSummary::stored_bytes, &ColumnSummary::decoded_bytes};

uint32_t ReleaseMark() { return Crc32c(AsBytes(HEADRACE_VERSION)); }

}  // namespace

void AppendType(const Feature& type, Buffer& out) {
  AppendVarint(static_cast<uint64_t>(type.dtype), out);
  AppendVarint(type.nullable ? 1 : 0, out);
  AppendVarint(type.shape.size(), out);
  for (const int64_t length : type.shape) AppendVarint(static_cast<uint64_t>(length + 1), out);
}

Feature ReadType(ByteCursor& in) {
  Feature type;
  type.dtype =
      static_cast<DType>(in.VarintUpTo(static_cast<uint64_t>(DType::kJson), "a dtype code"));
  type.nullable = in.VarintUpTo(1, "a nullable flag") != 0;
  type.shape.resize(in.VarintUpTo(kMaxRank, "a rank"));
  for (int64_t& length : type.shape) {
    length = static_cast<int64_t>(in.VarintUpTo(kMaxFixedValues + 1, "a dimension")) - 1;
  }
  if (const std::string_view problem = TypeProblem(type); !problem.empty())
    throw DataError(problem);
  return type;
}

void AppendSummary(const ColumnSummary& column, Buffer& out) {
  AppendText(column.name, out);
  AppendType(column.type, out);
  for (const auto count : kCounts) AppendVarint(column.*count, out);
  AppendVarint(column.encodings.size(), out);
  for (const std::string& name : column.encodings) AppendText(name, out);
}

ColumnSummary ReadSummary(ByteCursor& in) {
  ColumnSummary column{std::string(in.Text("a column's name")), ReadType(in)};
  if (!IsUtf8(column.name)) throw DataError("a column's name is not UTF-8");
  for (const auto count : kCounts) column.*count = in.Varint("a column's summary");
  for (size_t left = in.Count("the number of encodings"); left > 0; --left) {
    const std::string_view name = in.Text("an encoding's name");
    if (!IsUtf8(name)) throw DataError("an encoding's name is not UTF-8");
    column.encodings.emplace(name);
  }
  return column;
}

void AppendRelease(Buffer& out) { out.AppendValue(ReleaseMark()); }

void CheckRelease(ByteCursor& in, std::string_view what) {
  if (in.Read<uint32_t>("a release's mark") == ReleaseMark()) return;
  throw DataError(fmt::format(
      "the {} was pickled or serialized by another release than this one, {}; only files and a "
      "loader's state are kept across releases",
      what, HEADRACE_VERSION));
}

void AppendDefault(const Default& values, Buffer& out) {
  AppendVarint(values.index(), out);
  std::visit(
      [&]<class T>(const std::vector<T>& list) {
        AppendVarint(list.size(), out);
        for (const T& value : list) {
          if constexpr (std::is_arithmetic_v<T>) {
            out.AppendValue(value);
          } else {
            AppendText(value, out);
          }
        }
      },
      values);
}

Default ReadDefault(ByteCursor& in) {
  const std::array<Default, 3> kinds = {std::vector<int64_t>(), std::vector<double>(),
                                        std::vector<std::string>()};
  Default values = kinds[in.VarintUpTo(kinds.size() - 1, "a default's kind")];
  std::visit(
      [&]<class T>(std::vector<T>& list) {
        list.resize(in.Count("a default's length"));
        for (T& value : list) {
          if constexpr (std::is_arithmetic_v<T>) {
            value = in.Read<T>("a default");
          } else {
            value = in.Text("a default");
          }
        }
      },
      values);
  return values;
}

void AppendSchema(const Schema& schema, Buffer& out) {
  AppendVarint(schema.size(), out);
  for (const auto& [name, type] : schema) {
    AppendText(name, out);
    AppendType(type, out);
    AppendVarint(type.default_value ? 1 : 0, out);
    if (type.default_value) AppendDefault(*type.default_value, out);
  }
}

Schema ReadSchema(ByteCursor& in) {
  Schema schema(in.Count("the column count"));
  for (auto& [name, type] : schema) {
    name = in.Text("a column's name");
    type = ReadType(in);
    if (in.Varint("a flag") != 0) type.default_value = ReadDefault(in);
  }
  return schema;
}

void AppendColumn(const Column& column, Buffer& out) {
  AppendRelease(out);
  AppendType(column.type, out);
  AppendVarint(column.rows, out);
  AppendSized(column.validity.bytes(), out);
  for (const Buffer& level : column.offsets) AppendSized(level.bytes(), out);
  AppendSized(column.values.bytes(), out);
}

Column ReadColumn(ByteCursor& in) {
  CheckRelease(in, "column");
  Column column(ReadType(in));
  column.rows = in.Varint("the row count");
  column.validity.Append(in.Sized("validity"));
  for (Buffer& level : column.offsets) {
    level.Clear();
    level.Append(in.Sized("offsets"));
  }
  column.values.Append(in.Sized("values"));
  if (!IsWhole(column)) throw DataError("a serialized column's offsets do not fit its values");
  return column;
}

}  // namespace headrace
