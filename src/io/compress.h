#pragma once

#include <filesystem>
#include <memory>

#include "headrace/sink.h"
#include "io/decompress.h"

namespace headrace {

// Compresses into another sink, which must outlive it.
class CompressingSink : public Sink {
 public:
  // Ends the stream. Without this, readers take it for cut short.
  virtual void Finish() = 0;
};

// `name` if there is one, and else what the name of the file means: "gzip" or "none".
std::string ChooseCompression(const std::string& name, const std::filesystem::path& path);

// Null for "none". Throws UsageError for an unknown name or an option out of range.
std::unique_ptr<CompressingSink> Compress(Sink& inner, const CompressionOptions& options);

}  // namespace headrace
