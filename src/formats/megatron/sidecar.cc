#include "formats/megatron/sidecar.h"

#include "base/checked_set.h"
#include "base/crc.h"
#include "base/pipeline.h"
#include "base/pool.h"
#include "base/progress.h"
#include "base/text.h"
#include "column/builder.h"
#include "io/outputs.h"
#include "io/paths.h"
#include "pack/reader.h"
#include "pack/writer.h"
#include "records/megatron.h"

namespace headrace {
namespace {

constexpr std::string_view kFormat = "megatron";
constexpr const char* kIndexSizeKey = "sidecar.idx_size";
constexpr uint64_t kBlockSize = 4 << 10;

const std::shared_ptr<const Schema>& ChecksSchema() {
  static const auto kSchema = std::make_shared<const Schema>(Schema{{"check", {DType::kUInt32}}});
  return kSchema;
}

uint64_t BlocksOf(const Source& file) { return CeilDiv(file.size(), kBlockSize); }

Range BlocksAround(Range bytes) {
  return {bytes.begin / kBlockSize, CeilDiv(bytes.end, kBlockSize)};
}

Range BytesOf(const Source& file, Range blocks) {
  return {blocks.begin * kBlockSize, std::min(blocks.end * kBlockSize, file.size())};
}

uint32_t CheckOf(ByteSpan blocks, uint64_t block) {
  blocks = blocks.subspan(block * kBlockSize);
  return Crc32c(blocks.first(std::min(blocks.size(), kBlockSize)));
}

// Calls `visit` with the number of a block, and the checksums of it and some after it, in order.
void ForEachCheck(const Source& file, unsigned threads, ProgressMeter& progress,
                  const std::function<void(uint64_t, std::span<const uint32_t>)>& visit) {
  constexpr uint64_t kBlocks = 64;
  const Pool<Buffer> buffers(threads, [] { return std::make_unique<Buffer>(); });
  const auto check = [&](uint64_t task) {
    const Range place = BytesOf(file, {task * kBlocks, (task + 1) * kBlocks});
    const std::shared_ptr<Buffer> scratch = buffers.Lease();
    const ByteSpan bytes = file.View(place.begin, place.size(), *scratch);
    std::vector<uint32_t> checks(CeilDiv(bytes.size(), kBlockSize));
    for (size_t i = 0; i < checks.size(); ++i) checks[i] = CheckOf(bytes, i);
    progress.Advance(bytes.size());
    return checks;
  };
  auto pipeline = InParallel(NumberedTasks(CeilDiv(BlocksOf(file), kBlocks), check), threads);
  for (uint64_t first = 0; const auto checks = pipeline.Next(); first += kBlocks)
    visit(first, *checks);
}

// What a sidecar lists. Safe on many threads.
class Checks {
 public:
  // One thread's working memory.
  struct Reader {
    std::span<const uint32_t> Read(Range rows) {
      batch.columns[0]->Clear();
      cursor.Read(RowsOf(rows), batch.columns);
      return batch.columns[0]->Values<uint32_t>();
    }

    PackCursor cursor;
    Batch batch = EmptyBatch(ChecksSchema());
    Buffer scratch{};
  };

  Checks(Sidecar sidecar, const Source& data, const Source& index)
      : sidecar_(std::move(sidecar)), checks_({sidecar_.pack()}, *ChecksSchema()) {
    sidecar_.CheckSize();
    PackMetadata label = sidecar_.pack().footer.metadata;
    if (label[kIndexSizeKey] != std::to_string(index.size()) ||
        checks_.rows() != BlocksOf(data) + BlocksOf(index)) {
      throw sidecar_.Mismatch(Printable(index.name()) + " is not of the size that it was");
    }
  }

  [[nodiscard]] std::shared_ptr<Reader> Lease() const { return readers_.Lease(); }

  [[nodiscard]] std::string Problem() const {
    return fmt::format("the bytes have changed since they were indexed in {}; the file is damaged",
                       Printable(sidecar_.pack().source->name()));
  }

 private:
  Sidecar sidecar_;
  PackSet checks_;
  Pool<Reader> readers_{64,
                        [this] { return std::make_unique<Reader>(Reader{PackCursor(checks_)}); }};
};

// As with packs, a block of a mapping is checked once, and one that is read is checked every time.
class GuardedSource final : public Source {
 public:
  GuardedSource(std::shared_ptr<const Source> file, std::shared_ptr<const Checks> checks,
                uint64_t first_row)
      : Source(file->name(), file->size()),
        file_(std::move(file)),
        checks_(std::move(checks)),
        first_row_(first_row),
        checked_(file_->memory() != nullptr ? BlocksOf(*file_) : 0) {}

