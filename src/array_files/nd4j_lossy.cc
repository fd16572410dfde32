#include "array_files/nd4j_lossy.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "base/byte_cursor.h"
#include "base/text.h"
#include "column/cast.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace::nd4j {

struct LossyAlgorithm {
  std::string_view name;
  Buffer (*decode)(ByteSpan payload, uint64_t count);  // to float32
};

namespace {

void CheckSize(ByteSpan payload, uint64_t count, size_t item_size) {
  if (payload.size() % item_size != 0 || payload.size() / item_size != count) {
    throw DataError(fmt::format("the compressed payload has {} for {} of {}",
                                Counted(payload.size(), "byte"), Counted(count, "item"),
                                Counted(item_size, "byte")));
  }
}

Buffer Cast(Numbers numbers, DType to) {
  Buffer out;
  CastNumbers(numbers, to, out.Extend(numbers.count * SizeOf(to)));
  return out;
}

template <DType kStored>
Buffer DecodeNarrowed(ByteSpan payload, uint64_t count) {
  CheckSize(payload, count, SizeOf(kStored));
  return Cast({kStored, payload.data(), count}, DType::kFloat32);
}

// Decodes a sign, 3 bits of exponent and 4 of mantissa, by IEEE's rules.
float Float8(unsigned code) {
  const int exponent = static_cast<int>(code >> 4 & 7);
  const auto mantissa = static_cast<float>(code & 15);
  float magnitude = exponent == 0 ? mantissa / 64 : std::ldexp(16 + mantissa, exponent - 7);
  if (exponent == 7) {
    using Limits = std::numeric_limits<float>;
    magnitude = mantissa == 0 ? Limits::infinity() : Limits::quiet_NaN();
  }
  return code >= 0x80 ? -magnitude : magnitude;
}

Buffer DecodeFloat8(ByteSpan payload, uint64_t count) {
  CheckSize(payload, count, 1);
  std::array<float, 256> table{};
  for (unsigned code = 0; code < table.size(); ++code) table[code] = Float8(code);
  Buffer out;
  std::ranges::transform(payload, out.Extend<float>(count),
                         [&](std::byte code) { return table[static_cast<size_t>(code)]; });
  return out;
}

// Decodes an array of zeros in which the listed places hold the threshold or its negative.
Buffer DecodeThreshold(ByteSpan payload, uint64_t count) {
  struct Head {
    uint32_t entries;
    uint32_t count;
    float threshold;
    uint32_t unused;
  };
  ByteCursor in(payload);
  const auto head = in.Read<Head>("a THRESHOLD payload");
  CheckSize(in.rest(), head.entries, sizeof(int32_t));
  if (head.count != count) {
    throw DataError(
        fmt::format("a THRESHOLD payload has {} elements, expected {}", head.count, count));
  }
  // Zeros take no bytes, so nothing else stops a tiny file from asking for gigabytes.
  if (const uint64_t most = (1 << 24) + (uint64_t{head.entries} << 14); count > most) {
    throw DataError(fmt::format("a THRESHOLD payload has {} elements; with {} set, the limit is {}",
                                count, head.entries, most));
  }
  Buffer out;
  float* values = out.Extend<float>(count);
  std::fill_n(values, count, 0.0F);
  while (!in.empty()) {
    const int64_t entry = in.Read<int32_t>("an entry");
    const auto place = static_cast<uint64_t>(std::abs(entry));
    if (place == 0 || place > count) {
      throw DataError(fmt::format(
          "a THRESHOLD entry is {}, expected 1 to {} or the negative of that", entry, count));
    }
    values[place - 1] = entry > 0 ? head.threshold : -head.threshold;
  }
  return out;
}

constexpr std::array kAlgorithms = {
    LossyAlgorithm{"FLOAT16", DecodeNarrowed<DType::kFloat16>},
    LossyAlgorithm{"FLOAT8", DecodeFloat8},
    LossyAlgorithm{"INT8", DecodeNarrowed<DType::kInt8>},
    LossyAlgorithm{"UINT8", DecodeNarrowed<DType::kUInt8>},
    LossyAlgorithm{"INT16", DecodeNarrowed<DType::kInt16>},
    LossyAlgorithm{"THRESHOLD", DecodeThreshold},
};

}  // namespace

const LossyAlgorithm* FindLossyAlgorithm(std::string_view name) {
  const auto* algorithm = std::ranges::find(kAlgorithms, name, &LossyAlgorithm::name);
  return algorithm == kAlgorithms.end() ? nullptr : algorithm;
}

Buffer DecodeLossy(const LossyAlgorithm& algorithm, ByteSpan payload, uint64_t count, DType dtype) {
  Buffer floats = algorithm.decode(payload, count);
  if (dtype == DType::kFloat32) return floats;
  return Cast({DType::kFloat32, floats.data(), count}, dtype);
}

}  // namespace headrace::nd4j
