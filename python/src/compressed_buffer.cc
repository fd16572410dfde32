#include "headrace/compressed_buffer.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <istream>

#include "column/types.h"
#include "python/src/bindings.h"
#include "python/src/values.h"

namespace headrace::python {
namespace {

// The contiguous memory of a Python object, which stays where it is while this lives.
class Borrowed {
 public:
  Borrowed(nb::handle object, int flags) {
    if (PyObject_GetBuffer(object.ptr(), &view_, flags) != 0) throw nb::python_error();
  }
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() {
    const nb::gil_scoped_acquire gil;
    PyBuffer_Release(&view_);
  }

  [[nodiscard]] std::span<std::byte> bytes() const {
    return {static_cast<std::byte*>(view_.buf), static_cast<size_t>(view_.len)};
  }

 private:
  Py_buffer view_{};
};

CompressedBuffer View(nb::handle data) {
  const auto memory = std::make_shared<const Borrowed>(data, PyBUF_SIMPLE);
  return CompressedBuffer::View(memory->bytes(), memory);
}

// Adapts a Python file for std::istream::read(). It never reads more than is asked for.
class FileReader final : public std::streambuf {
 public:
  explicit FileReader(nb::handle file) : read_(file.attr("read")) {}

 private:
  std::streamsize xsgetn(char* out, std::streamsize size) override {
    std::streamsize done = 0;
    while (done < size) {
      const nb::object piece = read_(size - done);
      if (!nb::isinstance<nb::bytes>(piece)) throw nb::type_error("expected a binary file");
      const std::string_view bytes = AsText(FromBytes(nb::borrow<nb::bytes>(piece)));
      if (bytes.empty()) break;
      done += static_cast<std::streamsize>(bytes.copy(out + done, size - done));
    }
    return done;
  }

  nb::object read_;
};

CompressedBuffer Compress(nb::handle array, std::vector<uint64_t> shape,
                          const CodecOptions& options, unsigned threads) {
  Values values;
  values.Read(array);
  const ReleaseGil released;
  return CompressedBuffer::Compress(values.numbers(), values.dtype(), std::move(shape), options,
                                    threads);
}

CompressedBuffer Read(nb::handle file) {
  FileReader reader(file);
  std::istream in(&reader);
  in.exceptions(std::ios::badbit);  // so that the file's own exception comes through
  return CompressedBuffer::Read(in);
}

// Fills `out` with ranges of equal length, one starting at each value number in `firsts`.
void Decompress(const CompressedBuffer& buffer, const std::vector<uint64_t>& firsts, nb::handle out,
                unsigned threads) {
  const Borrowed memory(out, PyBUF_WRITABLE);
  const ReleaseGil released;
  for (size_t i = 0; i < firsts.size(); ++i) {
    const size_t size = memory.bytes().size() / firsts.size();
    buffer.DecompressRange(firsts[i], memory.bytes().subspan(i * size, size), threads);
  }
}

}  // namespace

void BindCompressedBuffer(nb::module_& module) {
  nb::class_<CodecOptions>(module, "CodecOptions")
      .def("__init__", [](CodecOptions* self,
                          std::string_view codec) { new (self) CodecOptions{ParseCodec(codec)}; })
      .def_prop_ro("codec", [](const CodecOptions& self) { return CodecName(self.codec); })
      .def_rw("cascaded", &CodecOptions::cascaded);
  nb::class_<CascadedOptions>(module, "CascadedOptions")
      .def_rw("chunk_size", &CascadedOptions::chunk_size)
      .def_rw("num_rles", &CascadedOptions::num_rles)
      .def_rw("num_deltas", &CascadedOptions::num_deltas)
      .def_rw("use_bp", &CascadedOptions::use_bp);

  nb::class_<CompressedBuffer>(module, "CompressedBuffer")
      .def_static("compress", Compress)
      .def_static("view", View)
      .def_static("read", Read)
      .def("describe",
           [](const CompressedBuffer& self) {
             const BufferDescriptor& own = self.descriptor();
             return nb::make_tuple(CodecName(own.algorithm), NumpyDType(own.dtype),
                                   nb::tuple(nb::cast(own.shape)), own.original_size,
                                   own.compressed_size);
           })
      .def(
          "data",
          [](const CompressedBuffer& self) {
            return nb::ndarray<nb::numpy, const uint8_t>(self.bytes().data(),
                                                         {self.bytes().size()});
          },
          nb::rv_policy::reference_internal)
      .def_prop_ro("gpu", &CompressedBuffer::device)
      .def("copy", &CompressedBuffer::Copy, WithoutGil())
      .def("decompress", Decompress);
}

}  // namespace headrace::python
