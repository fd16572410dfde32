#pragma once

#include "dataset/table.h"

namespace headrace {

// A table made from another, whose files it shares. By default it has the same rows.
class DerivedTable : public Table {
 public:
  [[nodiscard]] const Opening& opening() const final { return base_->opening(); }
  [[nodiscard]] uint64_t rows() const override { return base_->rows(); }
  [[nodiscard]] const std::shared_ptr<const Schema>& schema() const override {
    return base_->schema();
  }
  [[nodiscard]] std::unique_ptr<TableReader> NewReader() const override {
    return base_->NewReader();
  }
  [[nodiscard]] DatasetInfo Describe() const override { return base_->Describe(); }
  [[nodiscard]] std::vector<Damage> damage() const override { return base_->damage(); }
  [[nodiscard]] std::vector<std::string> warnings() const override { return base_->warnings(); }
  [[nodiscard]] std::vector<std::filesystem::path> InputFiles() const override {
    return base_->InputFiles();
  }
  [[nodiscard]] Traits traits() const override { return base_->traits(); }
  [[nodiscard]] bool NeedsPass() const override { return base_->NeedsPass(); }
  [[nodiscard]] std::optional<int> device() const override { return base_->device(); }
  [[nodiscard]] uint64_t fingerprint() const override { return base_->fingerprint(); }
  [[nodiscard]] uint64_t RunRows() const override { return base_->RunRows(); }

  // The files need not have its columns, so by default it picks and casts them as it reads.
  [[nodiscard]] std::shared_ptr<const Table> WithColumns(
      std::optional<std::vector<std::string>> columns, Schema schema) const override;

 protected:
  explicit DerivedTable(std::shared_ptr<const Table> base) : base_(std::move(base)) {}

  [[nodiscard]] const std::shared_ptr<const Table>& base() const { return base_; }

 private:
  std::shared_ptr<const Table> base_;
};

}  // namespace headrace