 private:
  void Fetch(uint64_t offset, std::span<std::byte> out) const override {
    if (out.empty()) return;
    const Range blocks = BlocksAround({offset, offset + out.size()});
    const bool is_mapped = file_->memory() != nullptr;
    if (is_mapped && blocks.size() == 1 && checked_.Has(blocks.begin))
      return file_->Read(offset, out);

    const std::shared_ptr<Checks::Reader> reader = checks_->Lease();
    const Range place = BytesOf(*file_, blocks);
    const ByteSpan bytes = file_->View(place.begin, place.size(), reader->scratch);
    const auto listed = reader->Read({first_row_ + blocks.begin, first_row_ + blocks.end});
    for (uint64_t i = 0; i < blocks.size(); ++i) {
      if (CheckOf(bytes, i) != listed[i])
        throw DataError({name(), place.begin + i * kBlockSize}, checks_->Problem());
      if (is_mapped) checked_.Add(blocks.begin + i);
    }
    std::memcpy(out.data(), bytes.data() + (offset - place.begin), out.size());
  }

  std::shared_ptr<const Source> file_;
  std::shared_ptr<const Checks> checks_;
  uint64_t first_row_;
  CheckedSet checked_;
};

}  // namespace

std::filesystem::path WriteMegatronSidecar(const FileSource& data, unsigned threads,
                                           ProgressMeter& progress) {
  constexpr uint64_t kGroupRows = 1 << 20;
  const auto index = data.OpenIndex(IdxPath(data.name()));
  MegatronIndex(index, data).CheckEntries();
  std::vector<Damage> damage;
  if (const std::optional<Sidecar> sidecar = Sidecar::FindSound(data, kFormat, damage)) {
    damage = FindMegatronDamage(data, *sidecar, threads, progress);
    if (damage.empty()) return SidecarPath(data.name());
    throw sidecar->Mismatch(Printable(damage[0].file) + " has changed since");
  }
  Outputs outputs({data.path(), IdxPath(data.path())});
  PackWriter writer(outputs.Add(SidecarPath(data.path())), *ChecksSchema());
  Batch group = EmptyBatch(ChecksSchema());
  Column& column = *group.columns[0];
  const auto write_group = [&] {
    group.num_rows = column.rows;
    if (group.num_rows > 0) writer.Write(EncodedGroup(group, {}, /*may_have_tails=*/false));
    column.Clear();
  };
  for (const Source* file : {static_cast<const Source*>(&data), index.get()}) {
    ForEachCheck(*file, threads, progress, [&](uint64_t, std::span<const uint32_t> checks) {
      column.values.Append(std::as_bytes(checks));
      column.rows += checks.size();
      if (column.rows >= kGroupRows) write_group();
    });
  }
  write_group();
  PackMetadata label = Sidecar::Label(data, kFormat);
  label[kIndexSizeKey] = std::to_string(index->size());
  writer.Finish(std::move(label));
  outputs.Commit();
  return SidecarPath(data.name());
}

void GuardMegatronFiles(const FileSource& file, std::shared_ptr<const Source>& data,
                        std::shared_ptr<const Source>& index) {
  const auto checks = std::make_shared<const Checks>(Sidecar(file, kFormat), file, *index);
  data = std::make_shared<GuardedSource>(data, checks, 0);
  index = std::make_shared<GuardedSource>(index, checks, BlocksOf(file));
}

Range GuardedBytes(const Source& file, Range bytes) { return BytesOf(file, BlocksAround(bytes)); }

std::vector<Damage> FindMegatronDamage(const FileSource& data, const Sidecar& sidecar,
                                       unsigned threads, ProgressMeter& progress) {
  const auto index = data.OpenIndex(IdxPath(data.name()));
  const Checks checks(sidecar, data, *index);
  const std::shared_ptr<Checks::Reader> reader = checks.Lease();
  std::vector<Damage> damage;
  for (const Source* file : {static_cast<const Source*>(&data), index.get()}) {
    const uint64_t first_row = file == &data ? 0 : BlocksOf(data);
    ForEachCheck(*file, threads, progress, [&](uint64_t first, std::span<const uint32_t> found) {
      const auto listed = reader->Read({first_row + first, first_row + first + found.size()});
      for (size_t i = 0; i < found.size(); ++i) {
        if (found[i] == listed[i]) continue;
        const Range bytes = BytesOf(*file, {first + i, first + i + 1});
        if (damage.empty() || damage.back().file != file->name() ||
            damage.back().offset + damage.back().size != bytes.begin) {
          damage.push_back({file->name(), bytes.begin, 0, checks.Problem()});
        }
        damage.back().size += bytes.size();
      }
    });
  }
  return damage;
}

}  // namespace headrace
