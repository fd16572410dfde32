// URLs, through fsspec.
#pragma once

#include <string>
#include <string_view>

#include "python/src/bindings.h"

namespace headrace::python {

void BindObjectStore(nb::module_& module);

// Paths or messages, as a user should see them.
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

// The state of a pickle: what was serialized, and the storage options that its URLs are tagged
// with.
nb::tuple WithStorageOptions(std::string_view serialized);
// Makes those options known in this process. The result points into `state`.
std::string_view RestoreStorageOptions(const nb::tuple& state);

}  // namespace headrace::python
