// hr.convert, and the sources that only it takes.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrow/types.h"
#include "base/progress.h"
#include "dataset/formats.h"
#include "formats/spool/arrow_spool.h"
#include "headrace/convert.h"
#include "python/src/arrow.h"
#include "python/src/dicts.h"
#include "python/src/object_store.h"
#include "views/view.h"

namespace headrace::python {
namespace {

using Path = std::filesystem::path;

// Where rows go, and how.
struct Conversion {
  Path destination;
  ConvertOptions options;
};

Dataset SpoolDicts(const Conversion& to, const nb::iterable& dicts, const OpenOptions& options) {
  Spool spool({{}, options}, to.destination);
  ColumnChoice& choice = spool.choice();
  // As RecordWriter has it: an Example holds no other float.
  if (FormatToWrite(to.destination, to.options).writes_examples) choice.decimals = DType::kFloat32;
  LooseRows rows(choice);
  DictReader reader(choice, rows);
  ProgressMeter meter("reading", ProgressUnit::kRows);
  uint64_t first = 0;
  const auto flush = [&] {
    const size_t count = rows.rows();
    const ReleaseGil release;
    spool.Add({rows.Take()});
    first += count;
  };
  try {
    for (const nb::handle row : dicts) {
      reader.Read(row);
      meter.Advance(1);
      CheckInterrupt();
      if (rows.Reach(LooseWriter::kBatchBytes)) flush();
    }
    flush();
  } catch (const DataError& error) {
    throw DataError({.record = first + error.location().record.value_or(rows.rows())},
                    error.problem());
  }
  return Dataset(spool.Finish());
}

Dataset SpoolArrow(const Conversion& to, const nb::iterable& sources, const OpenOptions& options) {
  Spool spool({{}, options}, to.destination);
  ProgressMeter meter("reading", ProgressUnit::kRows);
  ArrowSpooler spooler(spool, &meter);
  for (const nb::handle source : sources) {
    const nb::object capsule = source.attr("__arrow_c_stream__")();
    auto& stream = FromCapsule<ArrowArrayStream>(capsule);
    const ReleaseGil release;
    arrow::Owned<ArrowArrayStream> owned(&stream);
    spooler.AddStream(owned);
  }
  const ReleaseGil release;
  spooler.Flush();
  return Dataset(spool.Finish());
}

}  // namespace

void BindConvert(nb::module_& module) {
  nb::class_<Conversion>(module, "Conversion")
      .def("__init__",
           [](Conversion* unmade, const Path& destination, std::string format, uint64_t shards,
              bool shuffle, uint64_t seed, std::string compression, const CodecOptions& codec) {
             const ConvertOptions options{std::move(format),      shards, shuffle, seed,
                                          std::move(compression), codec};
             FormatToWrite(destination, options);
             new (unmade) Conversion{destination, options};
           })
      .def(
          "open",
          [](const Conversion& to, const std::vector<Path>& paths, const OpenOptions& options) {
            return OpenToConvert(paths, options, to.destination, to.options);
          },
          WithoutGil())
      .def_static(
          "cast",
          [](const Dataset& source, const OpenOptions& options) {
            return Dataset(CastRounding(source.table(), options.casts));
          },
          WithoutGil())
      .def("spool_dicts", SpoolDicts)
      .def("spool_arrow", SpoolArrow)
      .def("write", [](const Conversion& to, const Dataset& source) {
        return ShownToUser(Released([&] { return Convert(source, to.destination, to.options); }));
      });
}

}  // namespace headrace::python
