#include "index/sidecar.h"

#include "base/text.h"
#include "io/paths.h"
#include "io/text_lines.h"
#include "pack/salvage.h"

namespace headrace {
namespace {

constexpr std::string_view kVersion = "1";

}  // namespace

bool Sidecar::Exists(const FileSource& data) { return PathExists(SidecarPath(data.path())); }

std::optional<Sidecar> Sidecar::FindSound(const FileSource& data, std::string_view format,
                                          std::vector<Damage>& damage) {
  if (!Exists(data)) return std::nullopt;
  try {
    Sidecar sidecar(data, format);
    sidecar.CheckWhole();
    return sidecar;
  } catch (const DataError& error) {
    damage.push_back({data.name(), data.size(), 0, error.what()});
    return std::nullopt;
  }
}

PackMetadata Sidecar::Label(const Source& data, std::string_view format) {
  return {{"sidecar.version", std::string(kVersion)},
          {"sidecar.format", std::string(format)},
          {"sidecar.size", std::to_string(data.size())}};
}

Sidecar::Sidecar(const FileSource& data, std::string_view format)
    : data_name_(data.name()), data_size_(data.size()), pack_(Read(data)) {
  PackMetadata& label = pack_.footer.metadata;
  const std::optional<uint64_t> size = ParseWhole(label["sidecar.size"]);
  if (!size) throw Mismatch("it is a pack, but no sidecar");
  if (const std::string& version = label["sidecar.version"]; version != kVersion) {
    throw Mismatch(
        fmt::format("its version, {}, is unknown; a newer headrace may read it", Quoted(version)));
  }
  if (const std::string& found = label["sidecar.format"]; found != format) {
    throw Mismatch(
        fmt::format("it is the index of another file ({}, not {})", Printable(found), format));
  }
  indexed_size_ = *size;
}

PackFile Sidecar::Read(const FileSource& data) const {
  try {
    return PackFile(data.OpenIndex(SidecarPath(data.path())));
  } catch (const DataError& error) {
    throw Mismatch(error.problem());
  }
}

void Sidecar::CheckSize() const {
  if (data_size_ == indexed_size_) return;
  throw Mismatch(fmt::format("it is of {}, but the data has {}, and so {} or is another file",
                             Counted(indexed_size_, "byte"), data_size_,
                             data_size_ < indexed_size_ ? "is cut short" : "has grown"));
}

void Sidecar::CheckWhole() const {
  std::vector<Damage> damage;
  SalvagePack(pack_.source, 1, damage);
  if (!damage.empty()) throw Mismatch(damage[0].problem);
}

DataError Sidecar::Mismatch(std::string_view problem) const {
  return {{SidecarPath(data_name_)},
          fmt::format(
              "{0}; if {1} is whole, delete this index and rebuild it with `headrace index {1}`",
              problem, Printable(data_name_))};
}

}  // namespace headrace
