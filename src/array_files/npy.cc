#include "array_files/npy.h"

#include <algorithm>
#include <array>
#include <set>

#include "array_files/python_literal.h"
#include "base/byte_cursor.h"
#include "base/text.h"
#include "column/builder.h"
#include "column/choice.h"
#include "headrace/error.h"
#include "io/text_lines.h"

namespace headrace {
namespace {

using Kind = PythonLiteral::Kind;
using Part = NpyFile::Part;

constexpr uint64_t kLargestHeader = 4 << 20;
constexpr uint64_t kLargestRow = uint64_t{1} << 31;

// Multiplies two sizes within one row. Throws DataError if the result is over kLargestRow.
uint64_t Times(uint64_t a, uint64_t b) {
  if (std::max(a, b) > kLargestRow || a * b > kLargestRow)
    throw DataError("one row of the array is over the limit of 2 GiB");
  return a * b;
}

void AppendUtf8(uint32_t code, std::string& out) {
  if (code > 0x10ffff) throw DataError(fmt::format("{:#x} is not a character", code));
  const unsigned more = code < 0x80 ? 0 : (BitWidth(code) - 2) / 5;
  out += static_cast<char>(more == 0 ? code : (0xff80U >> more | code >> 6 * more));
  for (unsigned i = more; i-- > 0;) out += static_cast<char>(0x80 | (code >> 6 * i & 0x3f));
}

// Appends `lengths` to `shape`, and returns their product.
uint64_t AddDimensions(std::span<const PythonLiteral> lengths, std::vector<int64_t>& shape) {
  uint64_t items = 1;
  for (const PythonLiteral& length : lengths) {
    items = Times(items, length.AsWhole());
    shape.push_back(static_cast<int64_t>(length.AsWhole()));
  }
  return items;
}

// Sets the dtype and layout of `part` from a NumPy type string, such as "<f4", "|S10", ">U3" or
// "<M8[ns]".
void ReadTypeString(std::string_view text, Part& part) {
  const size_t unit = std::min(text.find('['), text.size());
  const uint64_t size = unit < 2 ? 0 : ParseWhole(text.substr(2, unit - 2)).value_or(0);
  const bool is_word = std::has_single_bit(size) && size <= 8;
  part.kind = text.size() < 2 ? '?' : text[1];
  part.is_big_endian = text.starts_with('>');
  part.value_size = Times(size, part.kind == 'U' ? 4 : 1);
  DType& dtype = part.field.type.dtype;
  if (part.kind == 'b' && size == 1) {
    dtype = DType::kBool;
  } else if ((part.kind == 'i' || part.kind == 'u') && is_word) {
    dtype = IntegerOfSize(size, part.kind == 'i');
  } else if (part.kind == 'f' && is_word && size > 1) {
    dtype = size == 2 ? DType::kFloat16 : size == 4 ? DType::kFloat32 : DType::kFloat64;
  } else if ((part.kind == 'M' || part.kind == 'm') && size == 8) {
    dtype = DType::kInt64;
    part.warning = fmt::format("column {} is read as plain int64, as NumPy stores its {}",
                               Quoted(part.field.name), Quoted(text));
  } else if ((part.kind == 'S' || part.kind == 'V' || part.kind == 'U') && size > 0) {
    dtype = part.kind == 'U' ? DType::kString : DType::kBytes;
  } else if (part.kind == 'O') {
    throw DataError(
        "the array holds pickled Python objects, which are never loaded; if you trust the file, "
        "load it with NumPy and give its rows to hr.convert as dicts");
  } else {
    throw DataError(fmt::format("column {}: no dtype holds NumPy's {}; cast it with astype()",
                                Quoted(part.field.name), Quoted(text)));
  }
}

// Adds the columns of one item, which starts at `part.offset`, and returns where it ends. A
// structured type is a list of (name, type) or (name, type, shape).
uint64_t AddParts(const PythonLiteral& type, Part part, std::vector<Part>& parts) {
  if (type.kind != Kind::kList) {
    ReadTypeString(type.text, part);
    const uint64_t end = Times(1, part.offset + Times(part.count, part.value_size));
    const bool is_padding =
        part.kind == 'V' && (part.field.name.empty() || part.field.name.ends_with('.'));
    if (!is_padding) parts.push_back(std::move(part));
    return end;
  }
  if (!part.field.type.shape.empty()) {
    throw DataError(fmt::format("the field {} is an array of structs; save its fields one by one",
                                Quoted(part.field.name)));
  }
  for (const PythonLiteral& member : type.items) {
    if (member.items.size() < 2) throw DataError("a field in the header has no type");
    const PythonLiteral& name = member.items[0];  // a string, or the pair (title, name)
    Part inner = part;
    if (!inner.field.name.empty()) inner.field.name += '.';
    inner.field.name += (name.items.empty() ? name : name.items.back()).text;
    if (member.items.size() > 2)
      inner.count = AddDimensions(member.items[2].items, inner.field.type.shape);
    part.offset = AddParts(member.items[1], std::move(inner), parts);
  }
  return part.offset;
}

// Returns the header's text as UTF-8, and sets `end` to the offset at which the header ends.
std::string ReadHeader(const Source& source, uint64_t& end) {
  Buffer scratch;
  ByteCursor in(source.View(0, std::min<uint64_t>(source.size(), 12), scratch));
  if (AsText(in.Take(NpyFile::kMagic.size(), "the magic")) != NpyFile::kMagic)
    throw DataError("this is not an .npy file");
  const unsigned version = in.Read<std::array<uint8_t, 2>>("the version")[0];
  if (version < 1 || version > 3)
    throw DataError(fmt::format("version {} of .npy is unknown; expected 1 to 3", version));
  const uint64_t size = version == 1 ? in.Read<uint16_t>("the header's size")
                                     : in.Read<uint32_t>("the header's size");
  if (size > kLargestHeader) throw DataError("the header is over the limit of 4 MiB");
  end = (version == 1 ? 10 : 12) + size;
  const std::string_view stored = AsText(source.View(end - size, size, scratch));
  if (version == 3 && !IsUtf8(stored)) throw DataError("the header is not UTF-8");
  if (version == 3) return std::string(stored);
  std::string text;
  for (const char latin1 : stored) AppendUtf8(static_cast<uint8_t>(latin1), text);
  return text;
}

// Returns one text value, with Unicode as UTF-8. NumPy pads text with zeros and drops them as it
// reads, so we drop them too.
std::string TextOf(const Part& part, ByteSpan value) {
  std::string text;
  if (part.kind != 'U') text = AsText(value);
  for (size_t at = 0; part.kind == 'U' && at < value.size(); at += 4) {
    const auto code = Load<uint32_t>(&value[at]);
    AppendUtf8(part.is_big_endian ? __builtin_bswap32(code) : code, text);
  }
  if (part.kind != 'V') text.resize(text.find_last_not_of('\0') + 1);
  return text;
}

void AppendValues(const Part& part, ByteSpan items, uint64_t item_size, Column& column) {
  const uint64_t size = part.count * part.value_size;
  Buffer gathered;
  Buffer& values = IsText(column.type.dtype) ? gathered : column.values;
  if (size == item_size) {
    values.Append(items);
  } else {
    for (size_t at = part.offset; at < items.size(); at += item_size)
      values.Append(items.subspan(at, size));
  }
  if (IsText(column.type.dtype)) {
    ColumnBuilder builder(column);
    const uint64_t in_row = column.rows == 0 ? 0 : values.size() / part.value_size / column.rows;
    for (size_t row = 0; row < column.rows; ++row) builder.AppendFlat(0, in_row);
    for (size_t at = 0; at < values.size(); at += part.value_size)
      builder.AppendString(TextOf(part, values.bytes().subspan(at, part.value_size)));
    return;
  }
  for (size_t at = 0; part.is_big_endian && at < values.size(); at += part.value_size)
    std::reverse(values.data() + at, values.data() + at + part.value_size);
  if (part.kind == 'b') {
    for (uint8_t& flag : values.As<uint8_t>()) flag = flag != 0 ? 1 : 0;
  }
}

}  // namespace

NpyFile::NpyFile(const Source& source) : source_(source) {
  const PythonLiteral header = PythonLiteral::Parse(ReadHeader(source, start_));
  const std::string& order = header["fortran_order"].text;
  if (header["shape"].kind != Kind::kTuple || (order != "True" && order != "False"))
    throw DataError("the header's shape or order is wrong");
  if (const std::span<const PythonLiteral> shape = header["shape"].items; !shape.empty()) {
    rows_ = shape[0].AsWhole();
    row_items_ = AddDimensions(shape.subspan(1), row_shape_);
  }
  is_fortran_ = order == "True" && row_items_ > 1;
  const bool is_structured = header["descr"].kind == Kind::kList;
  item_size_ =
      AddParts(header["descr"], {{is_structured ? "" : std::string(kArrayColumn), {}}, 0}, parts_);
  if (Times(row_items_, item_size_) == 0) throw DataError("the array's rows hold no values");

  Schema schema;
  std::set<std::string> names;
  for (const Part& part : parts_) {
    auto& [name, type] = schema.emplace_back(part.field);
    type.shape.insert(type.shape.begin(), row_shape_.begin(), row_shape_.end());
    std::string_view problem = TypeProblem(type);
    if (!names.insert(name).second) problem = "it is listed twice";
    if (part.count == 0) problem = "it holds no values";
    if (!problem.empty()) throw DataError(fmt::format("column {}: {}", Quoted(name), problem));
  }
  schema_ = std::make_shared<const Schema>(std::move(schema));

  const uint64_t size = source.size() - start_;
  if (size / row_size() != rows_ || size % row_size() != 0) {
    throw DataError(fmt::format(
        "the header lists {} of {}, but {} follow it; {}", Counted(rows_, "row"),
        Counted(row_size(), "byte"), Counted(size, "byte"),
        size / row_size() < rows_ ? "the file is cut short" : "save each array to its own file"));
  }
}

Range NpyFile::BytesOf(uint64_t row) const {
  return is_fortran_ ? Range() : Range{start_ + row * row_size(), start_ + (row + 1) * row_size()};
}

bool NpyFile::IsPlainList() const {
  const Feature& type = schema_->front().type;
  return IsNumber(type.dtype) && type.shape.empty() && item_size_ == SizeOf(type.dtype) &&
         !parts_[0].is_big_endian;
}

void NpyFile::AppendItems(Range rows, Buffer& items) const {
  const std::span<std::byte> out(items.Extend(rows.size() * row_size()), rows.size() * row_size());
  if (!is_fortran_) return source_.Read(BytesOf(rows.begin).begin, out);
  // In Fortran order the first axis varies fastest, so each place within a row is stored as a run
  // of its own.
  Buffer scratch;
  for (uint64_t run = 0; run < row_items_; ++run) {
    uint64_t place = 0;
    uint64_t rest = run;
    for (const uint64_t length : row_shape_) {
      place = place * length + rest % length;
      rest /= length;
    }
    const ByteSpan stored = source_.View(start_ + (run * rows_ + rows.begin) * item_size_,
                                         rows.size() * item_size_, scratch);
    for (uint64_t row = 0; row < rows.size(); ++row) {
      std::memcpy(out.data() + row * row_size() + place * item_size_, &stored[row * item_size_],
                  item_size_);
    }
  }
}

Batch NpyFile::Read(std::span<const uint64_t> rows) const {
  Buffer items;
  for (size_t first = 0, end = 0; first < rows.size(); first = end) {
    while (end < rows.size() && rows[end] - rows[first] == end - first) ++end;
    AppendItems({rows[first], rows[end - 1] + 1}, items);
  }
  Batch batch = EmptyBatch(schema_);
  batch.num_rows = rows.size();
  for (size_t i = 0; i < parts_.size(); ++i) {
    batch.columns[i]->rows = rows.size();
    try {
      AppendValues(parts_[i], items.bytes(), item_size_, *batch.columns[i]);
    } catch (const DataError& error) {
      throw DataError(fmt::format("column {}: {}", Quoted((*schema_)[i].name), error.problem()));
    }
  }
  return batch;
}

}  // namespace headrace
