// The parts of the extension module, and the conversions that they share.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <memory>
#include <optional>

#include "headrace/batch.h"
#include "python/src/gil.h"

namespace headrace::python {

namespace nb = nanobind;

template <class T>
using FlatArray = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

inline nb::bytes ToBytes(ByteSpan bytes) { return nb::bytes(bytes.data(), bytes.size()); }
inline ByteSpan FromBytes(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}

void BindErrors(nb::module_& module);
void BindArrays(nb::module_& module);
void BindArrow(nb::module_& module);
void BindCluster(nb::module_& module);
void BindColumns(nb::module_& module);
void BindComparisons(nb::module_& module);
void BindCompressedBuffer(nb::module_& module);
void BindConvert(nb::module_& module);
void BindCuda(nb::module_& module);
void BindDataset(nb::module_& module);
void BindImages(nb::module_& module);
void BindLoader(nb::module_& module);
void BindMxnet(nb::module_& module);
void BindNd4j(nb::module_& module);
void BindNvcomp(nb::module_& module);
void BindPyArrow(nb::module_& module);
void BindVarLenArray(nb::module_& module);
void BindViews(nb::module_& module);
void BindWriter(nb::module_& module);

// Decodes a path, or other text that need not be UTF-8, as os.fsdecode() does. Removes URLs'
// storage-option tags.
nb::str DecodePath(std::string_view path);

// Converts a number, bytes, a str, or a flat list of one of those, to a fill value.
Default ToDefault(nb::handle value);
nb::list FromDefault(const Default& values);

// Returns a flat read-only array over `bytes`, or for text a memoryview. It keeps `owner` alive.
nb::object ReadOnlyView(std::shared_ptr<const void> owner, ByteSpan bytes, DType dtype);

// Returns the NumPy dtype. bfloat16 is a uint16 that is tagged in the dtype's metadata.
nb::handle NumpyDType(DType dtype);

// Returns a NumPy array over `buffer`. The array keeps `owner` alive.
nb::object Array(std::shared_ptr<void> owner, Buffer& buffer, DType dtype,
                 const std::vector<size_t>& shape);

// Returns an array that shares the column's memory, or else a Masked, Ragged or Bytes.
nb::object WrapColumn(const std::shared_ptr<Column>& column);
// Returns a DeviceArray, DeviceMasked or DeviceRagged that shares the GPU column's memory.
nb::object WrapColumn(const std::shared_ptr<const cuda::Column>& column);

// The docstrings of the methods that columns have both on the host and on a GPU.
inline constexpr const char* kFilledDoc = R"(A new array with no missing rows.

Args:
    value: What takes their place.)";
inline constexpr const char* kPaddedDoc = R"(A new array of (rows, length).

Args:
    length: By default the longest row's. A longer row raises ValueError.
    fill: The value of the padding.
    side: Where the padding goes: "left" or "right".)";
inline constexpr const char* kMaskDoc =
    R"(A bool array that is True where `padded` has a row's own items.

Args:
    length: As for `padded`.
    side: As for `padded`.)";

// Checks and converts the arguments of Python's `padded`.
PadOptions ToPadOptions(std::optional<int64_t> length, nb::handle fill, std::string_view side);

// Returns a list with each row as `column[row]` would give it.
nb::list RowsOf(const std::shared_ptr<Column>& column);

}  // namespace headrace::python
