// Columns in device memory.
#include "base/text.h"
#include "column/padding.h"
#include "column/types.h"
#include "cuda/memory.h"

namespace headrace::cuda {
namespace {

Array PadRows(const Column& column, const Feature& padded, backend::Padding padding) {
  std::vector<uint64_t> shape = {column.skeleton.rows};
  shape.insert(shape.end(), padded.shape.begin(), padded.shape.end());
  Array array = NewArray(padded.dtype, std::move(shape));
  padding.values = column.values.bytes.data;
  padding.to = array.bytes.data;
  padding.rows = column.skeleton.rows;
  padding.width = Layout(padded).width;
  padding.value_size = ValueSize(padded.dtype);
  backend::Pad(padding, nullptr);
  return array;
}

}  // namespace

headrace::Column Column::ToHost() const {
  headrace::Column column(skeleton.type);
  column.rows = skeleton.rows;
  column.validity.Append(skeleton.validity.bytes());
  for (size_t level = 0; level < offsets.size(); ++level) {
    column.offsets[level].Clear();
    column.offsets[level].Append(skeleton.offsets[level].bytes());
  }
  column.values.Resize(values.bytes.size);
  values.CopyToHost(column.values.As<std::byte>());
  return column;
}

// The kernel reads a fresh copy of the offsets, since users can write to the column's own on the
// device.
Array Padded(const Column& column, const PadOptions& options) {
  const Feature type = PaddedType(column.skeleton, options);
  const Buffer fill = FillRow({type.dtype}, options.fill).values;
  const OnDevice on(column.values.device());
  const std::shared_ptr<Memory> offsets = Upload(column.skeleton.offsets[0].bytes());
  backend::Padding padding{.offsets = offsets->data<int64_t>(),
                           .item = Layout(column.skeleton.type).width,
                           .left = options.left};
  std::memcpy(&padding.fill_value, fill.data(), fill.size());
  return PadRows(column, type, padding);
}

Array Mask(const Column& column, const PadOptions& options) {
  const headrace::Column mask = headrace::Mask(column.skeleton, options);
  const OnDevice on(column.values.device());
  return UploadArray(mask.values.bytes(), DType::kBool,
                     {mask.rows, static_cast<uint64_t>(mask.type.shape[0])});
}

Array Filled(const Column& column, const Default& fill) {
  const Feature& type = column.skeleton.type;
  if (!type.nullable || !column.offsets.empty()) {
    throw UsageError(fmt::format(
        "on a GPU only a nullable column of a fixed shape can be filled, not {}", ToString(type)));
  }
  const Buffer row = FillRow({type.dtype, type.shape}, fill).values;
  const OnDevice on(column.values.device());
  const std::shared_ptr<Memory> fill_row = Upload(row.bytes());
  return PadRows(column, type,
                 {.validity = static_cast<const uint8_t*>(column.validity.bytes.data),
                  .fill_row = fill_row->data()});
}

}  // namespace headrace::cuda
