#include "pack/field_map.h"

#include <algorithm>

#include "base/text.h"
#include "codec/dictionary.h"
#include "headrace/error.h"

namespace headrace {

void FieldMap::SetKind(EncodingId encoding, size_t value_size) {
  encoding_ = encoding;
  is_linear_ = encoding == EncodingId::kRaw || encoding == EncodingId::kDivisor;
  mask_ = LowBits(static_cast<unsigned>(8 * value_size));
}

FieldMap FieldMap::Read(ByteCursor& descriptor, size_t value_size) {
  const auto value = [&](std::string_view what) {
    return VisitUnsigned(value_size,
                         [&]<class T>(T) -> uint64_t { return descriptor.Read<T>(what); });
  };
  FieldMap map;
  map.SetKind(descriptor.Read<EncodingId>("a field's encoding"), value_size);
  if (map.encoding_ == EncodingId::kDivisor) {
    map.offset_ = value("an offset");
    map.divisor_ = value("a divisor");
  } else if (map.encoding_ == EncodingId::kDecimal && value_size >= 4) {
    map.exponent_ = static_cast<unsigned>(
        descriptor.VarintUpTo(MaxDecimalExponent(value_size), "a decimal exponent"));
    map.marker_ = value("a marker");
    map.exception_ = value("an exception");
  } else if (map.encoding_ == EncodingId::kDictionary) {
    map.entries_.resize(descriptor.Count("a dictionary's length"));
    for (uint64_t& entry : map.entries_) entry = value("a dictionary");
  } else if (map.encoding_ != EncodingId::kRaw) {
    throw DataError(fmt::format("field encoding {} is unknown; a newer headrace may read it",
                                static_cast<unsigned>(map.encoding_)));
  }
  return map;
}

void FieldMap::AppendTo(Buffer& descriptor) const {
  const auto append = [&](const uint64_t& value) {
    descriptor.Append(std::as_bytes(std::span(&value, 1)).first(BitWidth(mask_) / 8));
  };
  descriptor.AppendValue(encoding_);
  if (encoding_ == EncodingId::kDivisor) {
    append(offset_);
    append(divisor_);
  } else if (encoding_ == EncodingId::kDecimal) {
    AppendVarint(exponent_, descriptor);
    append(marker_);
    append(exception_);
  } else if (encoding_ == EncodingId::kDictionary) {
    AppendVarint(entries_.size(), descriptor);
    std::ranges::for_each(entries_, append);
  }
}

void FieldMap::SetArray(ChunkedArray entries) {
  if (entries.size() > kMostEntries) throw DataError("a field's dictionary is too large");
  array_ = std::make_shared<Array>(std::move(entries));
}

uint64_t FieldMap::LookUpInArray(uint64_t rank) const {
  if (!array_) ThrowBadRank(rank, entries_.size());
  const ChunkedArray& stored = array_->stored;
  const Buffer& entries = array_->decoded.Get([&] {
    CodecScratch scratch;
    Buffer decoded;
    stored.Read({0, stored.size()}, scratch, decoded);
    return decoded;
  });
  CheckRank(rank, stored.size());
  return Load<uint64_t>(entries.data() + rank * stored.value_size());
}

}  // namespace headrace
