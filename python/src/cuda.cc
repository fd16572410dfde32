// Arrays and columns on a GPU, and the device side of CompressedBuffer.
#include "headrace/cuda.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <numeric>

#include "base/bytes.h"
#include "base/text.h"
#include "column/types.h"
#include "cuda/memory.h"
#include "headrace/compressed_buffer.h"
#include "python/src/bindings.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// DLPack's number for CUDA's legacy default stream, on which all our work runs.
constexpr intptr_t kLegacyStream = 1;

nb::dlpack::dtype DlpackType(DType dtype) {
  using enum nb::dlpack::dtype_code;
  auto code = IsSigned(dtype) ? Int : UInt;
  if (IsFloat(dtype)) code = dtype == DType::kBFloat16 ? Bfloat : Float;
  if (dtype == DType::kBool) code = Bool;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * SizeOf(dtype)), 1};
}

std::string DeviceName(int device) { return fmt::format("cuda:{}", device); }

nb::object Export(nb::pointer_and_handle<cuda::Array> self, std::optional<intptr_t> stream,
                  nb::handle max_version, nb::handle dl_device, nb::handle copy) {
  const cuda::Array& array = *self.p;
  const nb::ndarray<nb::array_api> view(array.bytes.data, array.shape.size(), array.shape.data(),
                                        self.h, nullptr, DlpackType(array.dtype),
                                        nb::device::cuda::value, array.device());
  nb::object capsule = nb::cast(view, nb::rv_policy::reference)
                           .attr("__dlpack__")("max_version"_a = max_version,
                                               "dl_device"_a = dl_device, "copy"_a = copy);
  const intptr_t consumer = stream.value_or(kLegacyStream);
  if (consumer < -1) throw UsageError(fmt::format("{} is not a CUDA stream", consumer));
  // The consumer may go on to use the array on any stream, and cannot tell us: PyTorch's
  // record_stream() ignores memory that PyTorch did not allocate.
  array.memory->Share();
  if (consumer > kLegacyStream) {
    const ReleaseGil released;
    array.UseOn(reinterpret_cast<cuda::Stream>(consumer));  // NOLINT(performance-no-int-to-ptr)
  }
  return capsule;
}

// Another library's array. Our work on it waits for what that library has queued.
class Imported {
 public:
  explicit Imported(nb::handle array) {
    // PyTorch exports only from the current device.
    const cuda::OnDevice on(nb::cast<int>(array.attr("__dlpack_device__")()[1]));
    const nb::object capsule = array.attr("__dlpack__")("stream"_a = kLegacyStream);
    if (!nb::try_cast(capsule, array_, false))
      throw UsageError("expected an array on a GPU, contiguous and in row-major order");
  }

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(const_cast<void*>(array_.data())), array_.nbytes()};
  }
  [[nodiscard]] int device() const { return array_.device_id(); }
  [[nodiscard]] std::vector<uint64_t> shape() const {
    return {array_.shape_ptr(), array_.shape_ptr() + array_.ndim()};
  }
  [[nodiscard]] DType dtype() const {
    for (auto code = static_cast<uint8_t>(DType::kBool); IsNumber(DType{code}); ++code) {
      if (DlpackType(DType{code}) == array_.dtype()) return DType{code};
    }
    throw nb::type_error("expected an array of bools, integers or floats of 16 bits or more");
  }

 private:
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cuda> array_;
};

nb::object ToNumpy(const cuda::Array& array) {
  const auto values = std::make_shared<Buffer>();
  {
    const ReleaseGil released;
    values->Resize(array.bytes.size);
    array.CopyToHost(values->As<std::byte>());
  }
  return Array(values, *values, array.dtype, array.shape);
}

// The items of a column at one depth: its rows, or the items of their lists.
struct DeviceLevel {
  [[nodiscard]] size_t size() const {
    return depth == 0 ? column->skeleton.rows : column->skeleton.Offsets(depth).size() - 1;
  }

