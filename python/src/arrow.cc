// Exports data sets and batches to Arrow, and pickles batches.
#include "python/src/arrow.h"

#include "arrow/types.h"
#include "column/serialize.h"
#include "column/whole.h"
#include "headrace/arrow.h"

namespace headrace::python {
namespace {

using namespace nb::literals;

// Returns a capsule that owns a new Arrow struct, which `fill` fills without the GIL.
template <class Struct, class Fill>
nb::object ToCapsule(const Fill& fill) {
  using Owned = arrow::Owned<Struct>;
  auto exported = std::make_unique<Owned>();
  {
    const ReleaseGil release;
    fill(exported.get());
  }
  return nb::capsule(
      static_cast<Struct*>(exported.release()), kCapsuleName<Struct>,
      [](void* held) noexcept { delete static_cast<Owned*>(static_cast<Struct*>(held)); });
}

nb::object SchemaCapsule(const Batch& batch) {
  return ToCapsule<ArrowSchema>([&](ArrowSchema* out) { ExportSchema(*batch.schema, out); });
}

nb::tuple ArrayCapsules(const Batch& batch, nb::handle /*requested_schema*/) {
  return nb::make_tuple(SchemaCapsule(batch), ToCapsule<ArrowArray>([&](ArrowArray* out) {
                          for (const auto& column : batch.columns) CheckNotOverwritten(*column);
                          ExportBatch(batch, out);
                        }));
}

nb::object StreamOfOne(const Batch& batch) {
  return ToCapsule<ArrowArrayStream>([&](ArrowArrayStream* out) {
    for (const auto& column : batch.columns) CheckNotOverwritten(*column);
    ExportStream(batch, out);
  });
}

// Exports a stream whose callbacks release the GIL. A consumer may call them while holding it, and
// the threads that read from an object store need it.
void ExportWithoutGil(const Dataset& dataset, ArrowArrayStream* out) {
  ExportStream(dataset, out);
  static const ArrowArrayStream kPlain = *out;  // for its functions, which all such streams share
  out->get_next = [](ArrowArrayStream* stream, ArrowArray* array) {
    const ReleaseGilIfHeld release;
    return kPlain.get_next(stream, array);
  };
  out->release = [](ArrowArrayStream* stream) {
    const ReleaseGilIfHeld release;
    kPlain.release(stream);
  };
}

nb::bytes SaveBatch(const Batch& batch) {
  if (!batch.device_columns.empty()) throw nb::type_error("a batch on a GPU cannot be pickled");
  Buffer state;
  AppendSchema(*batch.schema, state);
  AppendVarint(batch.num_rows, state);
  for (const auto& column : batch.columns) AppendColumn(*column, state);
  return ToBytes(state.bytes());
}

void RestoreBatch(Batch& unmade, const nb::bytes& state) {
  ByteCursor in(FromBytes(state));
  Batch batch{std::make_shared<const Schema>(ReadSchema(in)), {}, in.Varint("the row count")};
  while (!in.empty()) batch.columns.push_back(std::make_shared<Column>(ReadColumn(in)));
  new (&unmade) Batch(std::move(batch));
}

}  // namespace

void BindArrow(nb::module_& module) {
  nb::borrow<nb::class_<Batch>>(module.attr("Batch"))
      .def("arrow_schema", SchemaCapsule)
      .def("__arrow_c_array__", ArrayCapsules, "requested_schema"_a = nb::none())
      .def("arrow_stream", StreamOfOne)
      .def("__getstate__", SaveBatch)
      .def("__setstate__", RestoreBatch);

  nb::borrow<nb::class_<Dataset>>(module.attr("Dataset"))
      .def("arrow_schema",
           [](const Dataset& dataset) {
             return ToCapsule<ArrowSchema>(
                 [&](ArrowSchema* out) { ExportSchema(dataset.schema(), out); });
           })
      .def("arrow_stream", [](const Dataset& dataset) {
        return ToCapsule<ArrowArrayStream>(
            [&](ArrowArrayStream* out) { ExportWithoutGil(dataset, out); });
      });
}

}  // namespace headrace::python
