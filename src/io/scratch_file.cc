#include "io/scratch_file.h"

#include <fcntl.h>

#include <cerrno>

#include "headrace/error.h"
#include "io/file_sink.h"
#include "io/mapped_source.h"
#include "io/object_store.h"
#include "io/replacement.h"

namespace headrace {

ScratchFile::ScratchFile(const std::filesystem::path& beside) : name_(beside) {
  const std::filesystem::path folder = beside.parent_path();
  const bool has_folder =
      !IsUrl(beside) && folder != "/dev" && folder != "/dev/fd" && !name_.starts_with("/proc/");
  std::error_code error;
  if (!has_folder) name_ = std::filesystem::temp_directory_path(error);
  if (error) throw IoError({"the temporary folder"}, error.value());
  // The output that goes there needs renames, and making this file may take long.
  if (has_folder) RequireRenames(beside);
  std::string pattern = (has_folder ? folder : std::filesystem::path(name_)) / ".headrace-XXXXXX";
  descriptor_ = Descriptor(mkostemp(pattern.data(), O_CLOEXEC));
  if (!descriptor_ || unlink(pattern.c_str()) != 0) Fail();
}

void ScratchFile::Fail() const {
  const int errnum = errno;
  throw IoError({name_}, errnum);
}

void ScratchFile::Write(ByteSpan bytes) {
  size_ += bytes.size();
  if (!WriteAll(descriptor_.get(), bytes)) Fail();
}

std::shared_ptr<const Source> ScratchFile::Map(std::string name) const {
  std::shared_ptr<const Source> mapped =
      MappedSource::Of(std::move(name), descriptor_.get(), size_);
  if (!mapped) Fail();
  return mapped;
}

}  // namespace headrace
