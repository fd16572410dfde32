#pragma once

#include <filesystem>
#include <memory>

#include "headrace/sink.h"
#include "streams/decompress.h"

namespace headrace {

// Compresses into another sink, which must outlive it.
class CompressingSink : public Sink {
 public:
  // Ends the stream. Without this call, readers see it as truncated.
  virtual void Finish() = 0;
};

// Returns `name` unless it is empty, and otherwise what `path` implies: "gzip" or "none".
std::string ChooseCompression(const std::string& name, const std::filesystem::path& path);

// Returns a sink that compresses into `inner`, or null for "none". Throws UsageError for an unknown
// name or an option out of range.
std::unique_ptr<CompressingSink> Compress(Sink& inner, const CompressionOptions& options);

}  // namespace headrace
