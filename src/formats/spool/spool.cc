#include "formats/spool/spool.h"

#include "formats/pack/format.h"
#include "views/view.h"

namespace headrace {

Spool::Spool(Opening opening, const std::filesystem::path& destination, Codec codec)
    : opening_(std::move(opening)),
      choice_(opening_.Choice()),
      file_(destination),
      writer_(file_, choice_, GivenSchema(opening_), codec) {
  RefusePayload(opening_);
}

TablePtr Spool::Finish() {
  const Findings& findings = writer_.findings();
  const Schema stored = SchemaOf(findings.Columns(choice_));
  Opening pack({}, {.schema = opening_.Choose(stored), .threads = opening_.options.threads});
  pack.warnings = opening_.warnings;
  const auto classes = findings.Conclude(choice_, pack.warnings);
  writer_.Finish(classes ? ClassesMetadata(*classes) : PackMetadata());

  std::vector<std::filesystem::path> inputs;
  for (const auto& file : opening_.files) inputs.push_back(file->path());
  const std::string name = inputs.size() == 1 ? opening_.files[0]->name() : "the input";
  return CastRounding(
      OpenMemoryPack(std::move(pack), {file_.Map(name), std::move(inputs), findings.damage()}),
      opening_.options.casts);
}

}  // namespace headrace
