#include "cli/findings.h"

#include "base/text.h"
#include "cli/json.h"

namespace headrace::cli {
namespace {

std::string FaultAsJson(const Fault& fault) {
  const auto number = [](std::optional<uint64_t> value) {
    return value ? std::to_string(*value) : "null";
  };
  return fmt::format(R"({{"path":{},"offset":{},"size":{},"record":{},"problem":{}}})",
                     fault.at.file.empty() ? "null" : JsonText(fault.at.file),
                     number(fault.at.offset), fault.size, number(fault.at.record),
                     JsonText(fault.problem));
}

}  // namespace

std::string FaultAsLine(const Fault& fault) {
  if (fault.size == 0) return fmt::format("{}\n", DataError(fault.at, fault.problem).what());
  const uint64_t offset = fault.at.offset.value_or(0);
  return fmt::format("{}: bytes {} to {}: {}\n", Printable(fault.at.file), offset,
                     offset + fault.size, fault.problem);
}

std::string VerdictAsText(const Verdict& verdict) {
  std::string text = fmt::format(
      "{} in {} ({}, {})\n",
      verdict.faults.empty() ? "no faults" : Counted(verdict.faults.size(), "fault"),
      Counted(verdict.files, "file"), Counted(verdict.records, "record"), HumanSize(verdict.bytes));
  if (verdict.unguarded > 0) {
    text += fmt::format(
        "in {} with no checksums, only the structure was checked; `headrace index` adds them\n",
        Counted(verdict.unguarded, "file"));
  }
  return text;
}

std::string VerdictAsJson(const Verdict& verdict) {
  return fmt::format(
      R"({{"ok":{},"files":{},"records":{},"bytes":{},"files_without_checksums":{},"faults":{}}})"
      "\n",
      verdict.faults.empty(), verdict.files, verdict.records, verdict.bytes, verdict.unguarded,
      JsonArray(verdict.faults, FaultAsJson));
}

std::string RepairAsText(const Repaired& repaired, const std::string& destination) {
  std::string text;
  uint64_t lost = 0;
  bool is_all_known = true;
  for (const Damage& damage : repaired.damage) {
    text += FaultAsLine(Fault(damage));
    lost += damage.size;
    is_all_known = is_all_known && damage.size > 0;
  }
  text +=
      fmt::format("wrote {} to {}; ", Counted(repaired.records, "record"), Printable(destination));
  if (repaired.damage.empty()) return text + "found no damage\n";
  return text + fmt::format("left out {} for {}{}\n", Counted(lost, "byte"),
                            Counted(repaired.damage.size(), "fault"),
                            is_all_known ? "" : ", and an unknown amount may be missing");
}

std::string RepairAsJson(const Repaired& repaired) {
  const auto describe = [](const Damage& damage) { return FaultAsJson(Fault(damage)); };
  return fmt::format("{{\"records\":{},\"faults\":{}}}\n", repaired.records,
                     JsonArray(repaired.damage, describe));
}

}  // namespace headrace::cli
