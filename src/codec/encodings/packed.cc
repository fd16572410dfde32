// Each value's distance from the least, in as many bits as the greatest needs.
#include "codec/decoder.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"

namespace headrace {
namespace {

Plan PlanPacked(ListStatistics& stats, EncodingSet /*allowed*/, uint64_t /*to_beat*/,
                Planner& /*planner*/) {
  return VisitUnsigned(stats.list.value_size, [&]<class T>(T) {
    const Frame<T> frame = stats.frame<T>();
    const size_t size = PackedSize(stats.count, frame.width);
    return LeafPlan(EncodingId::kPacked, 8 * (1 + sizeof(T) + size),
                    [values = stats.list.As<T>(), frame, size](Buffer& out) {
                      out.AppendValue(static_cast<uint8_t>(frame.width));
                      out.AppendValue(frame.reference);
                      PackBits(values, frame, out.Extend(size));
                    });
  });
}

void DecodePacked(ListDecoder& decoder, const ListSlice& part) {
  VisitUnsigned(part.value_size, [&]<class T>(T) {
    Frame<T> frame;
    frame.width = decoder.Width(0, 8 * sizeof(T));
    frame.reference = decoder.in.Read<T>("a reference value");
    const ByteSpan codes = decoder.in.Take(PackedSize(part.count, frame.width), "a packed list");
    UnpackBits(codes, frame, part.wanted.begin, part.As<T>());
  });
}

}  // namespace

const Encoding kPackedEncoding{EncodingId::kPacked, "packed", 1, PlanPacked, DecodePacked};

}  // namespace headrace
