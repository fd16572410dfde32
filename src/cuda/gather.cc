#include "cuda/gather.h"

#include "codec/array_encoder.h"
#include "codec/buffer_header.h"
#include "column/interleave.h"
#include "column/types.h"

namespace headrace::cuda {
namespace {

// Appends the validity and offsets of the rows `items` of `from`, and returns the range of their
// values.
Range AppendSkeleton(const headrace::Column& from, Range items, uint64_t width,
                     headrace::Column& to) {
  to.rows += items.size();
  if (from.type.nullable)
    to.validity.Append(from.validity.bytes().subspan(items.begin, items.size()));
  items = AppendOffsets(from, items, to);
  return {items.begin * width, items.end * width};
}

std::vector<uint64_t> ShapeOfValues(const headrace::Column& skeleton) {
  const size_t levels = skeleton.offsets.size();
  std::vector<uint64_t> shape = {
      levels == 0 ? skeleton.rows : static_cast<uint64_t>(skeleton.Offsets(levels - 1).back())};
  shape.insert(shape.end(), skeleton.type.shape.begin() + static_cast<ptrdiff_t>(levels),
               skeleton.type.shape.end());
  return shape;
}

}  // namespace

ColumnStore::ColumnStore(const Feature& type, unsigned threads, unsigned block_bits)
    : skeleton_(type), threads_(threads), block_bits_(block_bits) {}

void ColumnStore::Append(const headrace::Column& rows) {
  AppendSkeleton(rows, {0, rows.rows}, 0, skeleton_);
  const size_t block_size = SizeOf(skeleton_.type.dtype) << block_bits_;
  for (ByteSpan rest = rows.values.bytes(); !rest.empty();) {
    const size_t taken = std::min(rest.size(), block_size - pending_.size());
    pending_.Append(rest.first(taken));
    rest = rest.subspan(taken);
    if (pending_.size() == block_size) AddBlock();
  }
}

void ColumnStore::Finish() {
  if (!pending_.empty()) AddBlock();
  pending_ = {};
}

void ColumnStore::AddBlock() {
  const DType dtype = skeleton_.type.dtype;
  Buffer array_header;
  Buffer body;
  EncodeArray({.dtype = dtype, .values = pending_.bytes(), .for_gpu = true}, {}, threads_,
              array_header, body);
  Buffer block = BufferHeader::Write({Codec::kAuto, dtype, {pending_.size() / SizeOf(dtype)}},
                                     array_header.bytes());
  block.Append(body.bytes());
  blocks_.push_back(std::make_unique<Resident>(block.bytes()));
  pending_.Clear();
}

void Gather::AddRows(const ColumnStore& store, std::span<const uint64_t> rows) {
  headrace::Column skeleton(store.skeleton().type);
  const uint64_t width = Layout(skeleton.type).width;
  stretches_.clear();
  for (const uint64_t row : rows) {
    const Range values = AppendSkeleton(store.skeleton(), {row, row + 1}, width, skeleton);
    if (!stretches_.empty() && stretches_.back().end == values.begin) {
      stretches_.back().end = values.end;
    } else {
      stretches_.push_back(values);
    }
  }
  AddValues(store, stretches_, std::move(skeleton));
}

void Gather::AddValues(const ColumnStore& store, std::span<const Range> values,
                       headrace::Column skeleton) {
  const size_t first_slice = upload_.size() / sizeof(backend::ChunkSlice);
  const uint32_t block_values = 1U << store.block_bits_;
  for (Range rest : values) {
    while (rest.size() > 0) {
      const Resident& block = *store.blocks_[rest.begin >> store.block_bits_];
      const uint32_t chunk_values = block.layout().chunk_values;
      const uint32_t place = static_cast<uint32_t>(rest.begin) & (block_values - 1);
      const uint32_t first = place % chunk_values;
      const auto count = static_cast<uint32_t>(
          std::min<uint64_t>(rest.size(), std::min(chunk_values - first, block_values - place)));
      upload_.AppendValue(
          backend::ChunkSlice{block.table(), place / chunk_values, nullptr, first, first + count});
      rest.begin += count;
    }
  }
  AddColumn(std::move(skeleton));
  columns_.back().slices = Range{first_slice, upload_.size() / sizeof(backend::ChunkSlice)};
}

void Gather::AddColumn(headrace::Column column) {
  columns_.push_back({std::make_shared<Column>(Column{std::move(column)})});
}

// Also tells each slice where its values go.
void Gather::AllocateValues() {
  for (const auto& [column, slices] : columns_) {
    if (!slices) continue;
    const DType dtype = column->skeleton.type.dtype;
    const size_t value_size = SizeOf(dtype);
    column->values = NewArray(dtype, ShapeOfValues(column->skeleton));
    std::byte* to = column->values.memory->data();
    for (auto& slice : upload_.As<backend::ChunkSlice>().subspan(slices->begin, slices->size()))
      slice.to = std::exchange(to, to + (slice.end - slice.first) * value_size);
  }
}

std::vector<std::shared_ptr<const Column>> Gather::Run() {
  AllocateValues();
  const size_t slices = upload_.size() / sizeof(backend::ChunkSlice);
  std::vector<std::pair<Array*, size_t>> places;
  const auto send = [&](const Buffer& bytes, DType dtype, Array& array) {
    constexpr size_t kAlignment = 256;  // like any allocation, which frameworks count on
    const size_t gap = (kAlignment - upload_.size() % kAlignment) % kAlignment;
    std::memset(upload_.Extend(gap), 0, gap);
    places.emplace_back(&array, upload_.size());
    upload_.Append(bytes.bytes());
    array = {{nullptr, bytes.size()}, dtype, {bytes.size() / SizeOf(dtype)}};
  };
  std::vector<std::shared_ptr<const Column>> columns;
  for (const Planned& planned : columns_) {
    const std::shared_ptr<Column>& column = planned.column;
    columns.push_back(column);
    headrace::Column& skeleton = column->skeleton;
    if (!column->values.memory) {
      send(std::exchange(skeleton.values, {}), skeleton.type.dtype, column->values);
      column->values.shape = ShapeOfValues(skeleton);
    }
    if (skeleton.type.nullable) send(skeleton.validity, DType::kBool, column->validity);
    column->offsets.resize(skeleton.offsets.size());
    for (size_t level = 0; level < skeleton.offsets.size(); ++level)
      send(skeleton.offsets[level], DType::kInt64, column->offsets[level]);
  }
  const std::shared_ptr<Memory> memory = Upload(upload_.bytes());
  for (const auto& [array, place] : places) {
    array->bytes.data = memory->data() + place;
    array->memory = memory;
  }
  backend::DecodeSlices(memory->data<backend::ChunkSlice>(), slices, nullptr);
  return columns;
}

}  // namespace headrace::cuda
