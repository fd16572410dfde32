#include "codec/array_encoder.h"

#include <algorithm>
#include <cmath>

#include "base/crc.h"
#include "base/pipeline.h"
#include "codec/array_header.h"
#include "codec/cascaded.h"
#include "codec/dictionary.h"
#include "codec/encodings/layers.h"
#include "codec/encodings/split.h"
#include "codec/encodings/zstd.h"
#include "codec/run_length.h"
#include "column/types.h"

namespace headrace {
namespace {

using enum EncodingId;

constexpr size_t kLongChunk = 32768;
constexpr size_t kMostRunsInLongChunk = 1024;
constexpr size_t kLargeDictionary = 4096;    // entries
constexpr size_t kSmallestAligned = 256;     // bytes of an aligned array's first chunk
constexpr size_t kWorthAligning = 32 << 10;  // bytes of a raw array; its group may grow by a page
constexpr size_t kSampleChunks = 8;
constexpr size_t kChunkBits = 128;  // roughly what a chunk takes before its first value
constexpr size_t kTaskBytes = 1 << 20;

// Returns the size of a zstd chunk: about four rows, since reading a row decodes its whole chunk.
size_t ZstdChunkBytes(uint64_t row_size) {
  return std::clamp<size_t>(std::bit_ceil(4 * row_size), 2048, kLongChunk);
}

// Returns the size that makes an aligned array's first chunk, at `start`, end on a disk page.
size_t FirstAlignedSize(size_t start) {
  return CeilDiv(start + kSmallestAligned, kDiskPage) * kDiskPage - start;
}

// Decides what holds for the whole array, and then has each chunk planned within that.
class ArrayEncoder {
 public:
  ArrayEncoder(const ArrayInput& input, const CodecOptions& options)
      : dtype_(input.dtype),
        array_{input.values, SizeOf(dtype_), IsSigned(dtype_)},
        options_(options),
        salt_(input.salt),
        is_read_by_rows_(input.row_size > 0 && !input.for_gpu),
        // Some 1 to 4 kB once encoded: about a disk page, at an overhead below 1%.
        chunk_values_(std::max<size_t>(input.for_gpu ? 1 : 2048, 4096 / array_.value_size)) {
    if (options.codec == Codec::kCascaded) {
      chunk_values_ = options.cascaded.chunk_size / array_.value_size;
    } else if (options.codec == Codec::kZstd) {
      allowed_ = SetOf({kRaw, kZstd});
      chunk_values_ = kLongChunk / array_.value_size;
    } else if (options.codec == Codec::kAuto && !array_.bytes.empty()) {
      allowed_ = AutoEncodings(dtype_);
      if (IsText(dtype_)) {
        ConsiderZstd(input.row_size);
      } else if (!input.for_gpu) {
        ConsiderLongRuns();
      }
    }
  }

  // Chooses what the chunks will share: a dictionary, zstd or nothing. Returns whether it chose a
  // dictionary.
  bool ConsiderSharing(const ArrayInput& input) {
    if (options_.codec == Codec::kAuto && IsText(dtype_) && is_read_by_rows_)
      ConsiderContext(input.row_size);
    if ((allowed_ & SetOf({kDictionary})) == 0 || is_long_runs_) return false;
    ConsiderDictionary();
    if (!input.for_gpu) ConsiderPhrases(input.row_size);
    return dictionary_.has_value();
  }

