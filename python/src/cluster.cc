// What the adapters for Ray and Spark need of the core.
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/bytes.h"
#include "dataset/formats.h"
#include "dataset/split_plan.h"
#include "python/src/object_store.h"

namespace headrace::python {

void BindCluster(nb::module_& module) {
  module.def("extensions_to_write", [] {
    nb::dict extensions;
    for (const Format* format : Formats()) {
      if (format->write != nullptr) extensions[nb::cast(format->name)] = format->extensions[0];
    }
    return extensions;
  });
  nb::class_<SplitPlan>(module, "SplitPlan")
      .def(nb::init<Dataset, uint64_t, uint64_t>())
      .def_prop_ro("bytes", &SplitPlan::bytes)
      .def("jobs",
           [](const SplitPlan& plan) {
             nb::list jobs;
             for (const std::string& job : plan.Jobs()) jobs.append(WithStorageOptions(job));
             return jobs;
           })
      .def_static("run",
                  [](const nb::tuple& job) {
                    const std::string_view text = RestoreStorageOptions(job);
                    return ToBytes(AsBytes(Released([&] { return SplitPlan::Run(text); })));
                  })
      .def("finish", [](const SplitPlan& plan, const std::vector<nb::bytes>& given) {
        std::vector<std::string> reports;
        for (const nb::bytes& report : given) reports.emplace_back(AsText(FromBytes(report)));
        const SplitPlan::Result result = Released([&] { return plan.Finish(reports); });
        return nb::make_tuple(result.splits, ShownToUser(result.warnings));
      });
}

}  // namespace headrace::python
