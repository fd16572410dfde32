#include "streams/compress.h"

#include <snappy.h>
#include <zlib.h>

#include "base/spelling.h"
#include "base/text.h"
#include "headrace/error.h"
#include "io/paths.h"

namespace headrace {
namespace {

// Gathers small writes into pieces of the input buffer's size.
class BufferingSink : public CompressingSink {
 public:
  void Write(ByteSpan bytes) final {
    while (!bytes.empty()) {
      const size_t size = std::min(bytes.size(), capacity_ - input_.size());
      input_.Append(bytes.first(size));
      bytes = bytes.subspan(size);
      if (input_.size() == capacity_) Pass(Z_NO_FLUSH);
    }
  }

  void Flush() final {
    Pass(Z_SYNC_FLUSH);
    inner_.Flush();
  }

  void Finish() final { Pass(Z_FINISH); }

 protected:
  BufferingSink(Sink& inner, size_t capacity) : inner_(inner), capacity_(capacity) {}

  virtual void Consume(ByteSpan input, int flush_mode) = 0;

  Sink& inner_;
  Buffer output_;

 private:
  void Pass(int flush_mode) {
    Consume(input_.bytes(), flush_mode);
    input_.Clear();
  }

  size_t capacity_;
  Buffer input_;
};

class DeflateSink final : public BufferingSink {
 public:
  DeflateSink(Sink& inner, const CompressionOptions& options)
      : BufferingSink(inner, options.input_buffer_size) {
    // zlib would take a window_bits outside this range for a choice of wrapper.
    if (options.window_bits < 9 || options.window_bits > MAX_WBITS ||
        deflateInit2(&zlib_, options.level, Z_DEFLATED,
                     options.window_bits + (options.name == "gzip" ? 16 : 0), options.mem_level,
                     options.strategy) != Z_OK) {
      throw UsageError(
          "zlib needs a level from -1 to 9, window_bits from 9 to 15, a mem_level from 1 to 9 and "
          "a strategy from 0 to 4");
    }
    output_.Resize(options.output_buffer_size);
  }
  DeflateSink(const DeflateSink&) = delete;
  DeflateSink& operator=(const DeflateSink&) = delete;
  ~DeflateSink() override { deflateEnd(&zlib_); }

 private:
  void Consume(ByteSpan input, int flush_mode) override {
    zlib_.next_in = reinterpret_cast<Bytef*>(const_cast<std::byte*>(input.data()));
    zlib_.avail_in = static_cast<uInt>(input.size());
    do {
      zlib_.next_out = output_.As<Bytef>().data();
      zlib_.avail_out = static_cast<uInt>(output_.size());
      deflate(&zlib_, flush_mode);
      inner_.Write(output_.bytes().first(output_.size() - zlib_.avail_out));
    } while (zlib_.avail_out == 0);
  }

  z_stream zlib_{};
};

// Unlike TensorFlow's writer this cuts large records across blocks, since TensorFlow's reader
// refuses a block that is larger than its buffer.
class SnappySink final : public BufferingSink {
 public:
  SnappySink(Sink& inner, size_t block_size) : BufferingSink(inner, block_size) {}

 private:
  void Consume(ByteSpan input, int /*flush_mode*/) override {
    if (input.empty()) return;
    output_.Resize(4 + snappy::MaxCompressedLength(input.size()));
    size_t size = 0;
    snappy::RawCompress(reinterpret_cast<const char*>(input.data()), input.size(),
                        output_.As<char>().data() + 4, &size);
    Store(__builtin_bswap32(static_cast<uint32_t>(size)), output_.data());
    inner_.Write(output_.bytes().first(4 + size));
  }
};

}  // namespace

std::string ChooseCompression(const std::string& name, const std::filesystem::path& path) {
  if (!name.empty()) return name;
  return HasGzipName(path) ? "gzip" : "none";
}

std::unique_ptr<CompressingSink> Compress(Sink& inner, const CompressionOptions& options) {
  if (options.name.empty() || options.name == "none") return nullptr;
  for (const size_t size : {options.input_buffer_size, options.output_buffer_size}) {
    if (size < 16 || size > 1 << 30)
      throw UsageError("a buffer's size must be from 16 bytes to 1 GiB");
  }
  if (options.name == "gzip" || options.name == "zlib")
    return std::make_unique<DeflateSink>(inner, options);
  if (options.name == "snappy")
    return std::make_unique<SnappySink>(inner, options.input_buffer_size);
  constexpr std::array<std::string_view, 4> kNames = {"gzip", "zlib", "snappy", "none"};
  throw UsageError(
      fmt::format(R"(unknown compression {}; expected "gzip", "zlib", "snappy" or "none")",
                  QuotedWithHint(options.name, kNames)));
}

}  // namespace headrace
