// Packs as a row of the table of formats.
#pragma once

#include "dataset/formats.h"

namespace headrace {

// The metadata that marks a pack as a cache, and says of what.
inline constexpr std::string_view kCacheKey = "cache.key";
// The metadata in which a cache keeps its source's Traits::omission.
inline constexpr std::string_view kCacheOmission = "cache.omission";

bool IsPack(const FileSource& file, ByteSpan head);
std::shared_ptr<const Table> OpenPacks(Opening opening);
void WritePack(const Table& table, const std::filesystem::path& path, const ConvertOptions& options,
               Outputs& outputs);

void WritePackTo(Sink& sink, const Table& table, PackMetadata metadata, const CodecOptions& codec,
                 std::optional<uint64_t> fingerprint = {});

}  // namespace headrace