  EncodingSet Write(unsigned threads, Buffer& header_out, Buffer& body) const {
    if (is_read_by_rows_ && options_.codec != Codec::kCascaded && allowed_ == SetOf({kRaw}) &&
        array_.bytes.size() >= kWorthAligning) {
      WriteAlignedRaw(header_out, body);
      return allowed_;
    }
    ArrayHeader header = ArrayHeader::For(array_.count(), array_.value_size, chunk_values_);
    header.has_dictionary = dictionary_ || zstd_dictionary_;
    header.is_dictionary_zstd = zstd_dictionary_ != nullptr;
    body.Append(stored_dictionary_.body.bytes());
    if ((allowed_ & SetOf({kSplit})) != 0) {
      if (const std::optional<EncodingSet> uses = TryWriteAligned(header_out, body)) return *uses;
    }
    size_t entry = body.size();
    body.Extend(header.directory_size());

    const uint64_t step = CeilDiv(kTaskBytes, chunk_values_ * array_.value_size);
    const uint64_t tasks = CeilDiv(chunks(), step);
    Pipeline<EncodedChunks> pipeline = InParallel(
        NumberedTasks(
            tasks,
            [&](uint64_t i) { return Encode({i * step, std::min(chunks(), (i + 1) * step)}); }),
        static_cast<unsigned>(std::min<uint64_t>(threads, tasks)));
    EncodingSet uses = 0;
    while (const std::optional<EncodedChunks> encoded = pipeline.Next()) {
      for (const size_t end_in_task : encoded->ends) {
        const uint64_t end = header.chunks_size + end_in_task;
        std::memcpy(body.data() + entry, &end, header.entry_size);
        entry += header.entry_size;
      }
      body.Append(encoded->chunks.bytes());
      header.chunks_size += encoded->chunks.size();
      uses |= encoded->uses;
    }
    header.AppendTo(header_out);
    header_out.Append(stored_dictionary_.header.bytes());
    return uses;
  }

 private:
  struct Stored {
    Buffer header;
    Buffer body;
  };

  // Consecutive chunks, each of which ends with its checksum.
  struct EncodedChunks {
    Buffer chunks;
    std::vector<size_t> ends;
    EncodingSet uses = 0;
  };

  [[nodiscard]] uint64_t chunks() const { return CeilDiv(array_.count(), chunk_values_); }

  [[nodiscard]] List Chunk(uint64_t number, size_t length) const {
    const size_t size = length * array_.value_size;
    const ByteSpan rest = array_.bytes.subspan(number * size);
    return {rest.first(std::min(size, rest.size())), array_.value_size, array_.is_signed};
  }

  // Lengthens the chunks of an array of long runs, which would otherwise shrink to a few bytes each
  // and be mostly overhead.
  void ConsiderLongRuns() {
    const auto has_few_runs = [&](size_t length) {
      for (uint64_t number = 0; number < CeilDiv(array_.count(), length); ++number) {
        const List chunk = Chunk(number, length);
        const size_t runs =
            VisitUnsigned(chunk.value_size, [&]<class T>(T) { return CountRuns(chunk.As<T>()); });
        if (runs > kMostRunsInLongChunk) return false;
      }
      return true;
    };
    for (size_t length = kLongChunk; length >= 4 * chunk_values_; length /= 2) {
      if (array_.count() < length / 2 || !has_few_runs(length)) continue;
      // Sparse values make few runs too, but do better as patches.
      const List middle = Chunk(array_.count() / 2 / length, length);
      CodecScratch scratch;
      const uint64_t otherwise = PlanChunk(middle, scratch).cost;
      Planner planner{scratch, nullptr, MantissaBits(dtype_)};
      is_long_runs_ =
          PlanAsRuns(middle, planner).cost <= otherwise + kChunkBits * length / chunk_values_;
      if (is_long_runs_) chunk_values_ = length;
      return;
    }
  }

  // Keeps zstd for bytes or strings only if it saves an eighth. Images and other compressed bytes
  // gain nothing, and stay raw.
  void ConsiderZstd(uint64_t row_size) {
    const size_t raw_chunk = chunk_values_;
    chunk_values_ = ZstdChunkBytes(row_size);
    if (EstimatedCost() < 7.0 * static_cast<double>(array_.count())) return;
    allowed_ = SetOf({kRaw});
    chunk_values_ = raw_chunk;
  }

