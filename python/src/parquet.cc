// Lends pyarrow to the core, by way of headrace/_parquet.py. The core's own sources and sinks do
// the reading and writing, so URLs and atomic output work as for any other format.
#include <nanobind/stl/string.h>

#include "base/text.h"
#include "formats/parquet/format.h"
#include "python/src/arrow.h"

namespace headrace::python {
namespace {

nb::object Adapter(const char* name) {
  return nb::module_::import_("headrace._parquet").attr(name);
}

// Runs `action` with the GIL. What pyarrow raises becomes a DataError.
template <class Action>
void InPython(std::string_view failure, const Action& action) {
  const nb::gil_scoped_acquire gil;
  try {
    action();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    if (!error.matches(PyExc_Exception)) throw;
    const nb::str reason(error.value());
    throw DataError(fmt::format("{}: {}", failure, Printable(reason.c_str())));
  }
}

class PyArrow final : public ParquetLibrary {
 public:
  void Load() const override {
    const nb::gil_scoped_acquire gil;
    try {
      Adapter("Writer");
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_ImportError)) throw;
      throw UsageError("Parquet needs pyarrow: pip install 'headrace[parquet]'");
    }
  }

  void Read(const std::shared_ptr<const Source>& file, const ColumnFilter& wanted,
            const Visit& visit) const override {
    // A failed read is thrown again as itself, and not as what pyarrow makes of it.
    const auto fault = std::make_shared<DeferredError>();
    const auto read = [file, fault](uint64_t offset, uint64_t size) {
      Buffer scratch;
      ByteSpan bytes;
      fault->Capture<Error>([&] {
        const ReleaseGil release;
        bytes = file->View(offset, size, scratch);
      });
      fault->Rethrow();
      return ToBytes(bytes);
    };
    const auto wants = [&](const std::string& name) { return wanted(name); };
    try {
      InPython("pyarrow cannot read this as Parquet", [&] {
        for (const nb::handle batch :
             Adapter("read")(nb::cpp_function(read), file->size(), nb::cpp_function(wants))) {
          const nb::object capsules = batch[0].attr("__arrow_c_array__")();
          const auto& schema = FromCapsule<ArrowSchema>(capsules[0]);
          const auto& array = FromCapsule<ArrowArray>(capsules[1]);
          const auto share = nb::cast<double>(batch[1]);
          const ReleaseGil release;
          visit(schema, array, share);
        }
      });
    } catch (const DataError&) {
      fault->Rethrow();
      throw;
    }
  }

  void Write(const std::function<std::optional<Batch>()>& next, Sink& sink) const override {
    InPython("pyarrow cannot write these rows as Parquet", [&] {
      const nb::object writer = Adapter("Writer")();
      nb::bytes encoded;
      for (bool has_ended = false;;) {
        std::optional<Batch> batch;
        {
          const ByteSpan bytes = encoded ? FromBytes(encoded) : ByteSpan();
          const ReleaseGil release;
          sink.Write(bytes);
          if (has_ended) return;
          batch = next();
        }
        has_ended = !batch;
        encoded =
            nb::bytes(batch ? writer.attr("write")(std::move(*batch)) : writer.attr("close")());
      }
    });
  }
};

}  // namespace

void BindParquet(nb::module_& /*module*/) {
  static const PyArrow kLibrary;
  SetParquetLibrary(&kLibrary);
}

}  // namespace headrace::python
