#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "column/types.h"
#include "headrace/headrace.h"
#include "python/src/bindings.h"
#include "python/src/object_store.h"
#include "python/src/stream.h"
#include "report/report.h"
#include "table/batches.h"
#include "table/table.h"
#include "views/view.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// Name, dtype, shape, nullable, default.
using FieldTuple = std::tuple<std::string, std::string, std::vector<int64_t>, bool, nb::object>;
using Defaults = std::vector<std::pair<std::string, nb::object>>;
using Names = std::optional<std::vector<std::string>>;
using Fields = std::optional<std::vector<FieldTuple>>;

std::optional<Schema> ToSchema(const Fields& fields) {
  if (!fields) return std::nullopt;
  Schema schema;
  for (const auto& [name, dtype, shape, nullable, fill] : *fields) {
    schema.push_back({name, {ParseDType(dtype), shape, nullable}});
    if (!fill.is_none()) schema.back().type.default_value = ToDefault(fill);
  }
  return schema;
}

Dataset WithColumns(const Dataset& dataset, const Names& columns, const Fields& fields) {
  const std::optional<Schema> schema = ToSchema(fields);
  const ReleaseGil release;
  return dataset.WithColumns(columns, schema);
}

void BindOpenOptions(nb::module_& module) {
  using Options = OpenOptions;
  nb::class_<Options>(module, "OpenOptions")
      .def(
          "__init__",
          [](Options* unmade, Names columns, const Fields& schema, const Defaults& defaults) {
            Options options{std::move(columns), ToSchema(schema)};
            for (const auto& [pattern, fill] : defaults)
              options.defaults.emplace_back(pattern, ToDefault(fill));
            new (unmade) Options(std::move(options));
          },
          "columns"_a.none(), "schema"_a.none(), "defaults"_a)
      .def_rw("split", &Options::split)
      .def_rw("config", &Options::config)
      .def_rw("format", &Options::format)
      .def_rw("payload", &Options::payload)
      .def_rw("threads", &Options::threads)
      .def_rw("image_root", &Options::image_root)
      .def_rw("skip_damage", &Options::skip_damage)
      .def_rw("mmap", &Options::mmap)
      .def_rw("as_json", &Options::as_json)
      .def("set_classes",
           [](Options& options, const std::vector<std::filesystem::path>& classes) {
             options.classes.emplace(classes.begin(), classes.end());
           })
      .def("set_dtype",
           [](Options& options, std::string_view name) { options.dtype = ParseDType(name); })
      .def("set_eos", [](Options& options, int64_t token) { options.eos = token; })
      .def("add_cast", [](Options& options, const std::string& column, std::string_view dtype) {
        options.casts[column] = ParseDType(dtype);
      });
}

std::vector<FieldTuple> SchemaOf(const Dataset& dataset) {
  const Schema* schema = nullptr;
  {
    const ReleaseGil release;
    schema = &dataset.schema();
  }
  std::vector<FieldTuple> fields;
  for (const auto& [name, type] : *schema) {
    fields.emplace_back(
        name, DTypeName(type.dtype), type.shape, type.nullable,
        type.default_value ? nb::object(FromDefault(*type.default_value)) : nb::none());
  }
  return fields;
}

// A class may be named after a folder, and so need not be UTF-8.
nb::object ClassesOf(const Dataset& dataset) {
  const std::optional<std::vector<std::string>> classes = dataset.classes();
  if (!classes) return nb::none();
  nb::list names;
  for (const std::string& name : *classes) names.append(DecodePath(name));
  return names;
}

nb::dict ColumnsOf(const Batch& batch) {
  nb::dict columns;
  for (size_t i = 0; i < batch.columns.size(); ++i)
    columns[nb::cast((*batch.schema)[i].name)] = WrapColumn(batch.columns[i]);
  for (size_t i = 0; i < batch.device_columns.size(); ++i)
    columns[nb::cast((*batch.schema)[i].name)] = WrapColumn(batch.device_columns[i]);
  return columns;
}

// A row is made of NumPy's values wherever the data set is.
Batch TakeToHost(const Dataset& dataset, std::span<const uint64_t> rows) {
  Batch batch = dataset.Take(rows);
  for (const auto& column : std::exchange(batch.device_columns, {}))
    batch.columns.push_back(std::make_shared<Column>(column->ToHost()));
  return batch;
}

nb::object WholeColumn(const Dataset& dataset, const std::string& name) {
  return WrapColumn(Released([&] { return std::make_shared<Column>(dataset.ReadColumn(name)); }));
}

