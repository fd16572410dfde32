#include "streams/decompress.h"

#include <isa-l/igzip_lib.h>
#include <snappy.h>
#include <zlib.h>
#include <zstd.h>

#include <array>
#include <optional>

#include "base/text.h"
#include "headrace/error.h"

namespace headrace {
namespace {

// The decompressed bytes between seek points. Reading a random record inflates half of this on
// average, and each point costs 32 kB of index.
constexpr uint64_t kPointSpacing = 512 << 10;
constexpr size_t kWindowSize = 32 << 10;
constexpr uint64_t kLeastInput = 64 << 10;
constexpr uint64_t kMostInput = 512 << 10;
constexpr size_t kLargestStep = 1 << 30;  // both libraries count in 32 bits

uint8_t* Raw(const std::byte* bytes) {
  return reinterpret_cast<uint8_t*>(const_cast<std::byte*>(bytes));
}

// The base of the decompressing streams: it reads their input and reports seek points and errors.
class Decompressor : public Stream {
 protected:
  Decompressor(std::shared_ptr<const Source> source, Compression compression,
               const SeekPoint& start, SeekPointSink points)
      : source_(std::move(source)),
        compression_(compression),
        offset_(start.offset),
        position_(start.position),
        points_(std::move(points)) {}

  [[nodiscard]] bool AtEnd() const { return offset_ >= source_->size(); }

  ByteSpan Take(uint64_t size) {
    if (AtEnd() || size > source_->size() - offset_) ThrowCut();
    return source_->View(std::exchange(offset_, offset_ + size), size, input_);
  }
  ByteSpan TakeSome(uint64_t wanted = 0) {
    return Take(std::min(std::clamp(wanted, kLeastInput, kMostInput), source_->size() - offset_));
  }

  [[nodiscard]] bool WantsPoint() const { return points_ && position_ >= next_point_; }
  void AddPoint(SeekPoint point) {
    next_point_ = position_ + kPointSpacing;
    points_(std::move(point));
  }

  [[noreturn]] void ThrowCut() const {
    throw DataError(fmt::format("the file is cut short: its {} stream has no end",
                                CompressionName(compression_)));
  }
  [[noreturn]] void ThrowDamaged(uint64_t near, std::string_view problem) const {
    throw DataError(fmt::format("the {} stream is damaged before byte {} of the file: {}",
                                CompressionName(compression_), near, problem));
  }

  std::shared_ptr<const Source> source_;
  Compression compression_;
  uint64_t offset_;
  uint64_t position_;

 private:
  SeekPointSink points_;
  uint64_t next_point_ = 0;
  Buffer input_;
};

// Inflates from the start, verifying checksums and finding seek points. It uses zlib, because ISA-L
// cannot stop at the end of a deflate block.
class CheckingInflater final : public Decompressor {
 public:
  CheckingInflater(std::shared_ptr<const Source> source, Compression compression,
                   SeekPointSink points)
      : Decompressor(std::move(source), compression, {}, std::move(points)) {
    if (inflateInit2(&zlib_, MAX_WBITS + (compression == Compression::kGzip ? 16 : 0)) != Z_OK)
      throw std::bad_alloc();
  }
  CheckingInflater(const CheckingInflater&) = delete;
  CheckingInflater& operator=(const CheckingInflater&) = delete;
  ~CheckingInflater() override { inflateEnd(&zlib_); }

  size_t Read(std::span<std::byte> out) override {
    const uint64_t start = position_;
    zlib_.next_out = Raw(out.data());
    zlib_.avail_out = static_cast<uInt>(std::min(out.size(), kLargestStep));
    // What came before a fault is returned first.
    while (position_ == start) {
      if (fault_) ThrowDamaged(offset_ - zlib_.avail_in, *fault_);
      if (zlib_.avail_in == 0 && !AtEnd()) {
        const ByteSpan input = TakeSome();
        zlib_.next_in = Raw(input.data());
        zlib_.avail_in = static_cast<uInt>(input.size());
      }
      if (is_between_members_ && zlib_.avail_in == 0) break;
      Step();
    }
    return position_ - start;
  }

 private:
  void Step() {
    const uInt room = zlib_.avail_out;
    const int status = inflate(&zlib_, Z_BLOCK);
    position_ += room - zlib_.avail_out;
    is_between_members_ = status == Z_STREAM_END;
    if (status == Z_BUF_ERROR) ThrowCut();
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status == Z_STREAM_END) {
      inflateReset(&zlib_);
    } else if (status != Z_OK) {
      fault_ = zlib_.msg != nullptr ? zlib_.msg : "it needs a preset dictionary";
    } else if (const bool a_block_is_next = (zlib_.data_type & 0xc0) == 0x80;
               a_block_is_next && WantsPoint()) {
      SeekPoint point{position_, offset_ - zlib_.avail_in,
                      static_cast<unsigned>(zlib_.data_type & 7), std::string(kWindowSize, '\0')};
      uInt size = 0;
      inflateGetDictionary(&zlib_, Raw(AsBytes(point.window).data()), &size);
      point.window.resize(size);
      AddPoint(std::move(point));
    }
  }

