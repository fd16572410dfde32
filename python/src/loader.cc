#include "headrace/loader.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.h"
#include "python/src/object_store.h"
#include "python/src/stream.h"
#include "table/read_ahead.h"

namespace headrace::python {

void BindLoader(nb::module_& module) {
  nb::enum_<Remainder>(module, "Remainder")
      .value("keep", Remainder::kKeep)
      .value("drop", Remainder::kDrop)
      .value("pad", Remainder::kPad);

  nb::class_<LoaderState>(module, "LoaderState")
      .def(nb::init<>())
      .def_rw("shuffle", &LoaderState::shuffle)
      .def_rw("block_size", &LoaderState::block_size)
      .def_rw("seed", &LoaderState::seed)
      .def_rw("epoch", &LoaderState::epoch)
      .def_rw("position", &LoaderState::position)
      .def_rw("rows", &LoaderState::rows)
      .def_rw("fingerprint", &LoaderState::fingerprint);

  module.attr("DEFAULT_PREFETCH_BYTES") = kDefaultPrefetchBytes;
  nb::class_<ReadAhead>(module, "ReadAhead")
      .def(nb::init<uint64_t, size_t, size_t>())
      .def_prop_ro("depth", &ReadAhead::depth)
      .def("note", &ReadAhead::Note);

  nb::class_<Loader>(module, "Loader")
      .def("__init__",
           [](Loader* loader, const Dataset& dataset, uint64_t batch_size, bool shuffle,
              uint64_t seed, uint64_t epoch, uint64_t rank, uint64_t world_size,
              Remainder remainder, std::optional<uint64_t> block_size, uint64_t prefetch_bytes) {
             const ReleaseGil release;
             new (loader) Loader(dataset, {batch_size, shuffle, seed, epoch, rank, world_size,
                                           remainder, block_size, prefetch_bytes});
           })
      .def("for_rank", &Loader::ForRank)
      .def("__len__", &Loader::size, WithoutGil())
      .def("read", &Loader::operator[], WithoutGil())
      .def(
          "iterate",
          [](Loader& loader, uint64_t skip, uint64_t stride, bool leaves_room) {
            UncountedPass pass = loader.IterateUncounted(skip, stride, leaves_room);
            return std::make_unique<Stream>(std::move(pass.batches), std::move(pass.count),
                                            pass.queue_bytes);
          },
          WithoutGil())
      .def_prop_rw("epoch", &Loader::epoch, &Loader::SetEpoch)
      .def_prop_ro("threads", &Loader::threads)
      .def_prop_ro("is_on_device", &Loader::is_on_device)
      .def("state", &Loader::state, WithoutGil())
      .def("load_state", &Loader::LoadState, WithoutGil())
      .def("warnings",
           [](const Loader& loader) {
             return ShownToUser(Released([&] { return loader.warnings(); }));
           })
      .def("__getstate__",
           [](const Loader& loader) {
             return WithStorageOptions(Released([&] { return loader.Serialize(); }));
           })
      .def("__setstate__", [](Loader& loader, const nb::tuple& state) {
        const std::string_view serialized = RestoreStorageOptions(state);
        const ReleaseGil release;
        new (&loader) Loader(Loader::Deserialize(serialized));
      });
}

}  // namespace headrace::python
