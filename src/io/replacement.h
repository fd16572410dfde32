#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <vector>

namespace headrace {

// Returns a name beside `path` that no glob or folder listing takes for data:
// ".NAME.RANDOM.`ending`".
std::filesystem::path HiddenBeside(const std::filesystem::path& path, std::string_view ending);

// Tries a rename beside `path` on an empty file, and throws an IoError that says where to write
// instead if the file system has none. Also throws IoError if the folder is missing.
void RequireRenames(const std::filesystem::path& path);

// A transaction that removes and replaces files. Unless Keep() is called, the destructor undoes the
// steps, last first, so that going back passes through the same states. Undoing stops at a step
// that cannot be undone, such as the removal of an object from a store. Methods throw IoError.
class Replacement {
 public:
  Replacement() = default;
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  // Removes the file at `path`, if there is one.
  void Remove(const std::filesystem::path& path);
  // Creates or replaces the file at `path` by calling `place`, which must put a file there in one
  // step, or throw.
  void Put(const std::filesystem::path& path, const std::function<void()>& place);

  // Waits until the steps so far are on the disk, so that later ones cannot overtake them.
  void Sync();
  // Calls Sync(), and marks the next Put() as the last. On a file system with no hard links, that
  // Put() cannot be undone. Any other Put() there first moves the old file away, and so leaves its
  // name missing for a moment.
  void SyncBeforeLast();
  // Makes the steps so far permanent, and deletes their backups.
  void Keep();

 private:
  struct Step {
    std::filesystem::path path;
    bool had_file = false;
    std::filesystem::path backup{};  // where the old file is kept, if it is local
  };

  [[nodiscard]] bool HasFile(const std::filesystem::path& path) const;
  void Note(Step step);
  static bool Undo(const Step& step);

  std::vector<Step> steps_;
  std::set<std::filesystem::path> removed_;
  std::set<std::filesystem::path> unsynced_folders_;
  bool is_at_last_ = false;
};

}  // namespace headrace
