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
  // Creates the file in the folder of `beside`, where there has to be room for output anyway. If
  // `beside` is a device or a URL, uses the system's temporary folder.
  explicit ScratchFile(const std::filesystem::path& beside);

  // Writes straight to the file, with no buffer.
  void Write(ByteSpan bytes) override;

  // Maps all that was written, which must be at least one byte. The source has memory(), and may
  // outlive this object.
  [[nodiscard]] std::shared_ptr<const Source> Map(std::string name) const;

 private:
  [[noreturn]] void Fail() const;

  std::string name_;
  Descriptor descriptor_;
  uint64_t size_ = 0;
};

}  // namespace headrace
