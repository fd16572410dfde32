// The methods of the core's Dataset that make views, apart from images.
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "dataset/map.h"
#include "headrace/dataset.h"
#include "python/src/bindings.h"
#include "python/src/dicts.h"

namespace headrace::python {
namespace {

using ColumnNames = std::vector<std::string>;

// `test` takes a core Batch, and gives a flat bool array.
Dataset Filtered(const Dataset& dataset, const nb::callable& test,
                 std::optional<ColumnNames> columns) {
  const auto call = [&](const Batch& batch) {
    const AcquireGil gil;
    const auto keeps = nb::cast<FlatArray<bool>>(test(nb::cast(batch, nb::rv_policy::copy)));
    return std::vector<bool>(keeps.data(), keeps.data() + keeps.size());
  };
  const ReleaseGil release;
  return dataset.Filter(call, std::move(columns));
}

// `results` yields pairs of a core Batch and the number of rows that it was made from.
Dataset Mapped(const Dataset& dataset, const std::filesystem::path& destination,
               const nb::iterator& results) {
  const nb::object next = nb::module_::import_("builtins").attr("next");
  const auto take = [&]() -> std::optional<MappedBatch> {
    const AcquireGil gil;
    const nb::object pair = next(results, nb::none());
    if (pair.is_none()) return std::nullopt;
    return MappedBatch{nb::cast<const Batch&>(pair[0]), nb::cast<uint64_t>(pair[1])};
  };
  const ReleaseGil release;
  return Dataset(WriteMapped(*dataset.table(), destination, take));
}

}  // namespace

void BindViews(nb::module_& module) {
  nb::enum_<TooLong>(module, "TooLong")
      .value("error", TooLong::kError)
      .value("split", TooLong::kSplit)
      .value("truncate", TooLong::kTruncate)
      .value("drop", TooLong::kDrop);

  nb::borrow<nb::class_<Dataset>>(module.attr("Dataset"))
      .def_static(
          "mix",
          [](const std::vector<Dataset>& datasets, const std::vector<double>& weights,
             std::optional<uint64_t> length, uint64_t seed, bool advance, std::string column) {
            return Dataset::Mix(datasets, weights, length, seed, {advance, std::move(column)});
          },
          WithoutGil())
      .def_static("concat", &Dataset::Concat, WithoutGil())
      .def("slice", &Dataset::Slice, WithoutGil())
      .def(
          "select",
          [](const Dataset& dataset, const FlatArray<uint64_t>& rows) {
            return dataset.Select({rows.data(), rows.data() + rows.size()});
          },
          WithoutGil())
      .def("shuffle", &Dataset::Shuffle, WithoutGil())
      .def(
          "sample",
          [](const Dataset& dataset, const FlatArray<double>& weights,
             std::optional<uint64_t> length, uint64_t seed) {
            return dataset.Sample({weights.data(), weights.size()}, length, seed);
          },
          WithoutGil())
      .def("train_test_split", &Dataset::TrainTestSplit, WithoutGil())
      .def("filter", Filtered)
      .def("map", Mapped)
      .def(
          "windows",
          [](const Dataset& dataset, const ColumnNames& columns, uint64_t length, uint64_t stride,
             std::optional<std::string> document, std::optional<ColumnValue> eos, bool positions) {
            return dataset.Windows(columns, length,
                                   {stride, std::move(document), std::move(eos), positions});
          },
          WithoutGil())
      .def(
          "pack_sequences",
          [](const Dataset& dataset, const ColumnNames& columns, uint64_t length, TooLong too_long,
             std::optional<ColumnValue> eos, ColumnValue fill, uint64_t seed) {
            return dataset.PackSequences(columns, length,
                                         {too_long, std::move(eos), std::move(fill), seed});
          },
          WithoutGil())
      .def("steps", &Dataset::Steps, WithoutGil())
      .def("at_epoch", &Dataset::AtEpoch)
      .def("rename", &Dataset::Rename, WithoutGil())
      .def("join", nb::overload_cast<const Dataset&>(&Dataset::Join, nb::const_), WithoutGil())
      .def("join", nb::overload_cast<const Batch&>(&Dataset::Join, nb::const_), WithoutGil());

  module.def("batch_of", BatchOfColumns);
}

}  // namespace headrace::python
