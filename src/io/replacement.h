#pragma once

#include <filesystem>
#include <functional>
#include <set>
#include <vector>

namespace headrace {

// A name beside `path` that no glob or folder listing takes for data: ".NAME.RANDOM.`ending`".
std::filesystem::path HiddenBeside(const std::filesystem::path& path, std::string_view ending);

// Changes to what names stand for. Unless Keep() is called they are undone, last first, so that
// going back passes through the same states. That stops at a step which cannot be undone, such as
// the removal of an object from a store. Methods throw IoError.
class Replacement {
 public:
  Replacement() = default;
  Replacement(const Replacement&) = delete;
  Replacement& operator=(const Replacement&) = delete;
  ~Replacement();

  // Does nothing if there is no such file.
  void Remove(const std::filesystem::path& path);
  // `place` must put a file under that name in one step, or throw.
  void Put(const std::filesystem::path& path, const std::function<void()>& place);

  // Waits until the steps so far are on the disk, so that later ones cannot overtake them.
  void Sync();
  // The same before a last Put(), which is then final on a file system with no hard links. Others
  // move the earlier file away there, and so leave its name empty for a moment.
  void SyncBeforeLast();
  void Keep();

 private:
  struct Step {
    std::filesystem::path path;
    bool had_file = false;
    std::filesystem::path backup{};  // of that file, if it is local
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
