#include "arrow/export.h"

#include <algorithm>
#include <deque>

#include "arrow/types.h"
#include "base/text.h"
#include "column/builder.h"
#include "headrace/error.h"

namespace headrace::arrow {
namespace {

// Each child owns its own memory, since a consumer may move it out and release the parent.
template <class Struct>
struct Children {
  void Add(Struct child) { pointers.push_back(&owned.emplace_back(&child)); }

  std::deque<Owned<Struct>> owned;
  std::vector<Struct*> pointers;
};

struct SchemaNode {
  std::string format;
  std::string name;
  Buffer metadata;
  Children<ArrowSchema> children;
};

struct ArrayNode {
  std::shared_ptr<const Column> column;
  Buffer validity;
  Buffer bools;
  std::vector<const void*> buffers{nullptr};
  Children<ArrowArray> children;
};

template <class Node, class Struct>
void Release(Struct* exported) {
  delete static_cast<Node*>(exported->private_data);
  exported->release = nullptr;
}

ArrowSchema HandOver(std::unique_ptr<SchemaNode> node, bool nullable) {
  return {node->format.c_str(),
          node->name.c_str(),
          reinterpret_cast<const char*>(node->metadata.data()),
          nullable ? ARROW_FLAG_NULLABLE : 0,
          std::ssize(node->children.pointers),
          node->children.pointers.data(),
          nullptr,
          Release<SchemaNode>,
          node.release()};
}

ArrowArray HandOver(std::unique_ptr<ArrayNode> node, uint64_t length, int64_t nulls) {
  return {static_cast<int64_t>(length),
          nulls,
          0,
          std::ssize(node->buffers),
          std::ssize(node->children.pointers),
          node->buffers.data(),
          node->children.pointers.data(),
          nullptr,
          Release<ArrayNode>,
          node.release()};
}

// Returns whether dimension `dim` is exported as a list with offsets. Arrow's fixed-size list has
// items even where it is null, but a missing row of a column with offsets has none.
bool NeedsOffsets(const Feature& type, size_t dim) {
  return type.shape[dim] == kRagged || (dim == 0 && type.nullable && Layout(type).levels > 0);
}

Buffer MetadataOf(const Feature& type) {
  std::vector<std::pair<std::string_view, std::string>> entries;
  if (type.dtype == DType::kBFloat16 || type.dtype == DType::kJson)
    entries.emplace_back(kDTypeKey, DTypeName(type.dtype));
  if (!type.shape.empty() && type.shape[0] != kRagged && NeedsOffsets(type, 0))
    entries.emplace_back(kLengthKey, std::to_string(type.shape[0]));
  Buffer metadata;
  if (!entries.empty()) metadata.AppendValue(static_cast<int32_t>(entries.size()));
  for (const auto& [key, value] : entries) {
    for (const std::string_view text : {key, std::string_view(value)}) {
      metadata.AppendValue(static_cast<int32_t>(text.size()));
      metadata.Append(AsBytes(text));
    }
  }
  return metadata;
}

// Exports the field's type from dimension `dim` down. List items are marked nullable, as every
// other producer marks them, so that the types compare equal.
ArrowSchema ExportType(const Field& field, size_t dim) {
  const Feature& type = field.type;
  auto node = std::make_unique<SchemaNode>();
  node->name = dim == 0 ? field.name : "item";
  if (dim == 0) node->metadata = MetadataOf(type);
  if (dim == type.shape.size()) {
    node->format = kFormats[static_cast<size_t>(type.dtype)];
  } else {
    node->format = NeedsOffsets(type, dim) ? "+L" : fmt::format("+w:{}", type.shape[dim]);
    node->children.Add(ExportType(field, dim + 1));
  }
  return HandOver(std::move(node), dim > 0 || type.nullable);
}

// Packs a byte for each flag into a bit for each, lowest bit first, and returns the data of `bits`.
const void* PackBits(const Buffer& flags, Buffer& bits) {
  constexpr uint64_t kLowSeven = 0x7f7f7f7f7f7f7f7f;
  constexpr uint64_t kGather = 0x0002040810204081;  // moves the top bit of byte i to bit 56 + i
  bits.Resize(CeilDiv(flags.size(), 8));
  for (size_t i = 0; i < bits.size(); ++i) {
    uint64_t word = 0;
    std::memcpy(&word, flags.data() + 8 * i, std::min<size_t>(8, flags.size() - 8 * i));
    const uint64_t tops = (((word & kLowSeven) + kLowSeven) | word) & ~kLowSeven;
    bits.data()[i] = static_cast<std::byte>(tops * kGather >> 56);
  }
  return bits.data();
}

// Exports the column's `length` items along `dim`, and all that they contain.
ArrowArray ExportItems(const std::shared_ptr<const Column>& column, size_t dim, uint64_t length) {
  const Feature& type = column->type;
  auto node = std::make_unique<ArrayNode>();
  node->column = column;
  int64_t nulls = dim == 0 ? std::ranges::count(column->validity.bytes(), std::byte{0}) : 0;
  if (nulls > 0) node->buffers[0] = PackBits(column->validity, node->validity);
  if (dim < type.shape.size()) {
    if (NeedsOffsets(type, dim)) node->buffers.push_back(column->offsets[dim].data());
    node->children.Add(ExportItems(column, dim + 1, ItemsBelow(*column, dim, {0, length}).end));
  } else if (type.dtype == DType::kNull) {
    node->buffers.clear();
    nulls = static_cast<int64_t>(length);
  } else {
    if (IsText(type.dtype)) node->buffers.push_back(column->offsets.back().data());
    node->buffers.push_back(type.dtype == DType::kBool ? PackBits(column->values, node->bools)
                                                       : column->values.data());
  }
  return HandOver(std::move(node), length, nulls);
}

}  // namespace

ArrowSchema Export(const Schema& schema) {
  auto node = std::make_unique<SchemaNode>();
  node->format = "+s";
  for (const Field& field : schema) {
    if (field.name.find('\0') != std::string::npos) {
      throw DataError(fmt::format("Arrow cannot take the null byte in the name {}; leave it out",
                                  Quoted(field.name)));
    }
    node->children.Add(ExportType(field, 0));
  }
  return HandOver(std::move(node), false);
}

ArrowArray Export(const Batch& batch) {
  if (!batch.device_columns.empty()) throw UsageError("a batch on a GPU cannot go to Arrow");
  auto node = std::make_unique<ArrayNode>();
  for (const auto& column : batch.columns)
    node->children.Add(ExportItems(column, 0, batch.num_rows));
  return HandOver(std::move(node), batch.num_rows, 0);
}

}  // namespace headrace::arrow
