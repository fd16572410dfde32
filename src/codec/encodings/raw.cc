// The values as they are: what every other encoding must beat.
#include "codec/decoder.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"

namespace headrace {
namespace {

Plan PlanRaw(ListStatistics& stats, EncodingSet /*allowed*/, uint64_t /*to_beat*/,
             Planner& /*planner*/) {
  const ByteSpan bytes = stats.list.bytes;
  return LeafPlan(EncodingId::kRaw, 8 * bytes.size(), [bytes](Buffer& out) { out.Append(bytes); });
}

void DecodeRaw(ListDecoder& decoder, const ListSlice& part) {
  const size_t size = part.value_size;
  const ByteSpan values = decoder.in.Take(part.count * size, "a raw list");
  std::memcpy(part.out, values.data() + part.wanted.begin * size, part.wanted.size() * size);
}

}  // namespace

const Encoding kRawEncoding{EncodingId::kRaw, "raw", 0, PlanRaw, DecodeRaw};

}  // namespace headrace
