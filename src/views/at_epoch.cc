#include "views/at_epoch.h"

#include <array>

namespace headrace {
namespace {

class FixedEpochView final : public View {
 public:
  FixedEpochView(TablePtr from, uint64_t epoch) : View(std::move(from)), epoch_(epoch) {
    FixTraitsAtOneEpoch();
  }

  [[nodiscard]] std::unique_ptr<TableReader> NewReader(uint64_t /*epoch*/) const override {
    return base()->NewReader(epoch_);
  }
  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const override {
    return std::make_shared<FixedEpochView>(
        base()->WithColumns(std::move(columns), std::move(schema)), epoch_);
  }
  [[nodiscard]] uint64_t fingerprint() const override {
    return FingerprintOfView(base()->fingerprint(), ViewKind::kAtEpoch, std::array{epoch_});
  }
  void Save(Recipe& recipe) const override {
    SaveAs(ViewKind::kAtEpoch, std::array{epoch_}, recipe);
  }

 private:
  uint64_t epoch_;
};

}  // namespace

TablePtr FixEpoch(TablePtr base, uint64_t epoch) {
  if (!base->traits().changes_with_epoch) return base;
  return std::make_shared<FixedEpochView>(std::move(base), epoch);
}

uint64_t FingerprintOfCache(const Table& table) {
  return table.traits().moves_with_epoch ? FixEpoch(table.shared_from_this(), 0)->fingerprint()
                                         : table.fingerprint();
}

TablePtr RestoreAtEpoch(const SavedView& saved) {
  saved.Expect(1);
  return std::make_shared<FixedEpochView>(saved.bases[0], saved.numbers[0]);
}

}  // namespace headrace
