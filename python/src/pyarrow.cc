// Lends pyarrow to the core, by way of headrace/_pyarrow.py. The core's own sources and sinks do
// the reading and writing, so URLs and atomic output work as for any other format.
#include <atomic>
#include <deque>

#include "base/text.h"
#include "formats/spool/arrow_library.h"
#include "python/src/arrow.h"
#include "python/src/calls.h"

namespace headrace::python {
namespace {

constexpr const char* kAdapterModule = "headrace._pyarrow";

nb::object Adapter(const char* name) { return nb::module_::import_(kAdapterModule).attr(name); }

// Runs `action` with the GIL. What pyarrow raises becomes a DataError.
template <class Action>
void InPython(std::string_view failure, const Action& action) {
  const AcquireGil gil;
  try {
    action();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_MemoryError)) throw std::bad_alloc();
    if (!error.matches(PyExc_Exception)) throw;
    const nb::str reason(error.value());
    throw DataError(fmt::format("{}: {}", failure, Printable(reason.c_str())));
  }
}

// The batches that one of the adapter's generators gives. Python's own threads run it, as they make
// the calls to stores, so any of ours may read.
class PyArrowBatches : public std::enable_shared_from_this<PyArrowBatches> {
 public:
  // `start` is called with the GIL, and returns the generator.
  using Start = std::function<nb::object(const nb::callable& read_at)>;

  PyArrowBatches(std::shared_ptr<const Source> file, std::string_view format, Start start)
      : file_(std::move(file)), format_(format), start_(std::move(start)) {}
  PyArrowBatches(const PyArrowBatches&) = delete;
  PyArrowBatches& operator=(const PyArrowBatches&) = delete;

  // This thread may not wait for the GIL, so Python frees an unfinished generator when it next can.
  ~PyArrowBatches() {
    PyObject* unfinished = generator_.release().ptr();
    const auto drop = [](void* generator) {
      Py_DECREF(static_cast<PyObject*>(generator));
      return 0;
    };
    if (unfinished != nullptr && Py_IsInitialized() != 0) Py_AddPendingCall(drop, unfinished);
  }

  std::shared_ptr<const LentBatch> Next() {
    if (ready_.empty() && !has_ended_) {
      const auto self = shared_from_this();
      Await(*Post({"take", "", [self] { return nb::make_tuple(self->Generator()); },
                   [self](nb::handle result) { self->Accept(result); }, kAdapterModule}));
    }
    // A failed read is thrown again as itself, and not as what pyarrow makes of it.
    fault_->Rethrow();
    if (refusal_)
      throw DataError(
          fmt::format("pyarrow cannot read this as {}: {}", format_, Printable(*refusal_)));
    if (ready_.empty()) return nullptr;
    std::shared_ptr<const LentBatch> batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

 private:
  nb::object Generator() {
    if (generator_) return generator_;
    const auto read_at = [file = file_, fault = fault_](uint64_t offset, uint64_t size) {
      // pyarrow may call this on a thread of its own.
      const DelayExit delay(DelayExit::Work::kHelping);
      Buffer scratch;
      ByteSpan bytes;
      fault->Capture<Error>([&] {
        const ReleaseGil release;
        bytes = file->View(offset, size, scratch);
      });
      fault->Rethrow();
      return ToBytes(bytes);
    };
    return generator_ = start_(nb::borrow<nb::callable>(nb::cpp_function(read_at)));
  }

  // `result` is a list of batches, which is empty at the end, or else the text of an error.
  void Accept(nb::handle result) {
    if (nb::isinstance<nb::str>(result)) refusal_ = nb::str(result).c_str();
    has_ended_ = refusal_ || nb::len(result) == 0;
    if (has_ended_) {
      generator_.reset();
      return;
    }
    for (const nb::handle entry : result) {
      const nb::object capsules = entry[0].attr("__arrow_c_array__")();
      // All batches after the first have one schema.
      if (count_++ < 2)
        schema_ =
            std::make_shared<arrow::Owned<ArrowSchema>>(&FromCapsule<ArrowSchema>(capsules[0]));
      ready_.emplace_back(new LentBatch{schema_,
                                        arrow::Owned(&FromCapsule<ArrowArray>(capsules[1])),
                                        nb::cast<uint64_t>(entry[1]), nb::cast<double>(entry[2])});
    }
  }

  std::shared_ptr<const Source> file_;
  std::string_view format_;
  Start start_;
  nb::object generator_;
  std::shared_ptr<DeferredError> fault_ = std::make_shared<DeferredError>();
  std::optional<std::string> refusal_;
  std::shared_ptr<const ArrowSchema> schema_;
  std::deque<std::shared_ptr<const LentBatch>> ready_;
  uint64_t count_ = 0;
  bool has_ended_ = false;
};

LentBatches BatchesOf(std::shared_ptr<const Source> file, std::string_view format,
                      PyArrowBatches::Start start) {
  return [batches = std::make_shared<PyArrowBatches>(std::move(file), format, std::move(start))] {
    return batches->Next();
  };
}

class PyArrow final : public ArrowLibrary {
 public:
  void Load() const override {
    if (is_loaded_) return;
    const AcquireGil gil;
    const DelayExit delay;
    try {
      Adapter("Writer");
    } catch (const nb::python_error& error) {
      if (!error.matches(PyExc_ImportError)) throw;
      throw UsageError("Parquet and Arrow need pyarrow: pip install 'headrace[parquet]'");
    }
    is_loaded_ = true;
  }

  [[nodiscard]] LentBatches ReadParquet(std::shared_ptr<const Source> file,
                                        ColumnFilter wanted) const override {
    return BatchesOf(file, "Parquet", [size = file->size(), wanted](const nb::callable& read_at) {
      const auto wants = [wanted](const std::string& name) { return wanted(name); };
      return Adapter("read_parquet")(read_at, size, nb::cpp_function(wants));
    });
  }

  [[nodiscard]] LentBatches ReadIpc(std::shared_ptr<const Source> file) const override {
    return BatchesOf(file, "Arrow", [size = file->size()](const nb::callable& read_at) {
      return Adapter("read_ipc")(read_at, size);
    });
  }

  [[nodiscard]] LentBatches FindIpcBatches(std::shared_ptr<const Source> file) const override {
    return BatchesOf(file, "Arrow", [file](const nb::callable& /*read_at*/) {
      return Adapter("find_ipc_batches")(reinterpret_cast<uintptr_t>(file->memory()), file->size());
    });
  }

  void WriteParquet(const std::function<std::optional<Batch>()>& next, Sink& sink) const override {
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
        const DelayExit delay;
        encoded =
            nb::bytes(batch ? writer.attr("write")(std::move(*batch)) : writer.attr("close")());
      }
    });
  }

 private:
  // Once it is set, no thread of ours needs the GIL to open a file.
  mutable std::atomic<bool> is_loaded_ = false;
};

}  // namespace

void BindPyArrow(nb::module_& /*module*/) {
  static const PyArrow kLibrary;
  LendArrowLibrary(&kLibrary);
}

}  // namespace headrace::python
