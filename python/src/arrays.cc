// NumPy arrays over our own memory. nanobind's would have the scalar type np.longlong in place of
// np.int64, and no way to tag bfloat16.
#include <array>

#include "column/types.h"
#include "python/src/bindings.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// Offers bytes through the buffer protocol, and keeps their owner alive.
struct Memory {
  std::shared_ptr<const void> owner;
  ByteSpan bytes;
  bool read_only = false;
};

int GetBuffer(PyObject* self, Py_buffer* view, int flags) {
  const Memory& memory = *nb::inst_ptr<Memory>(self);
  return PyBuffer_FillInfo(view, self, const_cast<std::byte*>(memory.bytes.data()),
                           static_cast<Py_ssize_t>(memory.bytes.size()), memory.read_only ? 1 : 0,
                           flags);
}

// The cached NumPy objects below live as long as the process.
nb::handle ndarray_type;
std::array<nb::handle, static_cast<size_t>(DType::kFloat64) + 1> numpy_dtypes;

}  // namespace

nb::handle NumpyDType(DType dtype) { return numpy_dtypes.at(static_cast<size_t>(dtype)); }

nb::object Array(std::shared_ptr<void> owner, Buffer& buffer, DType dtype,
                 const std::vector<size_t>& shape) {
  nb::list dimensions;
  for (const size_t length : shape) dimensions.append(length);
  return ndarray_type(dimensions, NumpyDType(dtype),
                      Memory{std::move(owner), buffer.As<std::byte>()});
}

nb::object ReadOnlyView(std::shared_ptr<const void> owner, ByteSpan bytes, DType dtype) {
  const nb::object memory = nb::cast(Memory{std::move(owner), bytes, true});
  if (IsText(dtype)) return nb::handle(reinterpret_cast<PyObject*>(&PyMemoryView_Type))(memory);
  return ndarray_type(bytes.size() / SizeOf(dtype), NumpyDType(dtype), memory);
}

void BindArrays(nb::module_& module) {
  static std::array<PyType_Slot, 2> slots = {
      {{Py_bf_getbuffer, reinterpret_cast<void*>(GetBuffer)}, {0, nullptr}}};
  nb::class_<Memory>(module, "Memory", nb::type_slots(slots.data())).doc() =
      "The memory of an array.";

  const nb::module_ numpy = nb::module_::import_("numpy");
  ndarray_type = nb::object(numpy.attr("ndarray")).release();
  for (auto code = static_cast<size_t>(DType::kBool); code < numpy_dtypes.size(); ++code) {
    const std::string_view text = DTypeName(static_cast<DType>(code));
    const nb::str name(text.data(), text.size());
    const nb::dict tag;
    tag["dtype"] = name;
    numpy_dtypes[code] = (text == "bfloat16" ? numpy.attr("dtype")("uint16", "metadata"_a = tag)
                                             : numpy.attr("dtype")(name))
                             .release();
  }
}

}  // namespace headrace::python
