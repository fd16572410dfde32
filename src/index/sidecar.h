// The index that lies beside a data file and travels with it: a pack, labelled with what it is of.
// docs/internals/pack-format.md says what each kind holds.
#pragma once

#include "headrace/error.h"
#include "io/file_source.h"
#include "pack/file.h"

namespace headrace {

class Sidecar {
 public:
  static bool Exists(const FileSource& data);

  // Returns the file's sidecar if it has an undamaged one, and adds a damaged one to `damage`. A
  // sidecar may be all that shows damage to the data, so one that disagrees never replaces it.
  static std::optional<Sidecar> FindSound(const FileSource& data, std::string_view format,
                                          std::vector<Damage>& damage);

  // Returns the metadata that a new sidecar of `data` must carry.
  static PackMetadata Label(const Source& data, std::string_view format);

  // Opens the sidecar of `data`. Throws DataError if it is damaged, or of a file in another format.
  Sidecar(const FileSource& data, std::string_view format);

  [[nodiscard]] const PackFile& pack() const { return pack_; }
  // The size that the data file had when it was indexed.
  [[nodiscard]] uint64_t indexed_size() const { return indexed_size_; }

  // Throws DataError if the data file has another size now.
  void CheckSize() const;
  // Reads all of the sidecar, and throws DataError if any of it is damaged.
  void CheckWhole() const;

  // An error that names both files, and says how to make a new sidecar.
  [[nodiscard]] DataError Mismatch(std::string_view problem) const;

 private:
  [[nodiscard]] PackFile Read(const FileSource& data) const;

  std::string data_name_;
  uint64_t data_size_;
  PackFile pack_;
  uint64_t indexed_size_ = 0;
};

}  // namespace headrace
