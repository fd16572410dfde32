#include "python/src/dicts.h"

#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"
#include "python/src/level.h"

namespace headrace::python {
namespace {

void AddInteger(nb::handle value, size_t depth, LooseColumn& column) {
  int overflow = 0;
  const int64_t number = PyLong_AsLongLongAndOverflow(value.ptr(), &overflow);
  if (overflow == 0) return column.AddNumber(depth, DType::kInt64, number);
  uint64_t large = 0;
  if (!nb::try_cast(value, large))
    throw DataError(fmt::format("no 64-bit integer holds {}", nb::repr(value).c_str()));
  column.AddNumber(depth, DType::kUInt64, large);
}

void AddAsJson(nb::handle value, size_t depth, LooseColumn& column) {
  try {
    const nb::str text(nb::module_::import_("headrace._arguments").attr("json_text")(value));
    column.AddText(depth, DType::kJson, nb::cast<std::string_view>(text));
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    throw nb::type_error(nb::str(error.value()).c_str());
  }
}

Batch OneColumn(std::string_view name, std::shared_ptr<Column> column) {
  Schema schema = {{std::string(name), column->type}};
  return {std::make_shared<const Schema>(std::move(schema)), {std::move(column)}};
}

// A list of dicts gives several columns.
Batch ColumnsOfList(std::string_view name, const nb::tuple& items) {
  const ColumnChoice all;
  LooseRows rows(all);
  DictReader reader(all, rows);
  if (items.empty()) rows.Mention(name);
  try {
    for (const nb::handle item : items) reader.ReadItem(name, item);
    return rows.Take();
  } catch (const nb::builtin_exception& error) {
    throw nb::type_error(fmt::format("row {} of {}", rows.rows(), error.what()).c_str());
  } catch (const DataError& error) {
    throw UsageError(fmt::format("row {} of {}", rows.rows(), error.problem()));
  }
}

Batch ColumnOfArray(std::string_view name, nb::handle array) {
  Values values;
  values.Read(array);
  Feature type{values.dtype(), nb::cast<std::vector<int64_t>>(array.attr("shape"))};
  const auto rows = static_cast<size_t>(type.shape.at(0));
  type.shape.erase(type.shape.begin());
  if (const std::string_view problem = TypeProblem(type); !problem.empty())
    throw UsageError(fmt::format("column {}: {}", Quoted(name), problem));
  auto column = std::make_shared<Column>(type);
  column->rows = rows;
  ColumnBuilder(*column).AppendNumbers(
      {type.dtype, values.numbers().data(), values.numbers().size() / SizeOf(type.dtype)});
  return OneColumn(name, std::move(column));
}

Batch ColumnsOfValue(std::string_view name, nb::handle value) {
  if (nb::isinstance<nb::list>(value)) return ColumnsOfList(name, nb::tuple(value));
  const Level* level = nullptr;
  if (nb::isinstance<Masked>(value)) level = nb::cast<const Masked*>(value);
  if (nb::isinstance<Ragged>(value)) level = nb::cast<const Ragged*>(value);
  if (nb::isinstance<Bytes>(value)) level = nb::cast<const Bytes*>(value);
  if (level == nullptr) return ColumnOfArray(name, value);
  if (level->depth() > 0) return ColumnsOfList(name, nb::tuple(level->Items(false)));
  return OneColumn(name, level->shared_column());
}

}  // namespace

Batch BatchOfColumns(const nb::dict& columns) {
  const auto schema = std::make_shared<Schema>();
  Batch batch{schema, {}, 0};
  for (const auto [name, value] : columns) {
    const Batch own = ColumnsOfValue(nb::cast<std::string_view>(name), value);
    schema->insert(schema->end(), own.schema->begin(), own.schema->end());
    batch.columns.insert(batch.columns.end(), own.columns.begin(), own.columns.end());
  }
  if (!batch.columns.empty()) batch.num_rows = batch.columns[0]->rows;
  return batch;
}

bool DictReader::IsMapping(nb::handle value) const {
  PyObject* object = value.ptr();
  // Numbers, text, lists and arrays are spared the slow test.
  return PyDict_Check(object) || (PyMapping_Check(object) != 0 && !PyObject_CheckBuffer(object) &&
                                  !PyUnicode_Check(object) && !PyList_Check(object) &&
                                  nb::isinstance(value, mapping_type_));
}

void DictReader::Read(nb::handle row) {
  if (!IsMapping(row))
    throw nb::type_error(
        fmt::format("expected a dict, got {}", nb::inst_name(row).c_str()).c_str());
  AddItems(row, "");
  rows_.EndRow();
}

void DictReader::ReadItem(std::string_view name, nb::handle value) {
  // NumPy makes float64 of an empty list, which must not turn the other rows' integers to floats.
  const bool has_no_type = nb::getattr(value, "size", nb::none()).equal(nb::int_(0)) &&
                           nb::getattr(value, "dtype", nb::none()).equal(nb::str("float64"));
  AddItem(name, has_no_type ? value.attr("tolist")() : nb::borrow(value));
  rows_.EndRow();
}

void DictReader::AddItems(nb::handle mapping, const std::string& prefix) {
  constexpr size_t kLongestPrefix = 4096;  // so that a dict that holds itself is an error
  if (prefix.size() > kLongestPrefix) throw DataError("dicts are nested too deeply");
  std::string dotted;
  const nb::dict items;  // a copy, which cannot change meanwhile
  if (PyDict_Update(items.ptr(), mapping.ptr()) != 0) throw nb::python_error();
  for (const auto [key, value] : items) {
    std::string_view name;
    if (!nb::try_cast(key, name)) throw nb::type_error("a column's name must be a str");
    if (!prefix.empty()) name = (dotted = prefix).append(name);
    AddItem(name, value);
  }
}

void DictReader::AddItem(std::string_view name, nb::handle value) {
  if (value.is_none()) return rows_.Mention(name);
  const bool is_json = choice_.ReadsAsJson(name);
  if (!is_json && IsMapping(value)) return AddItems(value, std::string(name) + '.');
  try {
    if (LooseColumn* column = rows_.Begin(name))
      is_json ? AddAsJson(value, 0, *column) : AddValue(value, 0, *column);
  } catch (const nb::builtin_exception& error) {
    throw nb::type_error(fmt::format("column {}: {}", Quoted(name), error.what()).c_str());
  } catch (const DataError& error) {
    throw DataError(fmt::format("column {}: {}", Quoted(name), error.problem()));
  }
}

void DictReader::AddValue(nb::handle value, size_t depth, LooseColumn& column) {
  PyObject* object = value.ptr();
  if (PyBool_Check(object)) return column.AddNumber(depth, DType::kBool, object == Py_True);
  if (PyLong_Check(object)) return AddInteger(value, depth, column);
  // The check is exact because NumPy's float64 subclasses float, but its width is deliberate.
  if (PyFloat_CheckExact(object)) return column.AddDecimal(depth, PyFloat_AsDouble(object));
  if (value.is_none()) return column.AddNull(depth);
  if (PyDict_Check(object)) return AddAsJson(value, depth, column);
  if (PyList_Check(object) || PyTuple_Check(object)) {
    const nb::tuple items(value);  // an immutable copy, so it cannot change meanwhile
    column.AddLists(depth, 1, items.size());
    for (const nb::handle item : items) AddValue(item, depth + 1, column);
    return;
  }
  const nb::object kind = nb::getattr(nb::getattr(value, "dtype", nb::none()), "kind", nb::none());
  if (!kind.is_none() && !PyUnicode_Check(object) && !PyBytes_Check(object) &&
      std::string_view("SUTO").find(nb::str(kind).c_str()) != std::string_view::npos) {
    return AddValue(value.attr("tolist")(), depth, column);
  }
  AddArray(value, depth, column);
}

void DictReader::AddArray(nb::handle value, size_t depth, LooseColumn& column) {
  values_.Read(value);
  const DType dtype = values_.dtype();
  if (dtype == DType::kBytes && values_.strings().size() == 1) {
    column.AddText(depth, PyUnicode_Check(value.ptr()) ? DType::kString : dtype,
                   values_.strings()[0]);
  } else if (IsNumber(dtype)) {
    nb::object shape = nb::getattr(value, "shape", nb::none());
    if (shape.is_none()) shape = nb::module_::import_("numpy").attr("shape")(value);
    uint64_t count = 1;
    for (const nb::handle length : shape) {
      column.AddLists(depth++, count, nb::cast<uint64_t>(length));
      count *= nb::cast<uint64_t>(length);
    }
    if (count * SizeOf(dtype) != values_.numbers().size())
      throw nb::type_error("the array's shape does not match its values");
    column.AddNumbers(depth, {dtype, values_.numbers().data(), count});
  } else {
    throw nb::type_error("expected a number, bytes, a str, an array or a list of those");
  }
  values_.Release();
}

}  // namespace headrace::python
