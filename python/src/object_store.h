// The ObjectStore that serves URLs through fsspec.
#pragma once

#include <string>
#include <string_view>

#include "python/src/bindings.h"

namespace headrace::python {

void BindObjectStore(nb::module_& module);

// Returns paths or messages as a list of str, without the storage-option tags of their URLs.
template <class Texts>
nb::list ShownToUser(const Texts& texts) {
  nb::list list;
  for (const auto& text : texts) list.append(DecodePath(std::string(text)));
  return list;
}

// Calls `get` without the GIL.
template <class Get>
auto Released(Get get) {
  const ReleaseGil release;
  return get();
}

// Returns a pickle's state: `serialized`, and the storage options that its URLs are tagged with.
nb::tuple WithStorageOptions(std::string_view serialized);
// Registers the storage options of a pickle's `state` in this process, and returns the serialized
// bytes, which point into `state`.
std::string_view RestoreStorageOptions(const nb::tuple& state);

}  // namespace headrace::python
