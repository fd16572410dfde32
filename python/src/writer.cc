#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>

#include <mutex>
#include <optional>

#include "base/text.h"
#include "column/types.h"
#include "dataset/formats.h"
#include "headrace/error.h"
#include "headrace/example.h"
#include "headrace/record_writer.h"
#include "payload/key_table.h"
#include "python/src/values.h"

namespace headrace::python {
namespace {

// Turns dicts into Examples.
class DictEncoder {
 public:
  ByteSpan Encode(const nb::dict& row) {
    builder_.Clear();
    learned_.clear();
    for (const auto [key, value] : row) {
      std::string_view name;
      if (!nb::try_cast(key, name)) throw nb::type_error("a feature's name must be a str");
      if (value.is_none()) continue;
      const auto describe = [&](std::string_view problem) {
        return fmt::format("feature {}: {}", Quoted(name), problem);
      };
      try {
        values_.Read(value, DType::kFloat32);
      } catch (const nb::builtin_exception& error) {
        throw nb::type_error(describe(error.what()).c_str());
      } catch (const DataError& error) {
        throw DataError(describe(error.problem()));
      }
      Add(name, KindOf(name));
      values_.Release();
    }
    for (const auto& [name, kind] : learned_) {
      const uint32_t known = names_.FindUnpadded(name);
      if (known == KeyTable::kAbsent) kinds_.resize(names_.Add(name) + 1);
      kinds_[std::min<size_t>(known, kinds_.size() - 1)] = kind;
    }
    return builder_.Finish();
  }

 private:
  // An empty list must have a kind, or it would read back as missing. It takes the one that its
  // feature last had; with none it is int64, and the feature must then stay so.
  DType KindOf(std::string_view name) {
    DType kind = values_.dtype();
    if (IsNumber(kind)) kind = IsFloat(kind) ? DType::kFloat32 : DType::kInt64;
    const uint32_t known = names_.FindUnpadded(name);
    const std::optional<DType> last =
        known != KeyTable::kAbsent ? std::optional(kinds_[known]) : std::nullopt;
    if (last == DType::kNull && kind != DType::kNull && kind != DType::kInt64) {
      throw UsageError(
          fmt::format("feature {} is {}, but its earlier empty lists were written as int64; give "
                      "those a type, such as np.array([], \"{}\")",
                      Quoted(name), DTypeName(kind), DTypeName(kind)));
    }
    if (last && (kind == DType::kNull || last == DType::kNull)) kind = *last;
    if (last != kind && kinds_.size() < kMaxColumns) learned_.emplace_back(name, kind);
    return kind == DType::kNull ? DType::kInt64 : kind;
  }

  void Add(std::string_view name, DType kind) {
    if (kind == DType::kBytes) return builder_.Add(name, values_.strings());
    if (values_.dtype() == DType::kNull) return builder_.Add(name, kind, {});
    builder_.Add(name, values_.dtype(), values_.numbers());
  }

  ExampleBuilder builder_;
  Values values_;
  std::vector<std::pair<std::string_view, DType>> learned_;  // from a row that may yet be refused
  KeyTable names_;
  std::vector<DType> kinds_;  // for each name; kNull if int64 was assumed
};

CompressionOptions ToCompression(const nb::dict& given) {
  CompressionOptions options;
  const auto read = [&]<class T>(const char* name, T& option) {
    if (given.contains(name) && !nb::try_cast(given[name], option))
      throw UsageError(
          fmt::format("the compression's {} is of the wrong type or out of range", name));
  };
  read("name", options.name);
  read("level", options.level);
  read("window_bits", options.window_bits);
  read("mem_level", options.mem_level);
  read("strategy", options.strategy);
  read("input_buffer_size", options.input_buffer_size);
  read("output_buffer_size", options.output_buffer_size);
  return options;
}

class Writer {
 public:
  Writer(const std::filesystem::path& path, const std::string& format, const nb::dict& compression,
         uint64_t shards, bool atomic)
      : writer_(RecordWriter(path, {format, ToCompression(compression), shards, atomic})) {}

  void Write(nb::handle record) {
    const std::unique_lock lock = Lock();
    if (PyDict_Check(record.ptr()))
      return Open().WriteRecord(encoder_.Encode(nb::borrow<nb::dict>(record)));
    if (!PyBytes_Check(record.ptr())) throw nb::type_error("expected bytes or a dict");
    Open().WriteRecord(FromBytes(nb::borrow<nb::bytes>(record)));
  }

  void Flush() {
    const std::unique_lock lock = Lock();
    const ReleaseGil release;
    Open().Flush();
  }

  void Close(bool keep) {
    const std::unique_lock lock = Lock();
    const ReleaseGil release;
    std::optional<RecordWriter> writer = std::exchange(writer_, std::nullopt);
    if (writer && keep) writer->Close();
  }

  [[nodiscard]] bool closed() const { return !writer_; }

 private:
  // Waits without the GIL, which the thread that has the lock may need.
  std::unique_lock<std::mutex> Lock() {
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
      const ReleaseGil release;
      lock.lock();
    }
    return lock;
  }

  RecordWriter& Open() {
    if (!writer_) throw UsageError("the writer is closed");
    return *writer_;
  }

  std::mutex mutex_;
  std::optional<RecordWriter> writer_;
  DictEncoder encoder_;
};

}  // namespace

void BindWriter(nb::module_& module) {
  module.def("warn_of_record_file_name", WarnOfRecordFileName);
  nb::class_<Writer>(module, "Writer")
      .def(nb::init<const std::filesystem::path&, const std::string&, const nb::dict&, uint64_t,
                    bool>())
      .def("write", &Writer::Write)
      .def("flush", &Writer::Flush)
      .def("close", &Writer::Close)
      .def_prop_ro("closed", &Writer::closed);
}

}  // namespace headrace::python
