#include "payload/wire.h"

#include "base/text.h"
#include "headrace/error.h"

namespace headrace::wire {
namespace {

// The limit on nested groups, which is that of protobuf's own parsers.
constexpr int kDeepestNesting = 100;

Type TypeOf(uint32_t tag) { return static_cast<Type>(tag & 7); }

Field ReadAnyField(ByteCursor& in, int depth) {
  const auto tag = static_cast<uint32_t>(in.VarintUpTo(UINT32_MAX, "a field's tag"));
  if (tag >> 3 == 0) throw DataError("a field has the number 0");
  const ByteSpan rest = in.rest();
  switch (TypeOf(tag)) {
    case Type::kSized: return {tag, in.Sized("a field")};
    case Type::kFixed32: return {tag, in.Take(4, "a field")};
    case Type::kFixed64: return {tag, in.Take(8, "a field")};
    case Type::kGroupEnd: return {tag, {}};
    case Type::kVarint:
      in.Varint("a field");
      return {tag, rest.first(rest.size() - in.rest().size())};
    case Type::kGroupStart:
      if (depth == kDeepestNesting) throw DataError("groups are nested too deeply");
      while (true) {
        const uint32_t inner = ReadAnyField(in, depth + 1).tag;
        if (inner == Tag(tag >> 3, Type::kGroupEnd)) return {tag, {}};
        if (TypeOf(inner) == Type::kGroupEnd) throw DataError("a group has another's end");
      }
  }
  throw DataError(fmt::format("a field has the unknown wire type {}", tag & 7));
}

}  // namespace

Field ReadUnusualField(ByteCursor& in) {
  const Field field = ReadAnyField(in, 0);
  if (TypeOf(field.tag) == Type::kGroupEnd) throw DataError("a group ends that never began");
  return field;
}

}  // namespace headrace::wire