  // Gives short chunks of text the context that they lack: a dictionary if that pays, and more rows
  // if they still cost much more than the longest chunks would.
  void ConsiderContext(uint64_t row_size) {
    constexpr double kMostLoss = 1.2;
    const size_t shortest = ZstdChunkBytes(row_size);
    const auto cost_with = [&](size_t length) {
      chunk_values_ = length;
      return EstimatedCost() +
             static_cast<double>(kChunkBits * chunks() + 16 * stored_dictionary_.body.size()) / 2;
    };
    if (allowed_ == SetOf({kRaw}) || array_.count() <= 2 * shortest) return;
    const double plain = cost_with(shortest);
    double least = cost_with(kLongChunk);
    chunk_values_ = shortest;
    if (plain <= 1.1 * least) return;

    // The dictionary is made of other chunks than those that it is tried on.
    std::vector<ByteSpan> samples;
    const size_t pieces = std::min<size_t>(chunks() / 4, (512 << 10) / shortest);
    for (size_t i = 0; i < pieces; ++i)
      samples.push_back(Chunk(SamplePlace(kSampleChunks + i, chunks()), shortest).bytes);
    const Buffer trained = TrainZstdDictionary(samples, static_cast<size_t>(plain / 8 / 16));
    double cost = plain;
    if (!trained.empty()) {
      zstd_dictionary_ =
          std::make_unique<ZstdDictionary>(ZstdDictionary::ForCompressing(trained.bytes()));
      ArrayEncoder(
          {.dtype = dtype_, .values = trained.bytes(), .row_size = trained.size(), .salt = salt_},
          {Codec::kZstd})
          .Write(1, stored_dictionary_.header, stored_dictionary_.body);
      cost = cost_with(shortest);
      if (cost > 0.95 * plain) {
        zstd_dictionary_.reset();
        stored_dictionary_ = {};
        cost = plain;
      }
    }
    least = std::min(least, cost_with(kLongChunk));
    chunk_values_ = shortest;
    while (cost > kMostLoss * least && chunk_values_ < kLongChunk)
      cost = cost_with(2 * chunk_values_);
  }

  // Switches the whole array to zstd if that halves its cost, the price of decoding far more
  // slowly. No other encoding finds phrases that repeat, as in periodic data and images of flat
  // colours.
  void ConsiderPhrases(uint64_t row_size) {
    const size_t length = row_size == 0 ? kLongChunk : ZstdChunkBytes(row_size) / array_.value_size;
    const size_t trial = std::min(length, (32 << 10) / array_.value_size);
    CodecScratch scratch;
    uint64_t with = 0;
    uint64_t without = 0;
    for (size_t i = 0; i < std::min<size_t>(kSampleChunks, array_.count() / trial); ++i) {
      const List part = Chunk(SamplePlace(i, array_.count() / trial), trial);
      scratch.Reset();
      with += Planner{scratch}.Best(part, SetOf({kRaw, kZstd})).cost;
      const List start{part.bytes.first(std::min(trial, chunk_values_) * part.value_size),
                       part.value_size, part.is_signed};
      without += PlanChunk(start, scratch).cost * trial / start.count();
      if (i > 0 && 3 * with > 2 * without) break;
    }
    if (2 * with >= without) return;
    dictionary_.reset();
    stored_dictionary_ = {};
    allowed_ = SetOf({kRaw, kZstd});
    chunk_values_ = length;
  }