std::vector<nb::dict> RowDicts(const Batch& batch) {
  std::vector<nb::dict> rows(batch.num_rows);
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const nb::object name = nb::cast((*batch.schema)[i].name);
    size_t row = 0;
    for (const nb::handle value : RowsOf(batch.columns[i])) rows[row++][name] = value;
  }
  return rows;
}

nb::object ToArray(std::span<const uint64_t> numbers, DType dtype) {
  const auto values = std::make_shared<Buffer>();
  values->Append(std::as_bytes(numbers));
  return Array(values, *values, dtype, {numbers.size()});
}

nb::object StepOf(const Batch& batch) {
  if (!batch.step) return nb::none();
  const Step& step = *batch.step;
  return nb::make_tuple(ToArray(step.indices, DType::kInt64), ToArray(step.Seeds(), DType::kUInt64),
                        step.epoch, step.number, step.repeats);
}

// The step of `empty`, with `row` of the data set as its one repeat.
Batch Refilled(const Dataset& dataset, const Batch& empty, uint64_t row) {
  Batch batch = dataset.Take({&row, 1});
  batch.step = empty.step.value();
  batch.step->indices = {row};
  batch.step->repeats = 1;
  return batch;
}

}  // namespace

void BindDataset(nb::module_& module) {
  nb::class_<Batch>(module, "Batch")
      .def_ro("num_rows", &Batch::num_rows)
      .def_prop_ro("nbytes", [](const Batch& batch) { return SizeInMemory(batch); })
      .def("columns", ColumnsOf)
      .def("rows", RowDicts)
      .def("first_column", [](const Batch& batch) { return RowsOf(batch.columns.at(0)); })
      .def("step", StepOf);

  nb::class_<Damage>(module, "Damage")
      .def_prop_ro("path", [](const Damage& damage) { return DecodePath(damage.file); })
      .def_ro("offset", &Damage::offset)
      .def_ro("size", &Damage::size)
      .def_prop_ro("problem", [](const Damage& damage) { return DecodePath(damage.problem); });

  nb::class_<Stream>(module, "Stream")
      .def("next", &Stream::Next, WithoutGil())
      .def("count", &Stream::Count)
      .def_prop_ro("queue_bytes", &Stream::queue_bytes);

  nb::class_<Dataset>(module, "Dataset")
      .def("__len__", &Dataset::size, WithoutGil())
      .def("schema", SchemaOf)
      .def("warnings", [](const Dataset& dataset) { return ShownToUser(dataset.warnings()); })
      .def(
          "take",
          [](const Dataset& dataset, const FlatArray<uint64_t>& rows) {
            return dataset.Take({rows.data(), rows.size()});
          },
          WithoutGil())
      .def(
          "take_to_host",
          [](const Dataset& dataset, const FlatArray<uint64_t>& rows) {
            return TakeToHost(dataset, {rows.data(), rows.size()});
          },
          WithoutGil())
      .def(
          "take_one",
          [](const Dataset& dataset, uint64_t row) { return TakeToHost(dataset, {&row, 1}); },
          WithoutGil())
      .def(
          "scan", [](const Dataset& dataset) { return std::make_unique<Stream>(dataset.Scan()); },
          WithoutGil())
      .def("column", WholeColumn)
      .def("require_fixed_rows",
           [](const Dataset& dataset, std::string_view view) {
             RequireFixedRows(*dataset.table(), view);
           })
      .def("changes_with_epoch",
           [](const Dataset& dataset) { return dataset.table()->traits().changes_with_epoch; })
      .def("classes", ClassesOf)
      .def("refill", Refilled, WithoutGil())
      .def("splits", &Dataset::Splits, WithoutGil())
      .def("damage", &Dataset::damage, WithoutGil())
      .def(
          "cache",
          [](const Dataset& dataset, const std::filesystem::path& memory) {
            return dataset.Cache(memory);
          },
          WithoutGil())
      .def("is_quick_to_count", report::IsQuickToCount, WithoutGil())
      .def("brief_report", report::Brief, WithoutGil())
      .def("with_columns", WithColumns, "columns"_a.none(), "schema"_a.none())
      .def("__getstate__",
           [](const Dataset& dataset) {
             return WithStorageOptions(Released([&] { return dataset.Serialize(); }));
           })
      .def("__setstate__", [](Dataset& dataset, const nb::tuple& state) {
        const std::string_view serialized = RestoreStorageOptions(state);
        const ReleaseGil release;
        new (&dataset) Dataset(Dataset::Deserialize(serialized));
      });

  BindOpenOptions(module);
  module.def("open", Dataset::Open, WithoutGil());
  module.def("check_dtype", [](const std::string& name) { ParseDType(name); });
}

}  // namespace headrace::python
