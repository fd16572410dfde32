#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "io/descriptor.h"
#include "io/source.h"

namespace headrace {

// A file with no name, so that it is gone however the process ends. Methods throw IoError.
class ScratchFile final : public Sink {
 public:
  // In the folder of the file `beside`, where there has to be room for output anyway. If that is a
  // device or a URL, in the system's temporary folder.
  explicit ScratchFile(const std::filesystem::path& beside);

  // Unbuffered.
  void Write(ByteSpan bytes) override;

  // All that was written, which is not nothing, with memory(). It may outlive this.
  [[nodiscard]] std::shared_ptr<const Source> Map(std::string name) const;

 private:
  [[noreturn]] void Fail() const;

  std::string name_;
  Descriptor descriptor_;
  uint64_t size_ = 0;
};

}  // namespace headrace
