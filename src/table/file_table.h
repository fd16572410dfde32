// Tables that read files, and the questions about files that any table passes on to them.
#pragma once

#include "base/lazy.h"
#include "base/partition.h"
#include "headrace/dataset_info.h"
#include "table/table.h"

namespace headrace {

// The base of each format's table.
class FileTable : public Table {
 public:
  // The files that the table reads, and how they were opened.
  [[nodiscard]] const Opening& opening() const { return opening_; }

  [[nodiscard]] virtual DatasetInfo Describe() const = 0;
  // Lists all that the rows come from: the data, and the side files that it may have, there or not.
  [[nodiscard]] virtual std::vector<std::filesystem::path> InputFiles() const;
  // What OpenOptions::skip_damage left out.
  [[nodiscard]] virtual std::vector<Damage> damage() const { return {}; }
  [[nodiscard]] virtual std::vector<std::string> warnings() const { return opening_.warnings; }
  // Whether rows() or schema() would now read the files through.
  [[nodiscard]] virtual bool NeedsPass() const { return false; }

  // The rows of each file, for a table that is split by SplitAtFiles().
  [[nodiscard]] virtual Partition RowsByFile() const { return {}; }

  void Save(Recipe& recipe) const final;
  [[nodiscard]] TablePtr WithColumns(std::optional<std::vector<std::string>> columns,
                                     Schema schema) const final;
  [[nodiscard]] std::vector<const FileTable*> sources() const final { return {this}; }

 protected:
  explicit FileTable(Opening opening);

  // Only a constructor may add a warning.
  // Adds the warning, unless a table that this one was made from had it already.
  void Warn(std::string warning);
  // Implements Describe() for a format that has no payloads.
  [[nodiscard]] DatasetInfo DescribeAs(std::vector<ColumnSummary> columns) const;
  // Implements fingerprint() for files that have no index of checksums, from samples of each.
  [[nodiscard]] uint64_t SampledFingerprint() const;

 private:
  // Opens the same data again with `opening`, whose options ask for other columns.
  [[nodiscard]] virtual TablePtr Reopen(Opening opening) const = 0;
  // Appends what the format's `restore` function needs beyond the opening.
  virtual void SaveState(Recipe& recipe) const = 0;

  Opening opening_;
  Lazy<uint64_t> sampled_;
};

// Each of these joins the answers of all the table's sources. So for a view, Describe() tells of
// the whole files, and not only of the view's rows.
DatasetInfo Describe(const Table& table);
std::vector<std::filesystem::path> InputFiles(const Table& table);
std::vector<Damage> DamageOf(const Table& table);
std::vector<std::string> WarningsOf(const Table& table);

// Returns the warning that says what was skipped.
std::string WarningOf(const Damage& damage);

// Returns a key that changes with all that decides the table's rows: files and their versions,
// options and views.
std::string CacheKeyOf(const Table& table);

}  // namespace headrace
