#include "cuda/resident.h"

#include <fmt/format.h>

#include <array>

#include "codec/array_header.h"

namespace headrace::cuda {
namespace {

void CheckChunks(const ChunkTable* table, uint64_t chunks, void* to, std::string_view of_what) {
  uint64_t fault = UINT64_MAX;
  const std::span<std::byte> fault_bytes = std::as_writable_bytes(std::span(&fault, 1));
  const std::shared_ptr<Memory> found = Upload(fault_bytes);
  backend::Check(table, chunks, to, found->data<uint64_t>(), nullptr);
  Download(found->data(), fault_bytes);
  if (fault == UINT64_MAX) return;
  const std::string chunk = fmt::format("chunk {} of the buffer's {}", fault >> 8, of_what);
  if (static_cast<Status>(fault % 256) == Status::kUnsupported) {
    throw UsageError(chunk +
                     " is zstd's or over 16 kB, which a GPU does not decode; compress the array "
                     "with cascaded, or with auto and move it with ToDevice()");
  }
  throw DataError(chunk + " is damaged");
}

}  // namespace

Resident::Resident(std::shared_ptr<Memory> bytes, ByteSpan header) : bytes_(std::move(bytes)) {
  BufferLayout layout;
  if (!ReadBufferHeader(reinterpret_cast<const uint8_t*>(header.data()), bytes_->data<uint8_t>(),
                        bytes_->span().size, layout)) {
    throw DataError("the buffer's header does not fit its body");
  }
  header_.Append(header.first(layout.header_size + kChecksumBytes));
  layout_ = layout.values;

  if (layout.dictionary.count > std::min(layout.values.count, kMaxDictionarySize))
    throw DataError("the buffer's dictionary is too large");
  std::array tables = {layout.values, layout.dictionary};
  const uint64_t entries = layout.dictionary.count;
  tables_ = std::make_shared<Memory>(sizeof(tables) + entries * layout.values.value_size,
                                     Lifetime::kLong);
  void* dictionary = tables_->data() + sizeof(tables);
  tables[0].dictionary = dictionary;
  tables[0].dictionary_count = entries;
  backend::Copy(tables_->data(), tables.data(), sizeof(tables), nullptr);
  if (layout.has_dictionary) CheckChunks(table() + 1, tables[1].chunks, dictionary, "dictionary");
  CheckChunks(table(), tables[0].chunks, nullptr, "values");
}

Buffer Resident::Download() const {
  const OnDevice on(device());
  Buffer bytes;
  bytes.Resize(bytes_->span().size);
  cuda::Download(bytes_->data(), bytes.As<std::byte>());
  return bytes;
}

std::shared_ptr<const DeviceCopy> Resident::Copy() const {
  const OnDevice on(device());
  auto bytes = std::make_shared<Memory>(bytes_->span().size, Lifetime::kLong);
  backend::Copy(bytes->data(), bytes_->data(), bytes_->span().size, nullptr);
  return std::make_shared<Resident>(std::move(bytes), header_.bytes());
}

}  // namespace headrace::cuda
