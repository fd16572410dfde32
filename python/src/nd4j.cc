#include "headrace/nd4j.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.h"
#include "python/src/values.h"

namespace headrace::python {
namespace {

// Returns the file's arrays as a list of (name, array) pairs.
nb::list LoadArrays(const std::filesystem::path& path) {
  std::vector<Nd4jArray> arrays;
  {
    const ReleaseGil released;
    arrays = LoadNd4j(path);
  }
  nb::list pairs;
  for (Nd4jArray& array : arrays) {
    const auto values = std::make_shared<Buffer>(std::move(array.values));
    pairs.append(nb::make_tuple(array.name, Array(values, *values, array.dtype, array.shape)));
  }
  return pairs;
}

void SaveArray(const std::filesystem::path& path, nb::handle array,
               const std::vector<uint64_t>& shape, const std::string& compression) {
  Values values;
  values.Read(array);
  const ReleaseGil released;
  SaveNd4j(path, values.numbers(), values.dtype(), shape, compression);
}

}  // namespace

void BindNd4j(nb::module_& module) {
  module.def("nd4j_load", LoadArrays);
  module.def("nd4j_save", SaveArray);
}

}  // namespace headrace::python