  // Uploads `values`, one for each item, to the column's GPU.
  template <class T>
  [[nodiscard]] cuda::Array Send(const std::vector<T>& values, DType dtype) const {
    const cuda::OnDevice on(column->values.device());
    return cuda::UploadArray(std::as_bytes(std::span(values)), dtype, {size()});
  }
  [[nodiscard]] cuda::Array Valid() const {
    if (depth == 0 && column->skeleton.type.nullable) return column->validity;
    return Send(std::vector<uint8_t>(size(), 1), DType::kBool);
  }
  [[nodiscard]] cuda::Array Lengths() const {
    const std::span<const int64_t> offsets = column->skeleton.Offsets(depth);
    std::vector<int64_t> lengths(size());
    std::ranges::transform(offsets.subspan(1), offsets, lengths.begin(), std::minus());
    return Send(lengths, DType::kInt64);
  }
  [[nodiscard]] nb::object ToHost() const {
    std::shared_ptr<Column> copy;
    {
      const ReleaseGil released;
      copy = std::make_shared<Column>(column->ToHost());
    }
    nb::object level = WrapColumn(copy);
    for (size_t i = 0; i < depth; ++i) level = level.attr("values");
    return level;
  }

  std::shared_ptr<const cuda::Column> column;
  size_t depth;
};

struct DeviceMasked : DeviceLevel {};
struct DeviceRagged : DeviceLevel {};

nb::object Wrap(const DeviceLevel& level) {
  if (level.depth < level.column->offsets.size()) return nb::cast(DeviceRagged{level});
  if (level.depth == 0 && level.column->skeleton.type.nullable)
    return nb::cast(DeviceMasked{level});
  return nb::cast(level.column->values, nb::rv_policy::copy);
}

template <class T>
nb::class_<T> BindDeviceLevel(nb::module_& module, const char* name, const char* doc) {
  nb::class_<T> type(module, name, doc);
  type.attr("__module__") = "headrace.cuda";
  return type.def("__len__", &T::size)
      .def_prop_ro("valid", &T::Valid, WithoutGil(), "A bool array: False where a row is missing.")
      .def("to_host", &T::ToHost, "A copy in host memory, as a data set there would give it.")
      .def("__repr__", [name](const T& level) {
        return fmt::format("<headrace.cuda.{}: {} on {}>", name, Counted(level.size(), "row"),
                           DeviceName(level.column->values.device()));
      });
}

void BindArray(nb::module_& module) {
  using cuda::Array;
  nb::class_<Array> type(module, "DeviceArray",
                         "Numbers on a GPU. Pass one to from_dlpack() of PyTorch, JAX or CuPy.");
  type.attr("__module__") = "headrace.cuda";
  type.def_prop_ro(
          "shape", [](const Array& array) { return nb::tuple(nb::cast(array.shape)); },
          "The length of each dimension.")
      .def_prop_ro(
          "dtype", [](const Array& array) { return NumpyDType(array.dtype); }, "The NumPy dtype.")
      .def_prop_ro(
          "device", [](const Array& array) { return DeviceName(array.device()); },
          "The GPU, such as `cuda:0`.")
      .def("to_host", ToNumpy, "A copy in a NumPy array.")
      .def("__dlpack__", Export, nb::kw_only(), "stream"_a = nb::none(),
           "max_version"_a = nb::none(), "dl_device"_a = nb::none(), "copy"_a = nb::none())
      .def("__dlpack_device__",
           [](const Array& array) {
             return nb::make_tuple(nb::device::cuda::value, array.device());
           })
      .def("__len__",
           [](const Array& array) {
             if (array.shape.empty())
               throw nb::type_error("an array of no dimensions has no length");
             return array.shape[0];
           })
      .def("__array__",
           [](const Array&, const nb::args&, const nb::kwargs&) {
             throw nb::type_error("this array is on a GPU; to_host() copies it from there");
           })
      .def("__repr__", [](const Array& array) {
        return fmt::format("<headrace.cuda.DeviceArray: {} {} on {}>", DTypeName(array.dtype),
                           nb::repr(nb::tuple(nb::cast(array.shape))).c_str(),
                           DeviceName(array.device()));
      });
}

