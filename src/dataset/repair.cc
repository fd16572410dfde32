#include "dataset/repair.h"

#include "base/text.h"
#include "dataset/formats.h"
#include "headrace/convert.h"

namespace headrace {

Repaired Repair(const std::filesystem::path& path, const std::filesystem::path& destination,
                OpenOptions options) {
  options.skip_damage = true;
  Opening opening(Discover({path}, options), options);
  if (opening.files.size() != 1) throw UsageError("repair takes one file at a time");
  const Format& format = ChooseFormat(opening);
  if (format.salvage == nullptr) {
    throw UsageError(fmt::format(
        "only {} files can be repaired, not {}; `convert --on-damage skip` keeps what is intact of "
        "ArrayRecord and JSON Lines",
        FormatNames([](const Format& each) { return each.salvage != nullptr; }), format.name));
  }
  if (const Format* named = FormatByName(destination); named != nullptr && named != &format) {
    throw UsageError(fmt::format(
        "repair keeps the format, which is {}; for another, use `convert --on-damage skip`",
        format.name));
  }
  FormatToWrite(destination, {.format = opening.options.format});
  const Salvaged salvaged = format.salvage(opening, destination);
  Repaired repaired{salvaged.rows->rows(), DamageOf(*salvaged.rows), salvaged.warnings};
  if (repaired.records == 0 && !repaired.damage.empty()) {
    throw DataError({repaired.damage[0].file},
                    fmt::format("as {}, it has nothing that is intact: {}", format.name,
                                repaired.damage[0].problem));
  }
  if (salvaged.write) {
    salvaged.write();
  } else {
    Convert(Dataset(salvaged.rows), destination,
            {.format = opening.options.format, .compression = salvaged.compression});
  }
  return repaired;
}

}  // namespace headrace
