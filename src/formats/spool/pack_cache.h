// The packs, in the cache folder, through which the files of a PartFormat are read at random. Each
// file has a pack of its own, which also holds the file's findings.
#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <vector>

#include "base/lazy.h"
#include "formats/spool/parts.h"
#include "pack/file.h"

namespace headrace {

// Returns the name of the file that the pack at `path` was made of, or "" if it does not say.
std::string SourceOfCachedPack(const std::filesystem::path& path);

// Safe on many threads. Methods build the packs that they need, unless they say otherwise.
class PackCache {
 public:
  // What the files have shown together.
  struct Outcome {
    Nesting nesting{};
    std::vector<Nesting> by_file;  // what each file's pack was told of the others
    std::vector<uint64_t> rows{};  // of each file
    Findings findings{};           // of all files, unless the nesting was given
  };

  // The options of `opening` say what the packs hold. If the files are only some of a data set's,
  // `nesting` is that of them all.
  PackCache(const PartFormat& format, Opening opening, std::optional<Nesting> nesting = {});

  [[nodiscard]] const PartFormat& format() const { return format_; }
  [[nodiscard]] const Opening& opening() const { return opening_; }
  [[nodiscard]] const ColumnChoice& choice() const { return choice_; }
  [[nodiscard]] const std::optional<Nesting>& given_nesting() const { return nesting_; }

  // Returns the findings of each file when it is read alone.
  [[nodiscard]] std::vector<Findings> ReadAlone() const;
  // `alone` is what ReadAlone() would give, if the caller has that from other processes.
  const Outcome& outcome(std::vector<Findings> alone = {}) const;
  // Returns outcome() if it has been found, or else null.
  [[nodiscard]] const Outcome* peek() const { return outcome_.peek(); }
  // Returns whether the cache folder has a pack of every file. It builds none.
  [[nodiscard]] bool IsWarm() const;
  [[nodiscard]] std::vector<PackFile> Packs() const;

 private:
  struct Request {
    size_t file;
    Nesting nesting{};
    bool needs_rows = false;  // or else its findings will do
  };
  struct Entry {
    PackFile pack;
    Findings findings;
  };

  [[nodiscard]] std::filesystem::path PathOf(const Request& request) const;
  [[nodiscard]] PackMetadata Label(size_t file, const Findings& findings) const;
  [[nodiscard]] std::optional<Entry> Find(const Request& request) const;
  void Build(const Request& request, unsigned threads, ProgressMeter& meter) const;
  void BuildAll(std::span<const Request> requests) const;
  [[nodiscard]] std::vector<Entry> Get(std::span<const Request> requests) const;
  [[nodiscard]] Outcome Settle(std::vector<Findings> alone) const;

  const PartFormat& format_;
  Opening opening_;
  ColumnChoice choice_;
  std::optional<Nesting> nesting_;
  Lazy<Outcome> outcome_;
  mutable std::atomic<bool> has_told_ = false;
};

void AppendNesting(const Nesting& nesting, Buffer& out);
Nesting ReadNesting(ByteCursor& in);

}  // namespace headrace