  // Keeps a dictionary only if it saves more than it takes.
  void ConsiderDictionary() {
    const double without = EstimatedCost();
    const auto count = static_cast<double>(array_.count());
    if (without < 2.5 * count) return;
    ListStatistics stats(array_);
    std::optional<Dictionary> dictionary =
        Dictionary::Count(stats, std::min<uint64_t>(stats.count / 2, kMaxDictionarySize));
    if (!dictionary) return;
    // An optimistic estimate comes first, since sorting the dictionary and trying it take as long
    // as the rest of the encoding.
    const auto entries = static_cast<double>(dictionary->size());
    const double entry_bits =
        std::max(0.0, std::min(stats.width() - std::log2(entries), without / count));
    const double rank_bits = dictionary->Entropy() + 1;
    if (static_cast<double>(stats.runs()) * rank_bits + entries * entry_bits >= without) return;

    const Buffer sorted = dictionary->Sort();
    dictionary_ = std::move(dictionary);
    const EncodingSet plain = allowed_ & ~SetOf({kDictionary});
    double best_cost = 0.97 * without;
    EncodingSet best_allowed = plain;
    size_t best_size = 0;
    const auto consider = [&](EncodingId encoding, size_t size) {
      Stored stored;
      ArrayEncoder({.dtype = dtype_,
                    .values = sorted.bytes().first(size * array_.value_size),
                    .salt = salt_},
                   options_)
          .Write(1, stored.header, stored.body);
      dictionary_->Resize(size);
      allowed_ = plain | SetOf({encoding});
      const double cost =
          EstimatedCost() + 8.0 * static_cast<double>(stored.body.size() + ArrayHeader::kSize);
      if (cost >= best_cost) return;
      best_cost = cost;
      best_allowed = allowed_;
      best_size = size;
      stored_dictionary_ = std::move(stored);
    };
    consider(kDictionary, dictionary_->size());
    if (is_read_by_rows_ && dictionary_->size() > kLargeDictionary)
      consider(kSplit, dictionary_->BestShortSize());
    allowed_ = best_allowed;
    dictionary_->Resize(best_size);
    if (best_size == 0) dictionary_.reset();
  }

  [[nodiscard]] Plan PlanChunk(const List& chunk, CodecScratch& scratch,
                               EncodingSet shortlist = ~EncodingSet{0}) const {
    scratch.Reset();
    Planner planner{scratch, dictionary_ ? &*dictionary_ : nullptr, MantissaBits(dtype_),
                    shortlist};
    planner.zstd_dictionary = zstd_dictionary_.get();
    if (options_.codec == Codec::kCascaded) return PlanCascade(chunk, options_.cascaded, planner);
    return is_long_runs_ ? PlanAsRuns(chunk, planner) : planner.Best(chunk, allowed_);
  }

  [[nodiscard]] Plan PlanAsRuns(const List& chunk, Planner& planner) const {
    return RunsLayer(
        chunk, planner, [&](const List& lengths) { return planner.Best(lengths, kLeaves); },
        [&](const List& values) { return planner.Best(values, allowed_ & ~SetOf({kRuns})); });
  }

  // Estimates the cost of the whole array, in bits, from a sample of its chunks.
  [[nodiscard]] double EstimatedCost() const {
    CodecScratch scratch;
    uint64_t cost = 0;
    uint64_t values = 0;
    for (size_t i = 0; i < std::min(kSampleChunks, chunks()); ++i) {
      const List chunk =
          Chunk(chunks() <= kSampleChunks ? i : SamplePlace(i, chunks()), chunk_values_);
      cost += PlanChunk(chunk, scratch).cost;
      values += chunk.count();
    }
    return static_cast<double>(cost) / static_cast<double>(values) *
           static_cast<double>(array_.count());
  }

  [[nodiscard]] ListWriter NewWriter() const {
    return ListWriter(std::bind_front(&ArrayEncoder::PlanChunk, this),
                      options_.codec == Codec::kAuto);
  }

  [[nodiscard]] EncodedChunks Encode(Range numbers) const {
    EncodedChunks encoded;
    ListWriter writer = NewWriter();
    for (uint64_t number = numbers.begin; number < numbers.end; ++number) {
      const size_t start = encoded.chunks.size();
      encoded.uses |= writer.Append(Chunk(number, chunk_values_), encoded.chunks);
      AppendChecksum(start, salt_ + number, encoded.chunks);
      encoded.ends.push_back(encoded.chunks.size());
    }
    return encoded;
  }

