#include "codec/nvcomp.h"

#include <fmt/format.h>

#include <map>

#include "column/types.h"
#include "headrace/error.h"
#include "python/src/bindings.h"
#include "python/src/values.h"

namespace headrace::python {
namespace {

std::span<std::byte> Allocate(Buffer& buffer, size_t size) {
  buffer.Resize(size);
  return buffer.As<std::byte>();
}

// The arrays of one dtype, which one batched call takes.
struct Group {
  std::vector<size_t> numbers;
  std::vector<ByteSpan> inputs;
  std::vector<std::span<std::byte>> outputs;
};

nb::list CompressToStream(const nb::list& arrays, unsigned num_rles, unsigned num_deltas,
                          bool use_bp) {
  BatchOptions options = {StreamFormat::kNvcomp22,
                          DType::kUInt8,
                          {.num_rles = num_rles, .num_deltas = num_deltas, .use_bp = use_bp}};
  CheckNvcompOptions(options.type, options.cascaded);  // even if there are no arrays
  std::vector<Values> values(arrays.size());
  std::vector<Buffer> streams(arrays.size());
  std::map<DType, Group> groups;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i].Read(arrays[i]);
    options.type = values[i].dtype();
    const ByteSpan input = values[i].numbers();
    if (input.size() > kNvcompMaxInput) {
      throw UsageError(fmt::format("array {} has {} bytes, but an nvCOMP stream holds under 4 GiB",
                                   i, input.size()));
    }
    Group& group = groups[options.type];
    group.numbers.push_back(i);
    group.inputs.push_back(input);
    group.outputs.push_back(Allocate(streams[i], MaxCompressedSize(input.size(), options)));
  }
  for (const auto& [type, group] : groups) {
    const ReleaseGil released;
    options.type = type;
    const std::vector<BatchResult> results = CompressBatch(group.inputs, group.outputs, options);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].status != Status::kOk) {
        throw UsageError(
            fmt::format("array {}: {}", group.numbers[i], ToString(results[i].status)));
      }
      streams[group.numbers[i]].Resize(results[i].size);
    }
  }
  nb::list list;
  for (Buffer& stream : streams) list.append(ToBytes(std::exchange(stream, {}).bytes()));
  return list;
}

// Runs `action`, and adds the stream's number to any DataError that it throws.
template <class Action>
auto InStream(size_t number, Action action) try {
  return action();
} catch (const DataError& error) {
  throw error.Within({.record = number});
}

nb::list DecompressStream(const nb::list& streams) {
  std::vector<Values> values(streams.size());
  std::vector<ByteSpan> inputs;
  std::vector<std::span<std::byte>> outputs;
  nb::list arrays;
  for (size_t i = 0; i < values.size(); ++i) {
    values[i].Read(streams[i]);
    inputs.push_back(values[i].numbers());
    const NvcompHeader header = InStream(i, [&] { return ReadNvcompHeader(inputs[i]); });
    const auto buffer = std::make_shared<Buffer>();
    outputs.push_back(Allocate(*buffer, header.size));
    arrays.append(Array(buffer, *buffer, header.type, {header.size / SizeOf(header.type)}));
  }
  {
    const ReleaseGil released;
    const auto results = DecompressBatch(inputs, outputs, StreamFormat::kNvcomp22);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i].status == Status::kOk) continue;
      // A status gives no cause, but decoding that stream alone does.
      if (results[i].status == Status::kDamaged) {
        InStream(i, [&] { DecodeNvcomp(inputs[i], outputs[i]); });
      }
      throw DataError({.record = i}, ToString(results[i].status));
    }
  }
  return arrays;
}

}  // namespace

void BindNvcomp(nb::module_& module) {
  module.def("nvcomp_compress", CompressToStream);
  module.def("nvcomp_decompress", DecompressStream);
}

}  // namespace headrace::python
