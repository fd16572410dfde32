#include "formats/megatron/format.h"

#include "base/progress.h"
#include "base/text.h"
#include "formats/megatron/sidecar.h"
#include "formats/megatron/table.h"
#include "formats/megatron/writer.h"
#include "io/paths.h"
#include "records/megatron.h"

namespace headrace {
namespace {

bool IsMegatron(const FileSource& file, ByteSpan /*head*/) {
  const std::filesystem::path path = IdxPath(file.path());
  if (file.path().extension() != ".bin" || !PathExists(path)) return false;
  Buffer scratch;
  const std::shared_ptr<const FileSource> index = FileSource::Open(path);
  return IsMegatronIndex(index->View(0, std::min<uint64_t>(index->size(), 9), scratch));
}

std::optional<DataError> DiagnoseMegatron(const FileSource& file, ByteSpan /*head*/,
                                          Compression /*compression*/) {
  return DataError({file.name(), 0},
                   fmt::format("no format matches; a Megatron .bin needs its index, {}, and a file "
                               "of raw tokens needs their dtype, such as dtype=\"uint16\" "
                               "(--dtype uint16)",
                               Printable(IdxPath(file.name()).native())));
}

void VerifyMegatron(const Opening& opening, ProgressMeter& progress, FileVerdict& verdict) {
  const FileSource& data = *opening.files[0];
  const MegatronIndex index(data.OpenIndex(IdxPath(data.name())), data);
  verdict.records = index.sequences();
  if (Sidecar::Exists(data)) {
    verdict.NoteFault([&] {
      const Sidecar sidecar(data, opening.options.format);
      sidecar.CheckWhole();
      verdict.NoteDamage(FindMegatronDamage(data, sidecar, opening.threads(), progress));
    });
  } else {
    verdict.unguarded = 1;
    progress.Skip(data.size());
  }
  index.CheckEntries();
}

std::filesystem::path IndexMegatron(const Opening& opening, size_t i, IndexKind kind,
                                    unsigned threads, ProgressMeter& progress) {
  if (kind != IndexKind::kSidecar) RefuseIndex(opening);
  return WriteMegatronSidecar(*opening.files[i], threads, progress);
}

}  // namespace

const Format kMegatronFormat = {.name = "megatron",
                                .extensions = {".bin"},
                                .recognizes = IsMegatron,
                                .diagnose = DiagnoseMegatron,
                                .open = OpenMegatron,
                                .restore = RestoreMegatron,
                                .write = WriteMegatron,
                                .verify = VerifyMegatron,
                                .index = IndexMegatron};

}  // namespace headrace
