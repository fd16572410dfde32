#include "formats/spool/part_streams.h"

#include <algorithm>
#include <deque>

#include "base/text.h"
#include "column/builder.h"
#include "column/interleave.h"
#include "table/batches.h"

namespace headrace {
namespace {

// The parts of all files, one file after another.
class AllParts {
 public:
  AllParts(const PartFormat& format, Opening opening, ProgressMeter* meter)
      : format_(format),
        opening_(std::move(opening)),
        choice_(FirstChoice(format, opening_)),
        meter_(meter) {}

  [[nodiscard]] const Opening& opening() const { return opening_; }
  [[nodiscard]] ColumnChoice& choice() { return choice_; }

  FilePart Next() {
    while (true) {
      if (FilePart part = parts_ ? parts_() : FilePart()) return part;
      parts_ = {};
      if (next_file_ == opening_.files.size()) return {};
      parts_ = PartsOf(format_, opening_, next_file_++, choice_, meter_);
    }
  }

 private:
  const PartFormat& format_;
  Opening opening_;
  ColumnChoice choice_;
  ProgressMeter* meter_;
  size_t next_file_ = 0;
  PartSource parts_;
};

Task<Batch> Ready(std::optional<Batch> batch) {
  return batch ? [rows = std::move(*batch)] { return rows; } : Task<Batch>();
}

// Parses ahead on several threads, and cuts the rows into batches of the size asked for.
class GivenStream {
 public:
  GivenStream(const PartFormat& format, const Opening& opening, BatchLimits limits)
      : parts_(format, opening, limits.progress),
        schema_(GivenSchema(opening)),
        limits_(limits),
        parsed_(InParallel<std::vector<Batch>>([this] { return NextTask(); },
                                               ConvertingThreads(opening.threads()))) {}

  std::optional<Batch> Next() {
    Batch batch = EmptyBatch(schema_);
    while (batch.num_rows < limits_.rows && HasRows()) {
      const Batch& from = ready_.front();
      const uint64_t count = std::min(limits_.rows - batch.num_rows, from.num_rows - taken_);
      for (size_t i = 0; i < batch.columns.size(); ++i)
        AppendRows(*from.columns[i], {taken_, taken_ + count}, *batch.columns[i]);
      batch.num_rows += count;
      taken_ += count;
      if (limits_.bytes != UINT64_MAX) break;  // a part is already of a bounded size
    }
    return batch.num_rows > 0 ? std::optional(std::move(batch)) : std::nullopt;
  }

 private:
  Task<std::vector<Batch>> NextTask() {
    FilePart part = parts_.Next();
    if (!part) return {};
    return [this, part = std::move(part)] {
      std::vector<Batch> batches;
      part(parts_.choice(),
           [&](const LooseBatch& batch) { batches.push_back(CastLoose(batch, schema_)); });
      return batches;
    };
  }

  // Moves on until the first of `ready_` has rows left, and returns false at the end.
  bool HasRows() {
    while (ready_.empty() || taken_ == ready_.front().num_rows) {
      taken_ = 0;
      if (!ready_.empty()) {
        ready_.pop_front();
      } else if (const std::optional<std::vector<Batch>> batches = parsed_.Next()) {
        ready_.assign(batches->begin(), batches->end());
      } else {
        return false;
      }
    }
    return true;
  }

  AllParts parts_;
  std::shared_ptr<const Schema> schema_;
  BatchLimits limits_;
  std::deque<Batch> ready_;
  uint64_t taken_ = 0;  // rows of the first of `ready_`
  Pipeline<std::vector<Batch>> parsed_;
};

// Gives each part's rows with the schema of all rows up to the end of that part.
class FoundStream {
 public:
  FoundStream(const PartFormat& format, const Opening& opening)
      : parts_(format, opening, nullptr) {}

  // Reads on until some rows are ready, and returns false at the end.
  bool HasRows() {
    while (ready_.empty()) {
      const FilePart part = parts_.Next();
      if (!part) return false;
      const std::vector<LooseBatch> batches = Learn(part);
      ColumnChoice unchecked = parts_.choice();
      unchecked.nesting.json.clear();  // such a field may yet come
      const auto schema = std::make_shared<const Schema>(
          parts_.opening().Choose(SchemaOf(so_far_.Columns(unchecked))));
      for (const LooseBatch& batch : batches) {
        if (batch.rows.num_rows > 0) ready_.push_back(CastLoose(batch, schema));
      }
      if (!ready_.empty()) given_ = *schema;
    }
    return true;
  }

  std::optional<Batch> Next() {
    if (!HasRows()) return std::nullopt;
    Batch batch = std::move(ready_.front());
    ready_.pop_front();
    return batch;
  }

 private:
  // Runs the part until it shows nothing new of the nesting, and adds it to `so_far_`.
  std::vector<LooseBatch> Learn(const FilePart& part) {
    ColumnChoice& choice = parts_.choice();
    std::vector<LooseBatch> batches;
    Findings with_part;
    do {
      RereadAsNeeded(choice, [&] {
        for (const std::string& field : choice.nesting.json) {
          if (!known_.json.insert(field).second) continue;
          so_far_.Forget(field);
          WarnIfGivenFlat(field);
        }
        for (const auto& list : choice.nesting.lists) {
          if (known_.lists.insert(list).second) so_far_.Forget(list.first);
        }
        with_part = so_far_;
        batches.clear();
        part(choice, [&](LooseBatch batch) {
          with_part.Append(Findings(batch, choice, /*skips_types=*/false), choice);
          batches.push_back(std::move(batch));
        });
      });
    } while (with_part.Refine(choice));
    so_far_ = std::move(with_part);
    return batches;
  }

  void WarnIfGivenFlat(const std::string& field) const {
    if (std::ranges::none_of(given_, [&](const Field& each) { return IsWithin(each.name, field); }))
      return;
    ProgressMeter::Tell(fmt::format(
        "warning: {} is one JSON value from here on, but was dotted columns in earlier rows; pass "
        "--as-json to have it so in all",
        Quoted(field)));
  }

  AllParts parts_;
  Schema given_;  // of the latest rows
  Findings so_far_;
  Nesting known_;  // what `so_far_` takes into account
  std::deque<Batch> ready_;
};

}  // namespace

TaskSource<Batch> StreamParts(const PartFormat& format, const Opening& opening,
                              BatchLimits limits) {
  if (limits.progress != nullptr) limits.progress->Expect(ProgressUnit::kBytes, opening.bytes());
  return [stream = std::make_shared<GivenStream>(format, opening, limits)] {
    return Ready(stream->Next());
  };
}

TaskSource<Batch> StreamPartsAsFound(const PartFormat& format, const Opening& opening) {
  const auto stream = std::make_shared<FoundStream>(format, opening);
  try {
    stream->HasRows();
  } catch (const KeyError&) {
    return {};  // the exact pass finds a column that comes late, or says precisely what is wrong
  }
  return [stream] { return Ready(stream->Next()); };
}

}  // namespace headrace
