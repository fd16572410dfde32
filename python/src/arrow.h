// Arrow's structs in the capsules of its PyCapsule interface.
#pragma once

#include "headrace/arrow_abi.h"
#include "python/src/bindings.h"

namespace headrace::python {

template <class Struct>
inline constexpr const char* kCapsuleName = "arrow_array_stream";
template <>
inline constexpr const char* kCapsuleName<ArrowSchema> = "arrow_schema";
template <>
inline constexpr const char* kCapsuleName<ArrowArray> = "arrow_array";

// Returns the struct inside `capsule`, which still owns it.
template <class Struct>
Struct& FromCapsule(nb::handle capsule) {
  void* pointer = PyCapsule_GetPointer(capsule.ptr(), kCapsuleName<Struct>);
  if (pointer == nullptr) throw nb::python_error();
  return *static_cast<Struct*>(pointer);
}

}  // namespace headrace::python