CompressedBuffer CompressDeviceArray(nb::handle array, const CodecOptions& options) {
  const Imported values(array);
  const DType dtype = values.dtype();
  const ReleaseGil released;
  const cuda::OnDevice on(values.device());
  return CompressedBuffer::CompressOnDevice(values.bytes(), dtype, values.shape(), options.cascaded,
                                            nullptr);
}

CompressedBuffer Move(const CompressedBuffer& buffer, std::string_view device) {
  if (device == "cpu") return buffer.ToHost();
  const std::optional<int> number = cuda::FindDevice(device);
  if (!number)
    throw UsageError(
        fmt::format(R"(a device is "cpu", "cuda" or like "cuda:0", not {})", Quoted(device)));
  return buffer.ToDevice(number);
}

cuda::Array DecompressToDevice(const CompressedBuffer& buffer, uint64_t first,
                               std::vector<uint64_t> shape) {
  const cuda::OnDevice on(buffer.device().value());
  cuda::Array array = cuda::NewArray(buffer.descriptor().dtype, std::move(shape));
  buffer.DecompressOnDevice(first, {array.memory->data(), array.bytes.size}, nullptr);
  return array;
}

void DecompressInto(const CompressedBuffer& buffer, nb::handle array) {
  const Imported out(array);
  const BufferDescriptor& own = buffer.descriptor();
  if (out.dtype() != own.dtype || out.shape() != own.shape || out.device() != buffer.device())
    throw UsageError("out must have the buffer's dtype, shape and device");
  const ReleaseGil released;
  const cuda::OnDevice on(out.device());
  buffer.DecompressOnDevice(0, out.bytes(), nullptr);
  // DLPack has no way to make the owner's stream wait for ours.
  cuda::backend::WaitForStream(nullptr);
}

}  // namespace

nb::object WrapColumn(const std::shared_ptr<const cuda::Column>& column) {
  return Wrap({column, 0});
}

void BindCuda(nb::module_& module) {
  BindArray(module);

  BindDeviceLevel<DeviceMasked>(module, "DeviceMasked",
                                "As headrace.Masked, with its arrays on a GPU.")
      .def_prop_ro(
          "values", [](const DeviceMasked& level) { return level.column->values; },
          "An array of (rows, *shape), with zeros where a row is missing.")
      .def(
          "filled",
          [](const DeviceMasked& level, nb::handle value) {
            const Default fill = ToDefault(value);
            const ReleaseGil released;
            return cuda::Filled(*level.column, fill);
          },
          "value"_a, kFilledDoc);

  BindDeviceLevel<DeviceRagged>(module, "DeviceRagged",
                                "As headrace.Ragged, with its arrays on a GPU.")
      .def_prop_ro(
          "values", [](const DeviceRagged& level) { return Wrap({level.column, level.depth + 1}); },
          "The items of all rows, end to end, as a column.")
      .def_prop_ro(
          "offsets", [](const DeviceRagged& level) { return level.column->offsets[level.depth]; },
          "int64: where each row starts in `values`, and where the last ends.")
      .def_prop_ro("lengths", &DeviceRagged::Lengths, WithoutGil(),
                   "int64: the length of each row, 0 for a missing one.")
      .def(
          "padded",
          [](const DeviceRagged& level, std::optional<int64_t> length, nb::handle fill,
             std::string_view side) {
            const PadOptions options = ToPadOptions(length, fill, side);
            const ReleaseGil released;
            return cuda::Padded(*level.column, options);
          },
          "length"_a = nb::none(), "fill"_a = 0, "side"_a = "right", kPaddedDoc)
      .def(
          "mask",
          [](const DeviceRagged& level, std::optional<int64_t> length, std::string_view side) {
            const PadOptions options = ToPadOptions(length, nb::int_(0), side);
            const ReleaseGil released;
            return cuda::Mask(*level.column, options);
          },
          "length"_a = nb::none(), "side"_a = "right", kMaskDoc);

  module.def("has_gpu", cuda::IsAvailable, WithoutGil());
  module.def("compress_on_device", CompressDeviceArray);
  module.def("move_buffer", Move, WithoutGil());
  module.def("decompress_on_device", DecompressToDevice, WithoutGil());
  module.def("decompress_into_device", DecompressInto);
}

}  // namespace headrace::python
