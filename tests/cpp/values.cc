#include "tests/cpp/values.h"

#include <cmath>

#include "codec/dictionary.h"
#include "codec/list_statistics.h"
#include "codec/planner.h"
#include "column/builder.h"

namespace headrace {
namespace {

void AppendRandomItem(ColumnBuilder& builder, const Feature& type, size_t dim,
                      std::mt19937_64& random, uint64_t& state) {
  if (dim < type.shape.size()) {
    const uint64_t length = type.shape[dim] == kRagged ? random() % 4 : type.shape[dim];
    builder.AppendList(dim, length);
    for (uint64_t i = 0; i < length; ++i) AppendRandomItem(builder, type, dim + 1, random, state);
  } else if (IsText(type.dtype)) {
    const auto letter = static_cast<char>('a' + random() % (state % 2 == 0 ? 2 : 26));
    builder.AppendString(std::string(random() % 6, letter));
  } else if (state % 4 == 0) {
    // Of a kind that a page field has a map for.
    const Kind kind = std::array{Kind::kMultiples, Kind::kFewDistinct}[state / 4 % 2];
    builder.AppendNumbers({type.dtype, MakeValues(kind, type.dtype, 1, random).data(), 1});
  } else {
    // The low bits of the state say how wide its steps are, and stay as they are.
    state += (random() & LowBits(state % 64 + 1)) << 6;
    const uint64_t value = type.dtype == DType::kBool ? random() % 2 : std::rotr(state, 6);
    builder.AppendNumbers({type.dtype, reinterpret_cast<const std::byte*>(&value), 1});
  }
}

}  // namespace

Buffer MakeValues(Kind kind, DType dtype, size_t count, std::mt19937_64& random) {
  const size_t size = SizeOf(dtype);
  const auto bits_of = [size](double number) -> uint64_t {
    if (size == 8) return std::bit_cast<uint64_t>(number);
    return std::bit_cast<uint32_t>(static_cast<float>(number)) >> (32 - 8 * size);
  };
  const auto one_in = [&](uint64_t many) { return random() % many == 0; };
  const auto skewed = [&](unsigned bits) {
    return random() & LowBits(static_cast<unsigned>(random() % bits));
  };
  const uint64_t start = random() >> (random() % 64);
  const auto next = [&](uint64_t last) -> uint64_t {
    switch (kind) {
      case Kind::kNoise: return random();
      case Kind::kConstant: return start;
      case Kind::kExtremes: return (uint64_t{1} << (8 * size - 1)) - random() % 2;
      case Kind::kSorted: return last + random() % 5;
      case Kind::kShortRuns: return one_in(5) ? random() : last;
      case Kind::kLongRuns: return one_in(900) ? random() % 50 : last;
      case Kind::kSkewed:
        return start + skewed(static_cast<unsigned>(std::min<size_t>(8 * size, 25)));
      case Kind::kSparse: return one_in(40) ? random() : 0;
      case Kind::kOutliers: return one_in(100) ? random() : start + random() % 8;
      case Kind::kMultiples: return 3 + random() % 16 * (size < 4 ? 7 : 60'000'000);
      case Kind::kFewDistinct: return skewed(7) * 0x9e3779b97f4a7c15;
      case Kind::kDecimals:
        if (one_in(60))
          return bits_of(std::array{std::nan("7"), -0.0, HUGE_VAL, 1e-42}[random() % 4]);
        return bits_of((static_cast<double>(random() % 200'000) - 5000) / 100);
      case Kind::kWeights: break;
    }
    return bits_of(std::normal_distribution(0.0, 0.02)(random));
  };
  Buffer values;
  uint64_t value = start;
  for (size_t i = 0; i < count; ++i) {
    value = next(value);
    const uint64_t stored = dtype == DType::kBool ? value & 1 : value;
    values.Append(std::as_bytes(std::span(&stored, 1)).first(size));
  }
  return values;
}

Batch RandomBatch(const Schema& schema, size_t rows, std::mt19937_64& random) {
  Batch batch = EmptyBatch(std::make_shared<Schema>(schema));
  batch.num_rows = rows;
  for (const auto& column : batch.columns) {
    ColumnBuilder builder(*column);
    uint64_t state = random();
    for (size_t row = 0; row < rows; ++row) {
      if (column->type.dtype == DType::kNull || (column->type.nullable && random() % 3 == 0)) {
        builder.AppendMissing();
      } else {
        builder.BeginRow();
        AppendRandomItem(builder, column->type, 0, random, state);
      }
    }
  }
  return batch;
}

Batch RepeatingBatch(size_t rows, std::mt19937_64& random) {
  constexpr size_t kLength = 16;
  Batch batch = EmptyBatch(std::make_shared<Schema>(Schema{{"a", {DType::kInt64, {kRagged}}},
                                                           {"b", {DType::kInt64, {kLength}}},
                                                           {"c", {DType::kBytes, {kRagged}}}}));
  batch.num_rows = rows;
  const Buffer ids = MakeValues(Kind::kSkewed, DType::kInt64, rows + kLength, random);
  const std::string prompt(300, 'p');
  for (size_t row = 0; row < rows; ++row) {
    const Numbers window{DType::kInt64, ids.data() + row * sizeof(int64_t), kLength};
    ColumnBuilder(*batch.columns[0]).AppendNumberRow(window);
    ColumnBuilder(*batch.columns[1]).AppendNumberRow(window);
    ColumnBuilder chat(*batch.columns[2]);
    chat.BeginRow();
    chat.AppendList(0, 2);
    chat.AppendString(prompt);
    chat.AppendString(std::to_string(row));
  }
  return batch;
}

Chunk ChunkIn(const Encoding& encoding, Kind kind, std::mt19937_64& random) {
  using enum EncodingId;
  const auto dtype = static_cast<DType>(2 + random() % 12);
  const size_t count = std::array{1, 2, 7, 33, 300, 1031, 2048}[random() % 7];
  Chunk chunk{MakeValues(kind, dtype, count, random), {}, {}, SizeOf(dtype), count};
  if (encoding.id == kDecimal && chunk.value_size < 4) return chunk;
  ListStatistics survey({chunk.values.bytes(), chunk.value_size, IsSigned(dtype)});
  std::optional<Dictionary> dictionary = Dictionary::Count(survey, count);
  chunk.dictionary = dictionary.value().Sort();
  if (encoding.id == kSplit) dictionary.value().Resize(1 + random() % dictionary.value().size());
  CodecScratch scratch;
  Planner planner{scratch, &dictionary.value(),
                  static_cast<unsigned>(random() % (8 * chunk.value_size - 1))};
  const EncodingSet inner = ~SetOf({encoding.id, kZstd, kDecimal, kSplit});
  if (const Plan plan = encoding.plan(survey, inner, UINT64_MAX, planner)) plan.write(chunk.bytes);
  return chunk;
}

}  // namespace headrace
