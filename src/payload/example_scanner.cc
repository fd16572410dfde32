#include "payload/example_scanner.h"

#include <algorithm>

#include "base/text.h"
#include "headrace/error.h"
#include "payload/single_value.h"
#include "payload/varints.h"

namespace headrace {
namespace {

using wire::ForEachField;
using wire::Tag;

}  // namespace

std::string NotAnExample(bool with_lists, std::string_view problem) {
  return fmt::format("the payload is not a tf.train.{}Example: {}", with_lists ? "Sequence" : "",
                     problem);
}

void CheckFeatureName(ByteSpan name) {
  if (std::ranges::all_of(name, [](std::byte byte) { return byte < std::byte{0x80}; })) return;
  if (!IsUtf8(AsText(name))) {
    throw DataError(
        fmt::format("the feature name {} is not UTF-8", Quoted(AsText(name).substr(0, 40))));
  }
}

std::span<const ExampleScanner::Entry> ExampleScanner::ScanFeatures(ByteSpan record) {
  entries_.Clear();
  lists_.clear();
  has_unknown_fields_ = false;
  ForEachField(record, [&](const wire::Field& field) {
    if (field.tag == Tag(1)) {
      ScanMap(field.bytes);
    } else if (field.tag == Tag(2)) {
      lists_.push_back(field.bytes);
    } else {
      has_unknown_fields_ = true;
    }
  });
  return entries_.As<Entry>();
}

std::span<const ExampleScanner::Entry> ExampleScanner::ScanFeatureLists() {
  entries_.Clear();
  for (const ByteSpan map : lists_) {
    ForEachField(map, [&](const wire::Field& field) {
      if (field.tag == Tag(1)) entries_.AppendValue(ReadListEntry(field.bytes));
    });
  }
  return entries_.As<Entry>();
}

void ExampleScanner::ScanMap(ByteSpan map) {
  while (!(map = ScanSingleValues(map)).empty()) {
    ByteCursor in(map);
    const wire::Field field = wire::ReadField(in);
    if (field.tag == Tag(1)) entries_.AppendValue(ReadEntry(field.bytes));
    map = in.rest();
  }
}

// Takes some entries of one short value from the front of `map`, and returns the rest.
ByteSpan ExampleScanner::ScanSingleValues(ByteSpan map) {
  constexpr size_t kMostBytes = 16 << 10;
  const std::byte* at = map.data();
  const std::byte* const end = at + std::min(map.size(), kMostBytes);
  auto* out = entries_.Extend<Entry>(static_cast<size_t>(end - at) / kEntryOverhead);
  while (const SingleValue* single = FindSingleValue(at, end)) {
    const size_t name_size = Load<uint8_t>(at + 3);
    const std::byte* next = at + 2 + Load<uint8_t>(at + 1);
    if (!single->Read(at + kEntryOverhead + name_size, out->values)) break;
    (out++)->name = {at + 4, name_size};
    at = next;
  }
  entries_.Resize(static_cast<size_t>(reinterpret_cast<std::byte*>(out) - entries_.data()));
  return map.subspan(static_cast<size_t>(at - map.data()));
}

ExampleScanner::Entry ExampleScanner::ReadEntry(ByteSpan entry) {
  ByteSpan name = entry.first(0);
  kind_ = Kind::kNone;
  ForEachField(entry, [&](const wire::Field& field) {
    if (field.tag == Tag(1)) {
      CheckFeatureName(name);  // the caller never sees, and so cannot check, a replaced name
      name = field.bytes;
    }
    if (field.tag == Tag(2)) MergeFeature(field.bytes);
  });
  return {name, FinishFeature()};
}

ExampleScanner::Entry ExampleScanner::ReadListEntry(ByteSpan entry) {
  ByteSpan name = entry.first(0);
  steps_.clear();
  ForEachField(entry, [&](const wire::Field& field) {
    if (field.tag == Tag(1)) {
      CheckFeatureName(name);
      name = field.bytes;
    }
    if (field.tag != Tag(2)) return;
    ForEachField(field.bytes, [&](const wire::Field& step) {
      if (step.tag != Tag(1)) return;
      kind_ = Kind::kNone;
      MergeFeature(step.bytes);
      steps_.push_back(FinishFeature());
    });
  });
  ValueList* kept = std::pmr::polymorphic_allocator<ValueList>(&arena_).allocate(steps_.size() + 1);
  std::ranges::uninitialized_copy(steps_, std::span(kept, steps_.size()));
  return {name, ValueList({kept, steps_.size()})};
}

// Merges a serialized Feature into the one being read. Its three lists are a `oneof`: a list of the
// same kind adds values, and one of another kind replaces them.
void ExampleScanner::MergeFeature(ByteSpan feature) {
  ForEachField(feature, [&](const wire::Field& field) {
    if (field.tag != Tag(1) && field.tag != Tag(2) && field.tag != Tag(3)) return;
    if (const auto kind = static_cast<Kind>(field.tag >> 3); kind != kind_) {
      kind_ = kind;
      pieces_.clear();
      count_ = 0;
    }
    MergeList(field.bytes);
  });
}

void ExampleScanner::MergeList(ByteSpan list) {
  const uint32_t unpacked_tag =
      Tag(1, kind_ == Kind::kFloat ? wire::Type::kFixed32 : wire::Type::kVarint);
  for (ByteCursor in(list); !in.empty();) {
    const std::byte* start = in.rest().data();
    const wire::Field field = wire::ReadField(in);
    if (field.tag != Tag(1) && (kind_ == Kind::kBytes || field.tag != unpacked_tag)) continue;
    ByteSpan piece = field.bytes;
    size_t count = 1;
    if (kind_ == Kind::kBytes) {
      piece = {start, in.rest().data()};
    } else if (kind_ == Kind::kFloat) {
      count = piece.size() / sizeof(float);
      if (piece.size() % sizeof(float) != 0) {
        throw DataError(
            fmt::format("a float list has {} bytes, not a multiple of 4", piece.size()));
      }
    } else if (field.tag == Tag(1)) {
      count = CountVarints(piece);
      if (count == kBadVarints) throw DataError("an int64 list has a cut or overlong varint");
    }
    count_ += count;
    if (!pieces_.empty() && std::to_address(pieces_.back().end()) == piece.data()) {
      pieces_.back() = {pieces_.back().data(), pieces_.back().size() + piece.size()};
    } else {
      pieces_.push_back(piece);
    }
  }
}

ValueList ExampleScanner::FinishFeature() {
  if (kind_ == Kind::kNone) return {};
  if (pieces_.size() == 1) return {kind_, pieces_[0], count_};
  size_t size = 0;
  for (const ByteSpan piece : pieces_) size += piece.size();
  if (size == 0) return {kind_, {}, 0};
  auto* joined = static_cast<std::byte*>(arena_.allocate(size + Buffer::kSlack, 1));
  std::byte* at = joined;
  for (const ByteSpan piece : pieces_) at = std::ranges::copy(piece, at).out;
  return {kind_, {joined, size}, count_};
}

}  // namespace headrace
