#include <optional>
#include <string>

#include "base/text.h"
#include "column/cast.h"
#include "column/types.h"
#include "headrace/error.h"
#include "headrace/example.h"
#include "payload/example_scanner.h"

namespace headrace {
namespace {

using wire::SizedField;
using wire::StoreFieldHead;
using wire::Tag;

constexpr size_t kLongestHead = 1 + VarintSize(UINT64_MAX);

// Throws DataError if a record of `size` bytes is too large. Call it before allocating them.
void CheckSize(uint64_t size) {
  if (size >> 31 != 0)
    throw DataError(
        fmt::format("a record of {} or more is over the limit of 2 GiB", HumanSize(size)));
}

// Appends a map entry with room for a value of `size` bytes, and returns where the value goes.
std::byte* AppendEntry(std::string_view name, size_t size, Buffer& map) {
  CheckFeatureName(AsBytes(name));
  const size_t entry_size = SizedField(name.size()) + SizedField(size);
  std::byte* at = StoreFieldHead(Tag(1), entry_size, map.Extend(SizedField(entry_size)));
  at = std::ranges::copy(AsBytes(name), StoreFieldHead(Tag(1), name.size(), at)).out;
  return StoreFieldHead(Tag(2), size, at);
}

}  // namespace

class ExampleBuilder::Impl {
 public:
  Impl() { Clear(); }

  // Makes room for a Feature of `size` bytes, and returns where it goes.
  std::byte* AddFeature(std::string_view name, size_t size) {
    CheckSize(message.size() - kLongestHead + lists.size() + (list_name ? steps.size() : 0) + size);
    if (!list_name) return AppendEntry(name, size, message);
    return StoreFieldHead(Tag(1), size, steps.Extend(SizedField(size)));
  }

  // Adds a Feature with room for a list whose content has `size` bytes, and returns where the
  // content goes.
  std::byte* AddList(std::string_view name, Kind kind, size_t size) {
    return StoreFieldHead(Tag(static_cast<uint32_t>(kind)), size,
                          AddFeature(name, SizedField(size)));
  }

  // Adds a Feature with room for `size` bytes of packed numbers, and returns where they go.
  std::byte* AddPacked(std::string_view name, Kind kind, size_t size) {
    if (size == 0) return AddList(name, kind, 0);
    return StoreFieldHead(Tag(1), size, AddList(name, kind, SizedField(size)));
  }

  void Clear() {
    message.Resize(kLongestHead);
    lists.Clear();
    list_name.reset();
  }

  Buffer message;  // room for the Features field's tag and length, then its entries
  Buffer lists;
  Buffer steps;
  Buffer integers;
  std::optional<std::string> list_name;
};

ExampleBuilder::ExampleBuilder() : impl_(std::make_unique<Impl>()) {}
ExampleBuilder::ExampleBuilder(ExampleBuilder&&) noexcept = default;
ExampleBuilder& ExampleBuilder::operator=(ExampleBuilder&&) noexcept = default;
ExampleBuilder::~ExampleBuilder() = default;

void ExampleBuilder::Add(std::string_view name, std::span<const std::string_view> values) {
  size_t size = 0;
  for (const std::string_view value : values) size += SizedField(value.size());
  std::byte* at = impl_->AddList(name, Kind::kBytes, size);
  for (const std::string_view value : values) {
    at = std::ranges::copy(AsBytes(value), StoreFieldHead(Tag(1), value.size(), at)).out;
  }
}

void ExampleBuilder::Add(std::string_view name, DType dtype, ByteSpan numbers) {
  if (dtype == DType::kInt64 && numbers.size() == sizeof(uint64_t)) {  // the commonest by far
    const auto value = Load<uint64_t>(numbers.data());
    StoreVarint(value, impl_->AddPacked(name, Kind::kInt64, VarintSize(value)));
    return;
  }
  if (!IsNumber(dtype) || numbers.size() % SizeOf(dtype) != 0) {
    throw UsageError(fmt::format("feature {}: {} bytes are not a list of numbers of dtype {}",
                                 Quoted(name), numbers.size(), DTypeName(dtype)));
  }
  const Numbers given{dtype, numbers.data(), numbers.size() / SizeOf(dtype)};
  try {
    if (IsFloat(dtype)) {
      return CastNumbers(given, DType::kFloat32,
                         impl_->AddPacked(name, Kind::kFloat, given.count * sizeof(float)));
    }
    CheckSize(given.count);
    impl_->integers.Resize(given.count * sizeof(uint64_t));
    CastNumbers(given, DType::kInt64, impl_->integers.data());
  } catch (const DataError& error) {
    throw DataError(
        fmt::format("feature {} does not fit an Example: {}", Quoted(name), error.problem()));
  }
  size_t size = 0;
  for (const uint64_t value : impl_->integers.As<uint64_t>()) size += VarintSize(value);
  std::byte* at = impl_->AddPacked(name, Kind::kInt64, size);
  for (const uint64_t value : impl_->integers.As<uint64_t>()) at = StoreVarint(value, at);
}

void ExampleBuilder::AddUnset(std::string_view name) { impl_->AddFeature(name, 0); }

void ExampleBuilder::BeginList(std::string_view name) {
  if (impl_->list_name) throw UsageError("feature lists cannot be nested");
  impl_->list_name = name;
  impl_->steps.Clear();
}

void ExampleBuilder::EndList() {
  const std::optional<std::string> name = std::exchange(impl_->list_name, {});
  if (!name) throw UsageError("no feature list was begun");
  std::ranges::copy(impl_->steps.bytes(), AppendEntry(*name, impl_->steps.size(), impl_->lists));
}

ByteSpan ExampleBuilder::Finish() {
  if (impl_->list_name) throw UsageError("a feature list was not ended");
  Buffer& message = impl_->message;
  const size_t size = message.size() - kLongestHead;
  const size_t start = message.size() - SizedField(size);
  StoreFieldHead(Tag(1), size, message.data() + start);
  if (const ByteSpan lists = impl_->lists.bytes(); !lists.empty()) {
    std::ranges::copy(
        lists, StoreFieldHead(Tag(2), lists.size(), message.Extend(SizedField(lists.size()))));
  }
  const ByteSpan finished = message.bytes().subspan(start);
  Clear();
  return finished;
}

void ExampleBuilder::Clear() { impl_->Clear(); }

}  // namespace headrace
