#include "formats/npy/format.h"

#include "array_files/npy.h"
#include "base/progress.h"
#include "formats/spool/spool.h"
#include "table/batches.h"

namespace headrace {
namespace {

void AddNpyFile(const Source& source, unsigned threads, ProgressMeter& meter, Spool& spool) {
  const NpyFile file(source);
  for (size_t i = 0; i < file.schema()->size(); ++i) {
    const std::string& name = (*file.schema())[i].name;
    if (!file.WarningFor(i).empty() && spool.choice().Wants(name))
      spool.NoteUnit(name, file.WarningFor(i));
  }
  const uint64_t step = CeilDiv(Spool::kBatchBytes, file.row_size());
  const auto prepare = [&](uint64_t part) {
    return spool.Prepare(file.Read({part * step, std::min(file.rows(), (part + 1) * step)}));
  };
  // An array with no rows still has its columns.
  const uint64_t parts = std::max<uint64_t>(CeilDiv(file.rows(), step), 1);
  Pipeline<Spool::Prepared> pieces = InParallel(NumberedTasks(parts, prepare), threads);
  for (uint64_t part = 0; part < parts; ++part) try {
      Spool::Prepared piece = *pieces.Next();
      meter.Advance(piece.rows * file.row_size());
      spool.Add(std::move(piece));
    } catch (const DataError& error) {
      if (!error.location().record) throw;
      throw DataError({.record = part * step + *error.location().record}, error.problem());
    }
}

bool IsNpy(const FileSource& /*file*/, ByteSpan head) {
  return AsText(head).starts_with(NpyFile::kMagic);
}

TablePtr SpoolNpy(const Opening& opening, const std::filesystem::path& destination) {
  Spool spool(opening, destination);
  ProgressMeter meter("reading", ProgressUnit::kBytes, opening.bytes());
  for (const auto& file : opening.files) try {
      AddNpyFile(*file, ConvertingThreads(opening.threads()), meter, spool);
    } catch (const DataError& error) {
      throw error.Within({file->name()});
    }
  return spool.Finish();
}

}  // namespace

const Format kNpyFormat = {
    .name = "npy", .extensions = {".npy"}, .recognizes = IsNpy, .spool = SpoolNpy};

}  // namespace headrace
