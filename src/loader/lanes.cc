#include "loader/lanes.h"

#include <deque>
#include <numeric>

#include "column/builder.h"
#include "column/interleave.h"
#include "table/batches.h"

namespace headrace {
namespace {

// One round is dealt out while the next is read, and steps of the one before may be under way. The
// allocator keeps about two more, since many threads make and free their pieces.
constexpr uint64_t kRoundsHeld = 5;
constexpr uint64_t kBookkeeping = 32;  // for each row

// Consecutive steps.
struct Round {
  std::vector<Step> steps;
  std::vector<std::vector<Pick>> picks;     // for each step, where its rows are in the pieces
  std::vector<std::vector<uint64_t>> rows;  // for each piece, which is one lane's share
  std::vector<Batch> pieces;
  bool has_failed = false;
};

struct LaneRows {
  std::shared_ptr<Round> round;
  std::optional<Batch> batch;  // nothing if it could not be read
};

class Lanes {
 public:
  Lanes(TablePtr table, const Schedule& schedule, uint64_t bytes)
      : table_(std::move(table)),
        schedule_(schedule),
        round_bytes_(bytes / kRoundsHeld),
        // This rank's positions fall in every so-manyth lane.
        spacing_(std::gcd(kLanes, schedule.options().world_size)),
        direct_(table_, 0, schedule.options().epoch),
        batches_(table_->schema(), PrefetchDepth(*table_) + 2) {
    // Where starting anew is costly, each lane keeps a reader, which goes on from where it stopped.
    const size_t readers = table_->RunRows() > 1 ? count() : 1;
    for (size_t i = 0; i < readers; ++i) readers_.emplace_back(table_, 0, schedule.options().epoch);
    pieces_.emplace([this] { return NextPiece(); }, table_->threads(), count() + 1);
  }

  // Empty after the last step. The task may run while this is called again.
  Task<Batch> NextStep() {
    if (!dealing_ || dealt_ == dealing_->steps.size()) {
      dealing_.reset();
      dealt_ = 0;
      if (!CollectRound()) return {};
    }
    return [this, round = dealing_, index = dealt_++] {
      Step& step = round->steps[index];
      // A fault then comes at the step that has the row, and no sooner.
      Batch batch = round->has_failed ? direct_.Read(step.indices) : Deal(*round, index);
      batch.step = std::move(step);
      return batch;
    };
  }

 private:
  [[nodiscard]] size_t count() const { return kLanes / spacing_; }

  // Rounds start short, so that the first batch comes soon, and grow as the rows' size is known.
  [[nodiscard]] uint64_t StepsInNextRound() const {
    if (last_steps_ == 0 || rows_read_ == 0) return 1;
    const uint64_t row_size = bytes_read_ / rows_read_ + kBookkeeping;
    return std::clamp<uint64_t>(round_bytes_ / row_size / schedule_.options().batch_size, 1,
                                8 * last_steps_);
  }

  [[nodiscard]] std::shared_ptr<Round> PlanRound() {
    const auto round = std::make_shared<Round>();
    round->rows.resize(count());
    last_steps_ = std::min(StepsInNextRound(), schedule_.size() - planned_);
    for (const uint64_t end = planned_ + last_steps_; planned_ < end; ++planned_) {
      uint64_t position = schedule_.FirstPosition(planned_);
      std::vector<Pick>& picks = round->picks.emplace_back();
      for (const uint64_t row : round->steps.emplace_back(schedule_[planned_]).indices) {
        const size_t piece = position % kLanes / spacing_;
        picks.push_back({piece, round->rows[piece].size()});
        round->rows[piece].push_back(row);
        position += schedule_.options().world_size;
      }
    }
    return round;
  }

  Task<LaneRows> NextPiece() {
    if (!reading_ || started_ == count()) {
      if (planned_ == schedule_.size()) return {};
      reading_ = PlanRound();
      started_ = 0;
    }
    return [this, round = reading_, number = started_++] {
      // Even an empty batch takes memory for each column.
      if (round->rows[number].empty()) return LaneRows{round, Batch()};
      LaneRows piece{round, {}};
      try {
        piece.batch = readers_[number % readers_.size()].Read(round->rows[number]);
      } catch (const Error&) {
        return piece;
      }
      bytes_read_ += SizeInMemory(*piece.batch);
      rows_read_ += piece.batch->num_rows;
      return piece;
    };
  }

  bool CollectRound() {
    for (size_t i = 0; i < count(); ++i) {
      std::optional<LaneRows> piece = pieces_->Next();
      if (!piece) return false;
      dealing_ = piece->round;
      dealing_->has_failed = dealing_->has_failed || !piece->batch;
      if (piece->batch) dealing_->pieces.push_back(std::move(*piece->batch));
    }
    return true;
  }

  [[nodiscard]] Batch Deal(const Round& round, size_t index) const {
    Batch batch = batches_.Lease(round.picks[index].size());
    Interleave(round.pieces, round.picks[index], batch.columns);
    batches_.Learn(batch);
    return batch;
  }

  TablePtr table_;
  Schedule schedule_;
  uint64_t round_bytes_;  // decoded
  uint64_t spacing_;
  BatchReader direct_;
  BatchPool batches_;
  std::deque<BatchReader> readers_;
  std::atomic<uint64_t> bytes_read_ = 0;
  std::atomic<uint64_t> rows_read_ = 0;

  // NextPiece()'s.
  uint64_t planned_ = 0;
  uint64_t last_steps_ = 0;
  std::shared_ptr<Round> reading_;
  size_t started_ = 0;

  // NextStep()'s.
  std::shared_ptr<Round> dealing_;
  size_t dealt_ = 0;

  std::optional<Pipeline<LaneRows>> pieces_;  // last, so that its threads stop first
};

}  // namespace

TaskSource<Batch> ReadByLanes(TablePtr table, const Schedule& schedule, uint64_t bytes) {
  return [lanes = std::make_shared<Lanes>(std::move(table), schedule, bytes)] {
    return lanes->NextStep();
  };
}

}  // namespace headrace
