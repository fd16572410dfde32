#include "pack/encoded_group.h"

#include "base/expansion.h"
#include "base/fingerprint.h"
#include "codec/array_encoder.h"
#include "codec/array_header.h"
#include "column/builder.h"
#include "column/serialize.h"
#include "column/summary.h"
#include "pack/format.h"
#include "pack/page_writer.h"
#include "pack/shared_lists.h"
#include "pack/string_dictionary.h"

namespace headrace {
namespace {

// The page fields and arrays that one column is stored as, in the order of
// docs/internals/pack-format.md. They point into the column.
struct Parts {
  Parts(const Column& column, Codec codec) {
    const Layout layout(column.type);
    const DType dtype = column.type.dtype;
    const Placement placement = PlacementOf(layout);
    // A reader would refuse a larger row that is made of a few shared values.
    const bool is_within_limit = column.values.size() <= kDefaultExpansionLimit;
    if ((codec == Codec::kAuto || codec == Codec::kZstd) && is_within_limit) {
      if (IsText(dtype)) strings = RankedStrings::Of(column);
      if (!strings && placement == Placement::kArray) shared = SharedLists::Of(column);
    }
    // A number for each string or innermost list is a field if a row has only one.
    const auto add_for_each_list = [&](DType type, ByteSpan numbers) {
      if (layout.levels <= 1) return fields.push_back({type, numbers.data()});
      arrays.push_back({type, numbers});
    };

    if (column.type.nullable) fields.push_back({DType::kBool, column.validity.data()});
    for (size_t level = 0; level < layout.levels - (strings ? 1 : 0); ++level) {
      if (level == 0) {
        fields.push_back({DType::kInt64, column.offsets[0].data(), 1, FieldRole::kList});
      } else {
        arrays.push_back({DType::kInt64, column.offsets[level].bytes()});
      }
    }
    if (strings) {
      add_for_each_list(DType::kUInt32, std::as_bytes(std::span(strings->ranks)));
      arrays.push_back({DType::kInt64, std::as_bytes(std::span(strings->offsets))});
      arrays.push_back({dtype, strings->characters.bytes(), strings->characters.size()});
    } else if (placement == Placement::kPage) {
      fields.push_back(
          {dtype, column.values.data(), layout.width, FieldRole::kValues, column.validity.bytes()});
    } else if (placement == Placement::kArray) {
      if (shared) add_for_each_list(DType::kInt64, std::as_bytes(std::span(shared->starts)));
      const Buffer& values = shared ? shared->values : column.values;
      arrays.push_back({dtype, values.bytes(), column.values.size() / column.rows});
    }
  }

  [[nodiscard]] Sharing sharing() const {
    return strings ? Sharing::kDictionary : shared ? Sharing::kLists : Sharing::kNothing;
  }

  std::optional<RankedStrings> strings;
  std::optional<SharedLists> shared;
  std::vector<FieldInput> fields;
  std::vector<ArrayInput> arrays;
};

// Returns a group's header and descriptor, with `padding` zeros before the descriptor's checksum.
Buffer Head(const Buffer& descriptor, size_t padding) {
  Buffer head;
  head.Append(AsBytes(kGroupMagic));
  head.AppendValue<uint64_t>(descriptor.size() + padding + kChecksumSize);
  AppendChecksum(0, 0, head);
  head.Append(descriptor.bytes());
  std::memset(head.Extend(padding), 0, padding);
  AppendChecksum(kGroupHeaderSize, 0, head);
  return head;
}

// The salt follows from the rows, so that the same rows give the same file.
uint32_t SaltOf(const Batch& batch, Codec codec) {
  auto hash = static_cast<uint64_t>(codec);
  for (const auto& column : batch.columns) {
    hash = HashBytes(column->values.bytes(), HashBytes(column->validity.bytes(), hash));
    for (const Buffer& offsets : column->offsets) hash = HashBytes(offsets.bytes(), hash);
  }
  return static_cast<uint32_t>(Mix(hash));
}

}  // namespace

EncodedGroup::EncodedGroup(const Batch& batch, const CodecOptions& codec, bool may_have_tails)
    : rows(batch.num_rows), salt(SaltOf(batch, codec.codec)) {
  // In version 1 the descriptor starts with the row count, which is never 0.
  AppendVarint(0, descriptor);
  AppendVarint(kPackVersion, descriptor);
  descriptor.AppendValue(salt);
  AppendVarint(rows, descriptor);
  AppendVarint(batch.columns.size(), descriptor);
  std::vector<Parts> parts;
  parts.reserve(batch.columns.size());
  PageJob pages{{}, rows, codec.codec, may_have_tails, 0, salt};
  for (size_t i = 0; i < batch.columns.size(); ++i) {
    const Column& column = *batch.columns[i];
    const Parts& own = parts.emplace_back(column, codec.codec);
    pages.fields.insert(pages.fields.end(), own.fields.begin(), own.fields.end());
    constexpr uint64_t kBestCompression = 16;
    for (const ArrayInput& array : own.arrays)
      pages.array_bytes += array.values.size() / kBestCompression;
    columns.push_back(Summarize((*batch.schema)[i].name, column));
    columns.back().decoded_bytes = SizeInMemory(column);
    AppendText(columns.back().name, descriptor);
    AppendType(column.type, descriptor);
    if (PlacementOf(Layout(column.type)) == Placement::kArray)
      AppendVarint(static_cast<uint64_t>(own.sharing()), descriptor);
  }

  const std::vector<StoredPart> paged = EncodePages(pages, descriptor, body);
  auto field = paged.begin();
  for (size_t i = 0; i < parts.size(); ++i) {
    // The encodings that a summary names are those of the values, which come last.
    EncodingSet uses = 0;
    for (size_t left = parts[i].fields.size(); left > 0; --left, ++field) {
      columns[i].stored_bytes += field->size;
      uses = field->uses;
    }
    const size_t start = body.size();
    for (ArrayInput array : parts[i].arrays) {
      array.salt = salt;
      const size_t header_start = descriptor.size();
      uses = EncodeArray(array, codec, 1, descriptor, body);
      ByteCursor header(descriptor.bytes().subspan(header_start));
      is_aligned = is_aligned || ArrayHeader::Read(header, /*may_be_aligned=*/true).is_aligned();
    }
    columns[i].stored_bytes += body.size() - start;
    if (parts[i].strings) uses = SetOf({EncodingId::kDictionary});
    for (const std::string_view name : NamesOf(uses)) columns[i].encodings.emplace(name);
    if (parts[i].shared) columns[i].encodings.emplace("shared");
  }

  hash = HashBytes(body.bytes(), HashBytes(Head(descriptor, 0).bytes()));
}

Buffer EncodedGroup::HeadAt(uint64_t offset) const {
  const uint64_t end = offset + kGroupHeaderSize + descriptor.size() + kChecksumSize;
  return Head(descriptor, is_aligned ? CeilDiv(end, kDiskPage) * kDiskPage - end : 0);
}

}  // namespace headrace