  z_stream zlib_{};
  bool is_between_members_ = true;
  std::optional<std::string> fault_;
};

// Inflates from a seek point with ISA-L, and verifies no checksum.
class QuickInflater final : public Decompressor {
 public:
  QuickInflater(std::shared_ptr<const Source> source, Compression compression,
                const SeekPoint& point)
      : Decompressor(std::move(source), compression, point, {}) {
    isal_inflate_init(&state_);
    isal_inflate_set_dict(&state_, Raw(AsBytes(point.window).data()),
                          static_cast<uint32_t>(point.window.size()));
    if (point.bits == 0) return;
    --offset_;
    state_.read_in = Load<uint8_t>(Take(1).data()) >> (8 - point.bits);
    state_.read_in_length = static_cast<int32_t>(point.bits);
  }

  size_t Read(std::span<std::byte> out) override {
    state_.next_out = Raw(out.data());
    state_.avail_out = static_cast<uint32_t>(std::min(out.size(), kLargestStep));
    while (state_.next_out == Raw(out.data())) {
      if (state_.block_state == ISAL_BLOCK_FINISH && !StartNextMember()) return 0;
      const bool is_starved = state_.avail_in == 0 && AtEnd();
      if (state_.avail_in == 0 && !AtEnd()) Refill();
      // Output that came before a fault is good: the records' own CRCs say so.
      const int status = isal_inflate(&state_);
      if (state_.next_out != Raw(out.data())) break;
      if (status != ISAL_DECOMP_OK) ThrowDamaged(offset_, "invalid deflate data");
      if (is_starved && state_.block_state != ISAL_BLOCK_FINISH) ThrowCut();
    }
    return static_cast<size_t>(state_.next_out - Raw(out.data()));
  }

 private:
  // Reads enough input to fill the output if it can, since ISA-L copies its window twice in every
  // call.
  void Refill() {
    const ByteSpan input = TakeSome(state_.avail_out);
    state_.next_in = Raw(input.data());
    state_.avail_in = static_cast<uint32_t>(input.size());
  }

  bool StartNextMember() {
    const bool is_gzip = compression_ == Compression::kGzip;
    const uint64_t read_ahead = state_.avail_in + static_cast<uint64_t>(state_.read_in_length) / 8;
    const uint64_t next = offset_ - read_ahead + (is_gzip ? 8 : 4);
    if (next >= source_->size()) return false;
    offset_ = next;
    isal_inflate_reset(&state_);
    Refill();
    isal_gzip_header gzip{};
    isal_zlib_header zlib{};
    if ((is_gzip ? isal_read_gzip_header(&state_, &gzip) : isal_read_zlib_header(&state_, &zlib)) !=
        ISAL_DECOMP_OK) {
      ThrowDamaged(offset_, "a member has a bad header");
    }
    return true;
  }

  inflate_state state_;
};

// Reads snappy blocks. Each block is its size, big-endian, then raw snappy data. Hadoop puts the
// decompressed size of each group of blocks before it.
class SnappyReader final : public Decompressor {
 public:
  SnappyReader(std::shared_ptr<const Source> source, Compression compression,
               const SeekPoint& start, SeekPointSink points)
      : Decompressor(std::move(source), compression, start, std::move(points)) {}

  size_t Read(std::span<std::byte> out) override {
    while (rest_.empty()) {
      if (AtEnd() && group_left_ == 0) return 0;
      ReadBlock();
    }
    const size_t size = std::min(out.size(), rest_.size());
    std::memcpy(out.data(), rest_.data(), size);
    rest_ = rest_.subspan(size);
    return size;
  }

 private:
  uint32_t ReadSize() { return __builtin_bswap32(Load<uint32_t>(Take(4).data())); }

  void ReadBlock() {
    if (group_left_ == 0 && WantsPoint()) AddPoint({position_, offset_});
    if (compression_ == Compression::kHadoopSnappy && group_left_ == 0) {
      group_left_ = ReadSize();
      return;
    }
    const std::string_view packed = AsText(Take(ReadSize()));
    // No snappy data expands by more than this ratio, so a larger claimed size is not allocated.
    constexpr size_t kMostExpansion = 32;
    size_t size = 0;
    const bool is_sized = snappy::GetUncompressedLength(packed.data(), packed.size(), &size) &&
                          size <= kMostExpansion * packed.size();
    if (is_sized) block_.Resize(size);
    if (!is_sized ||
        !snappy::RawUncompress(packed.data(), packed.size(), block_.As<char>().data())) {
      ThrowDamaged(offset_, "a block does not decompress");
    }
    group_left_ -= std::min<uint64_t>(group_left_, size);
    position_ += size;
    rest_ = block_.bytes();
  }

