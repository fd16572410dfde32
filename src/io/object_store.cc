#include "io/object_store.h"

#include <algorithm>
#include <atomic>
#include <cctype>

#include "base/text.h"
#include "headrace/error.h"
#include "io/mapping.h"

namespace headrace {
namespace {

std::atomic<ObjectStore*> the_store = nullptr;

}  // namespace

bool IsUrl(const std::filesystem::path& path) {
  const std::string_view text = path.native();
  const size_t end = text.find("://");
  // Colons join the schemes of a chain, as in "simplecache::s3://".
  const auto fits = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '+' || c == '-' || c == '_' || c == ':';
  };
  return end != text.npos && end > 0 && std::ranges::all_of(text.substr(0, end), fits);
}

std::string WithoutTags(std::string text) {
  constexpr size_t kTagSize = 19;
  for (size_t at = 0; (at = text.find("://", at + 1)) != std::string::npos;) {
    if (at >= kTagSize && text.compare(at - kTagSize, 3, "+hr") == 0)
      text.erase(at -= kTagSize, kTagSize);
  }
  return text;
}

FetchedBytes::FetchedBytes(ByteSpan bytes) : size_(bytes.size()) {
  constexpr size_t kSmallestMapped = 64 << 10;
  if (bytes.empty()) return;
  data_ = size_ >= kSmallestMapped
              ? MapRam(size_)
              : Mapping(new std::byte[size_], [](const std::byte* data) { delete[] data; });
  std::memcpy(data_.get(), bytes.data(), size_);
}

void SetObjectStore(ObjectStore* store) { the_store = store; }

ObjectStore& StoreFor(const std::filesystem::path& url) {
  if (ObjectStore* store = the_store) return *store;
  throw UsageError(Printable(url.native()) +
                   " is a URL, which needs the Python package: `pip install '.[remote]'` in "
                   "headrace's source, and run its `headrace` command");
}

}  // namespace headrace