  // Fills each disk page of `body` with a chunk, so that a row is mostly one page to read and not
  // two. Writes nothing if that would waste space, as where runs make some chunks much smaller.
  std::optional<EncodingSet> TryWriteAligned(Buffer& header_out, Buffer& body) const {
    if (array_.count() > UINT32_MAX) return std::nullopt;
    const size_t body_start = body.size();
    const size_t first_size = FirstAlignedSize(body_start);
    std::vector<uint32_t> ends;
    ListWriter writer = NewWriter();
    EncodingSet uses = 0;
    uint64_t padding = 0;
    for (size_t done = 0; done < array_.count(); done = ends.back()) {
      const size_t start = body.size();
      const size_t room = (ends.empty() ? first_size : kDiskPage) - kChecksumSize;
      const auto next = [&](size_t count) {
        return List{array_.bytes.subspan(done * array_.value_size, count * array_.value_size),
                    array_.value_size, array_.is_signed};
      };
      size_t count = CountFittingSplit(next(std::min(kLongChunk, array_.count() - done)),
                                       dictionary_.value(), room, writer.scratch);
      EncodingSet own = writer.Append(next(count), body);
      // An encoding that is quicker to decode may have won, though it is larger.
      while (body.size() - start > room) {
        count = count * room / (body.size() - start);
        body.Resize(start);
        own = writer.Append(next(count), body);
      }
      if (done + count < array_.count()) {
        const size_t spare = start + room - body.size();
        std::memset(body.Extend(spare), 0, spare);
        padding += spare;
      }
      if (padding > kDiskPage + (body.size() - body_start) / 64) {
        body.Resize(body_start);
        return std::nullopt;
      }
      AppendChecksum(start, salt_ + ends.size(), body);
      ends.push_back(static_cast<uint32_t>(done + count));
      uses |= own;
    }
    ArrayHeader{array_.count(), body.size() - body_start, static_cast<uint16_t>(first_size), 0,
                true}
        .AppendTo(header_out);
    header_out.Append(stored_dictionary_.header.bytes());
    ArrayEncoder({.dtype = DType::kUInt32, .values = std::as_bytes(std::span(ends)), .salt = salt_},
                 options_)
        .Write(1, header_out, body);
    return uses;
  }

  // Writes raw chunks that each fill a disk page. A row is then found by dividing, and takes no
  // more pages than its bytes do.
  void WriteAlignedRaw(Buffer& header_out, Buffer& body) const {
    const size_t body_start = body.size();
    const size_t first_size = FirstAlignedSize(body_start);
    uint64_t number = 0;
    for (ByteSpan rest = array_.bytes; !rest.empty(); ++number) {
      const size_t start = body.size();
      const size_t size = number == 0 ? first_size : kDiskPage;
      const size_t taken =
          std::min(rest.size(), RawCapacity(size, array_.value_size) * array_.value_size);
      body.AppendValue(kRaw);
      body.Append(rest.first(taken));
      rest = rest.subspan(taken);
      const size_t spare = rest.empty() ? 0 : size - kMaxChunkOverhead - taken;
      std::memset(body.Extend(spare), 0, spare);
      AppendChecksum(start, salt_ + number, body);
    }
    ArrayHeader{array_.count(), body.size() - body_start, static_cast<uint16_t>(first_size), 0}
        .AppendTo(header_out);
  }

  DType dtype_;
  List array_;
  CodecOptions options_;
  uint32_t salt_;
  bool is_read_by_rows_;  // rows will be read singly, perhaps from a disk
  size_t chunk_values_;
  EncodingSet allowed_ = SetOf({kRaw});
  bool is_long_runs_ = false;
  std::optional<Dictionary> dictionary_;
  std::unique_ptr<ZstdDictionary> zstd_dictionary_;
  Stored stored_dictionary_;  // either of them
};

}  // namespace

EncodingSet EncodeArray(const ArrayInput& input, const CodecOptions& options, unsigned threads,
                        Buffer& header, Buffer& body) {
  const size_t header_start = header.size();
  const size_t body_start = body.size();
  ArrayEncoder encoder(input, options);
  const bool has_dictionary = encoder.ConsiderSharing(input);
  const EncodingSet uses = encoder.Write(threads, header, body);
  if (!has_dictionary || body.size() - body_start <= input.values.size()) return uses;
  // The sample misled. Without a dictionary, no array can grow by more than its chunks' overhead.
  header.Resize(header_start);
  body.Resize(body_start);
  return ArrayEncoder(input, options).Write(threads, header, body);
}

}  // namespace headrace
