#include "formats/images/class_folders.h"

#include <map>
#include <set>

#include "base/progress.h"
#include "base/text.h"
#include "io/paths.h"
#include "open/side_files.h"

namespace headrace {
namespace {

namespace fs = std::filesystem;

struct ImageFolder {
  fs::path name;  // relative to the folder that was opened
  std::vector<fs::path> images{};
};

// Lists every folder below the opened ones, each before those within it.
class FolderWalk {
 public:
  explicit FolderWalk(std::span<const fs::path> roots) {
    for (const fs::path& root : roots) Add(root, {}, 0);
  }

  std::vector<ImageFolder> folders;
  std::optional<fs::path> other_file;  // the first one that is not named as an image

 private:
  void Add(const fs::path& folder, const fs::path& name, int depth) {
    CheckInterrupt();
    if (depth > 32)
      throw DataError({folder}, "folders are nested too deeply; a link may lead in a circle");
    ImageFolder own{name};
    std::vector<fs::path> inner;
    for (const fs::path& path : ListFolder(folder)) {
      if (path.filename().native().starts_with('.')) continue;
      // A class may be named like an image. Lower down, asking would cost a call for each image.
      if (IsImageName(path) && (depth > 0 || !IsFolder(path))) {
        own.images.push_back(path);
      } else if (IsFolder(path)) {
        inner.push_back(path);
      } else if (depth > 0 && !other_file) {
        other_file = path;
      }
    }
    meter_.Advance(own.images.size());
    if (depth > 0) folders.push_back(std::move(own));
    for (const fs::path& path : inner) Add(path, name / path.filename(), depth + 1);
  }

  ProgressMeter meter_{"listing", ProgressUnit::kRows};
};

std::set<std::string> TopFolders(std::span<const ImageFolder> folders) {
  std::set<std::string> names;
  for (const ImageFolder& folder : folders) names.insert(*folder.name.begin());
  return names;
}

// Each folder that holds images is the next class. It warns where that may not be what is meant.
void LabelEachFolder(std::span<const ImageFolder> folders, ClassFolders& found) {
  std::set<std::string> empty = TopFolders(folders);
  std::set<fs::path> names;
  std::optional<fs::path> repeated;
  std::optional<fs::path> nested;
  for (const ImageFolder& folder : folders) {
    if (folder.images.empty()) continue;
    for (const fs::path& path : folder.images) found.images.push_back({path, found.classes.size()});
    found.classes.push_back(folder.name);
    if (!names.insert(folder.name.filename()).second && !repeated)
      repeated = folder.name.filename();
    if (empty.erase(*folder.name.begin()) == 0 && folder.name.has_parent_path() && !nested)
      nested = folder.name;
  }
  if (repeated) {
    found.warnings.push_back(
        fmt::format("two class folders are named {} and get different labels; if they are splits, "
                    "open each by itself, and if only the top folders are classes, give "
                    "classes=\"top\"",
                    Quoted(repeated->native())));
  } else if (nested) {
    found.warnings.push_back(fmt::format(
        R"(the folder {} is a class of its own; to label it as {}, as torchvision does, give classes="top")",
        Quoted(nested->native()), Quoted(nested->begin()->native())));
  }
  if (!empty.empty()) {
    found.warnings.push_back(fmt::format(
        R"(the folder {} has no images and gets no label, so later labels may differ from another split's; give classes="top", or that split's classes)",
        Quoted(*empty.begin())));
  }
}

// A folder's class is the nearest of `found.classes` among itself and the folders above it.
void LabelByClasses(std::span<const ImageFolder> folders, ClassFolders& found) {
  std::map<fs::path, size_t> labels;
  for (const std::string& name : found.classes) {
    if (!labels.emplace(name, labels.size()).second)
      throw UsageError(fmt::format("classes lists {} twice", Quoted(name)));
  }
  std::optional<fs::path> unlisted;
  for (const ImageFolder& folder : folders) {
    fs::path name = folder.name;
    while (!name.empty() && !labels.contains(name)) name = name.parent_path();
    if (name.empty() && !folder.images.empty() && !unlisted) unlisted = folder.name;
    if (name.empty()) continue;
    for (const fs::path& path : folder.images) found.images.push_back({path, labels[name]});
  }
  if (!unlisted) return;
  const std::string problem = fmt::format(
      "folders that classes does not list are left out, such as {}", Quoted(unlisted->native()));
  if (found.images.empty()) throw UsageError("no images are left: " + problem);
  found.warnings.push_back(problem);
}

}  // namespace

ClassFolders::ClassFolders(const Opening& opening) {
  const FolderWalk walk(opening.folders);
  if (walk.other_file) {
    warnings.push_back(fmt::format("files that are not named as images are left out, such as {}",
                                   Printable(walk.other_file->native())));
  }
  if (!opening.options.classes) {
    LabelEachFolder(walk.folders, *this);
    return;
  }
  classes = *opening.options.classes;
  if (classes.empty()) std::ranges::copy(TopFolders(walk.folders), std::back_inserter(classes));
  LabelByClasses(walk.folders, *this);
}

}  // namespace headrace