  Buffer block_;
  ByteSpan rest_;
  uint64_t group_left_ = 0;
};

class ZstdReader final : public Decompressor {
 public:
  explicit ZstdReader(std::shared_ptr<const Source> source)
      : Decompressor(std::move(source), Compression::kZstd, {}, {}) {
    constexpr int kLargestWindowBits = 31;  // as `zstd --long=31` writes
    if (!context_) throw std::bad_alloc();
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, kLargestWindowBits);
  }

  size_t Read(std::span<std::byte> out) override {
    ZSTD_outBuffer output{out.data(), out.size(), 0};
    while (output.pos == 0) {
      const bool is_starved = unread_.pos == unread_.size && AtEnd();
      if (is_starved && is_between_frames_) break;
      if (unread_.pos == unread_.size && !AtEnd()) {
        const ByteSpan input = TakeSome(out.size());
        unread_ = {input.data(), input.size(), 0};
      }
      const size_t status = ZSTD_decompressStream(context_.get(), &output, &unread_);
      if (ZSTD_isError(status) != 0) ThrowDamaged(offset_, ZSTD_getErrorName(status));
      is_between_frames_ = status == 0;
      if (is_starved && output.pos == 0 && !is_between_frames_) ThrowCut();
    }
    return output.pos;
  }

 private:
  std::unique_ptr<ZSTD_DCtx, size_t (*)(ZSTD_DCtx*)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  ZSTD_inBuffer unread_{};
  bool is_between_frames_ = true;
};

bool IsDeflate(Compression compression) {
  return compression == Compression::kGzip || compression == Compression::kZlib;
}

}  // namespace

std::string_view CompressionName(Compression compression) {
  constexpr std::array<std::string_view, 6> kNames = {"none",   "gzip",          "zlib",
                                                      "snappy", "Hadoop snappy", "zstd"};
  return kNames[static_cast<size_t>(compression)];
}

Compression CompressionByMagic(ByteSpan head) {
  const std::string_view text = AsText(head);
  if (text.starts_with("\x1f\x8b")) return Compression::kGzip;
  // pzstd starts with a frame that readers skip.
  const bool is_zstd = text.starts_with("\x28\xb5\x2f\xfd") || text.starts_with("P*M\x18");
  return is_zstd ? Compression::kZstd : Compression::kNone;
}

void SeekPoint::AppendTo(Buffer& out) const {
  for (const uint64_t number : {position, offset, uint64_t{bits}}) AppendVarint(number, out);
  AppendText(window, out);
}

SeekPoint SeekPoint::Read(ByteCursor& in) {
  SeekPoint point{in.Varint("a position"), in.Varint("an offset"),
                  static_cast<unsigned>(in.VarintUpTo(7, "a bit count"))};
  point.window = AsText(in.Take(in.VarintUpTo(kWindowSize, "a window's size"), "a window"));
  return point;
}

std::unique_ptr<Stream> Decompress(std::shared_ptr<const Source> source, Compression compression,
                                   SeekPointSink points) {
  if (IsDeflate(compression))
    return std::make_unique<CheckingInflater>(std::move(source), compression, std::move(points));
  if (compression == Compression::kZstd) return std::make_unique<ZstdReader>(std::move(source));
  if (compression == Compression::kNone) return DecompressFrom(std::move(source), compression, {});
  return std::make_unique<SnappyReader>(std::move(source), compression, SeekPoint(),
                                        std::move(points));
}

std::unique_ptr<Stream> DecompressFrom(std::shared_ptr<const Source> source,
                                       Compression compression, const SeekPoint& point) {
  if (IsDeflate(compression))
    return std::make_unique<QuickInflater>(std::move(source), compression, point);
  if (compression != Compression::kNone)
    return std::make_unique<SnappyReader>(std::move(source), compression, point, nullptr);
  const Range rest{point.offset, source->size()};
  return std::make_unique<SourceStream>(std::move(source), rest);
}

Buffer ReadStart(std::shared_ptr<const Source> source, Compression compression, size_t size) {
  const std::unique_ptr<Stream> stream = Decompress(std::move(source), compression);
  Buffer start;
  start.Resize(size);
  size_t filled = 0;
  for (size_t got = 1; got > 0 && filled < size; filled += got)
    got = stream->Read(start.As<std::byte>().subspan(filled));
  start.Resize(filled);
  return start;
}

void InflateInPieces(ByteSpan compressed, Compression compression, size_t piece_size, Buffer& out,
                     const std::function<bool(size_t added)>& go_on) {
  Buffer copy;
  copy.Append(compressed);
  const auto stream = Decompress(std::make_shared<MemorySource>("", std::move(copy)), compression);
  size_t added = 0;
  do {
    added = stream->Read({out.Extend(piece_size), piece_size});
    out.Resize(out.size() - piece_size + added);
  } while (go_on(added) && added > 0);
}

}  // namespace headrace
