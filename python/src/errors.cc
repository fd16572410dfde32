#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/controls.h"
#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"
#include "io/object_store.h"
#include "python/src/bindings.h"

namespace headrace::python {
namespace {

void Raise(const nb::object& exception) {
  PyErr_SetObject(exception.type().ptr(), exception.ptr());
}

std::string Shown(const Error& error) { return Escaped(WithoutTags(error.what())); }

void Translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const DataError& error) {
    const Location& at = error.location();
    const nb::object path = at.file.empty() ? nb::none() : nb::object(DecodePath(at.file));
    const nb::object type = nb::module_::import_("headrace._errors").attr("DataError");
    Raise(type(Shown(error), path, at.offset, at.record));
  } catch (const IoError& error) {
    // OSError picks its own subclass from the errno.
    Raise(nb::handle(PyExc_OSError)(error.errnum(), DecodePath(error.reason()),
                                    DecodePath(error.location().file)));
  } catch (const IndexError& error) {
    PyErr_SetString(PyExc_IndexError, Shown(error).c_str());
  } catch (const KeyError& error) {
    PyErr_SetString(PyExc_KeyError, Shown(error).c_str());
  } catch (const UsageError& error) {
    PyErr_SetString(PyExc_ValueError, Shown(error).c_str());
  } catch (const Error& error) {
    PyErr_SetString(PyExc_RuntimeError, Shown(error).c_str());
  }
}

}  // namespace

nb::str DecodePath(std::string_view path) {
  const std::string plain = WithoutTags(std::string(path));
  PyObject* text =
      PyUnicode_DecodeFSDefaultAndSize(plain.data(), static_cast<Py_ssize_t>(plain.size()));
  if (text == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(text);
}

void BindErrors(nb::module_& module) {
  nb::register_exception_translator(Translate);
  module.def("printable", [](const nb::bytes& text) { return Printable(AsText(FromBytes(text))); });
  module.def("check_column", [](const std::string& name, const std::vector<std::string>& names) {
    Schema schema;
    for (const std::string& each : names) schema.push_back({each, {}});
    FindField(schema, name);
  });
}

}  // namespace headrace::python
