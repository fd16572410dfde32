// Times the GPU codec beside nvCOMP and a plain copy. Each line is JSON, which report.py tabulates.
//
//   gpu_codec_bench [--exchange] [PEER.so ...] COLUMN.npy ...
//
// With --exchange it tries each side's streams in the other's decoder instead. nvCOMP's is not safe
// on a foreign stream, so give each peer a process of its own for that.
#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <string>

#include "bench/gpu/peer.h"
#include "cuda/launch.cuh"
#include "cuda/memory.h"
#include "headrace/compressed_buffer.h"

namespace headrace::cuda {
namespace {

using backend::Require;

constexpr size_t kTotal = size_t{1} << 30;
constexpr size_t kBufferSize = 64 << 10;  // as in NVIDIA's own benchmark
constexpr int kRepeats = 7;

__global__ void Compare(const uint64_t* a, const uint64_t* b, bool* differ) {
  const size_t i = size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (a[i] != b[i]) *differ = true;
}

template <class T>
std::shared_ptr<Memory> Send(const std::vector<T>& list) {
  return Upload(std::as_bytes(std::span(list)), Lifetime::kLong);
}

template <class T>
std::vector<T> Fetch(const T* list, size_t count) {
  std::vector<T> copy(count);
  Download(list, std::as_writable_bytes(std::span(copy)));
  return copy;
}

// GB of plain values a second: the median of several runs after a first.
double Rate(const std::function<void()>& run) {
  cudaEvent_t events[kRepeats + 1];
  for (cudaEvent_t& event : events) {
    Require(cudaEventCreate(&event), "make an event");
    run();
    Require(cudaEventRecord(event), "record an event");
  }
  backend::WaitForDevice();
  float times[kRepeats];
  for (int i = 0; i < kRepeats; ++i)
    Require(cudaEventElapsedTime(&times[i], events[i], events[i + 1]), "read a time");
  for (cudaEvent_t event : events) Require(cudaEventDestroy(event), "destroy an event");
  std::sort(times, times + kRepeats);
  return kTotal / 1e6 / times[kRepeats / 2];
}

std::vector<Span> Cut(const Memory& memory, size_t count, size_t size) {
  std::vector<Span> spans;
  for (size_t i = 0; i < count; ++i)
    spans.push_back({memory.data() + i * ((size + 255) / 256 * 256), size});
  return spans;
}

uint64_t SizeOfAll(const std::vector<Span>& spans) {
  uint64_t size = 0;
  for (const Span& span : spans) size += span.size;
  return size;
}

// The same buffers, as nvCOMP takes them.
class PeerLists {
 public:
  PeerLists(const std::vector<Span>& values, const std::vector<Span>& streams)
      : count_(values.size()), largest_(values[0].size) {
    std::vector<uint64_t> words(6 * count_);
    for (size_t i = 0; i < count_; ++i) {
      words[i] = reinterpret_cast<uintptr_t>(values[i].data);
      words[count_ + i] = values[i].size;
      words[2 * count_ + i] = reinterpret_cast<uintptr_t>(streams[i].data);
      words[3 * count_ + i] = streams[i].size;
    }
    memory_ = Send(words);
  }

  [[nodiscard]] PeerBatch batch() const {
    auto** pointers = memory_->data<void*>();
    auto* sizes = memory_->data<size_t>();
    return {count_,
            largest_,
            pointers,
            sizes + count_,
            pointers + 2 * count_,
            sizes + 3 * count_,
            sizes + 4 * count_,
            reinterpret_cast<int*>(sizes + 5 * count_)};
  }

 private:
  size_t count_;
  size_t largest_;
  std::shared_ptr<Memory> memory_;
};

void RequirePeer(int status) {
  if (status != 0) throw Error("nvCOMP returned status " + std::to_string(status));
}

class Bench {
 public:
  void Run(const std::filesystem::path& path, const std::vector<const Peer*>& peers) {
    Load(path);
    Print("any", "copy", 1, 0,
          Decoding([&] { backend::Copy(out_.data(), in_.data(), kTotal, nullptr); }));
    for (const bool only_pack : {false, true}) {
      only_pack_ = only_pack;
      RunOurs(StreamFormat::kHeadrace);
      RunOurs(StreamFormat::kNvcomp22);
      for (const Peer* peer : peers) RunPeer(*peer);
    }
    const size_t count = kTotal / ValueSize(dtype_);
    const CompressedBuffer buffer =
        CompressedBuffer::Compress(host_.bytes(), dtype_, {count}).ToDevice();
    Print("auto", "headrace", 1.0 * kTotal / buffer.descriptor().compressed_size, 0,
          Decoding([&] { buffer.DecompressOnDevice(0, {out_.data(), kTotal}, nullptr); }));
  }

  void Exchange(const std::filesystem::path& path, const Peer& peer) {
    Load(path);
    for (const bool only_pack : {false, true}) {
      only_pack_ = only_pack;
      const std::vector<Span> theirs = PeerWrites(peer, kBufferSize, 0).streams;
      PrintExchange(peer.name, "headrace", Restores(OurDecoder(theirs, {StreamFormat::kNvcomp22})));
      PrintExchange("headrace", peer.name,
                    PeerDecodes(peer, WeWrite(StreamFormat::kNvcomp22).streams));
    }
  }

 private:
  struct Written {
    [[nodiscard]] double ratio() const { return 1.0 * kTotal / SizeOfAll(streams); }

    std::vector<Span> streams;
    double rate = 0;
  };

  void Load(const std::filesystem::path& path) {
    name_ = path.stem().stem();
    std::ifstream in(path, std::ios::binary);
    std::string header;
    std::getline(in, header);
    const std::string values(std::istreambuf_iterator<char>(in), {});
    if (values.empty()) throw Error("there are no values in " + path.string());
    const std::string code = header.substr(header.find("'<") + 2, 2);
    const std::string bits = std::to_string(8 * (code[1] - '0'));
    integer_ = ParseDType((code[0] == 'u' ? "uint" : "int") + bits);
    dtype_ = code[0] == 'f' ? ParseDType("float" + bits) : integer_;
    host_.Clear();
    while (host_.size() < kTotal) host_.Append(std::as_bytes(std::span(values)));
    host_.Resize(kTotal);
    backend::Copy(in_.data(), host_.data(), kTotal, nullptr);
  }

  [[nodiscard]] const char* layers() const { return only_pack_ ? "packing" : "cascaded"; }
  [[nodiscard]] PeerOptions ForPeer(int variant) const {
    return {static_cast<int>(integer_) - static_cast<int>(DType::kInt8), only_pack_, variant};
  }

  bool Restores(const std::function<void()>& decode) {
    Require(cudaMemset(out_.data(), 0xa5, kTotal), "clear the output");
    decode();
    const std::shared_ptr<Memory> differ = Send(std::vector<char>{0});
    backend::Launch(Compare, {kTotal / 8 / 256, 256}, nullptr, in_.data<uint64_t>(),
                    out_.data<uint64_t>(), differ->data<bool>());
    return Fetch(differ->data<char>(), 1)[0] == 0;
  }

  double Decoding(const std::function<void()>& decode) {
    if (!Restores(decode)) throw Error("the values of " + name_ + " came back wrong");
    return Rate(decode);
  }

  std::function<void()> OurDecoder(const std::vector<Span>& streams, DecompressOptions options) {
    const size_t count = streams.size();
    return [=, this, from = Send(streams), to = Send(Cut(out_, count, kTotal / count))] {
      DecompressBatch(from->data<Span>(), to->data<Span>(), results_.data<BatchResult>(), count,
                      options, nullptr);
    };
  }

  Written WeWrite(StreamFormat format) {
    constexpr size_t kCount = kTotal / kBufferSize;
    const BatchOptions options{format, integer_,
                               only_pack_ ? CascadedOptions{4096, 0, 0} : CascadedOptions{}};
    std::vector<Span> streams = Cut(streams_, kCount, MaxCompressedSize(kBufferSize, options));
    const double compression =
        Rate([&, from = Send(Cut(in_, kCount, kBufferSize)), to = Send(streams)] {
          CompressBatch(from->data<Span>(), to->data<Span>(), results_.data<BatchResult>(), kCount,
                        options, nullptr);
        });
    const std::vector<BatchResult> results = Fetch(results_.data<BatchResult>(), kCount);
    for (size_t i = 0; i < kCount; ++i) streams[i].size = results[i].size;
    return {streams, compression};
  }

  void RunOurs(StreamFormat format) {
    const Written written = WeWrite(format);
    const auto report = [&](const char* who, bool verify) {
      Print(layers(), who, written.ratio(), written.rate,
            Decoding(OurDecoder(written.streams, {format, verify})));
    };
    const bool is_ours = format == StreamFormat::kHeadrace;
    report(is_ours ? "headrace" : "headrace, nvCOMP's format", true);
    if (is_ours) report("headrace, no checksums", false);
  }

  std::function<void()> PeerDecoder(const Peer& peer, const std::vector<Span>& streams,
                                    int variant) {
    const PeerLists lists(Cut(out_, streams.size(), kTotal / streams.size()), streams);
    return [=, this] {
      RequirePeer(peer.decompress(lists.batch(), ForPeer(variant), temporary_.data(), kTotal));
    };
  }

  // No streams if the peer has no such variant.
  Written PeerWrites(const Peer& peer, size_t size, int variant) {
    size_t most = 0;
    if (peer.largest_stream(size, ForPeer(variant), &most) != 0) {
      if (variant > 0) return {};
      throw Error("nvCOMP refused its options");
    }
    const size_t count = kTotal / size;
    if ((most + 255) * count > streams_.span().size) throw Error("nvCOMP wants more room");
    std::vector<Span> streams = Cut(streams_, count, most);
    const PeerLists lists(Cut(in_, count, size), streams);
    const double compression = Rate([&] {
      RequirePeer(peer.compress(lists.batch(), ForPeer(variant), temporary_.data(), kTotal));
    });
    const std::vector<size_t> sizes = Fetch(lists.batch().stream_sizes, count);
    for (size_t i = 0; i < count; ++i) streams[i].size = sizes[i];
    return {streams, compression};
  }

  // At several buffer sizes and in each mode, of which the report takes the quickest.
  void RunPeer(const Peer& peer) {
    for (const size_t size : {kBufferSize / 4, kBufferSize, kBufferSize * 4}) {
      for (const int variant : {0, 1}) {
        try {
          const Written written = PeerWrites(peer, size, variant);
          if (written.streams.empty()) continue;
          Print(layers(), peer.name, written.ratio(), written.rate,
                Decoding(PeerDecoder(peer, written.streams, variant)), size, variant);
        } catch (const CudaError&) {
          throw;
        } catch (const Error& error) {
          std::fprintf(stderr, "%s is left out for %s, %s, buffers of %zu, variant %d: %s\n",
                       peer.name, name_.c_str(), layers(), size, variant, error.what());
        }
      }
    }
  }

  // It gets only streams whose sizes it reads rightly.
  bool PeerDecodes(const Peer& peer, const std::vector<Span>& streams) {
    const PeerLists lists(Cut(out_, streams.size(), kBufferSize), streams);
    if (peer.read_sizes(lists.batch()) != 0) return false;
    const std::vector<size_t> sizes = Fetch(lists.batch().found_sizes, streams.size());
    return sizes == std::vector(streams.size(), kBufferSize) &&
           Restores(PeerDecoder(peer, streams, 0));
  }

  void Print(const char* layers, const char* who, double ratio, double compression,
             double decompression, size_t size = kBufferSize, int variant = 0) const {
    std::printf(R"({"column": "%s", "layers": "%s", "who": "%s", "buffer": %zu, "variant": %d, )"
                R"("ratio": %.2f, "compress": %.0f, "decompress": %.0f})"
                "\n",
                name_.c_str(), layers, who, size, variant, ratio, compression, decompression);
    std::fflush(stdout);
  }

  void PrintExchange(const char* writer, const char* reader, bool is_right) const {
    std::printf(R"({"column": "%s", "layers": "%s", "writer": "%s", "reader": "%s", "right": %s})"
                "\n",
                name_.c_str(), layers(), writer, reader, is_right ? "true" : "false");
    std::fflush(stdout);
  }

  std::string name_;
  DType dtype_{};
  DType integer_{};  // nvCOMP has no floats, so Cascaded takes their bits
  bool only_pack_ = false;
  Buffer host_;
  Memory in_{kTotal, Lifetime::kLong};
  Memory out_{kTotal, Lifetime::kLong};
  Memory streams_{2 * kTotal, Lifetime::kLong};
  Memory temporary_{kTotal, Lifetime::kLong};
  Memory results_{kTotal / kBufferSize * sizeof(BatchResult), Lifetime::kLong};
};

}  // namespace
}  // namespace headrace::cuda

int main(int count, char** arguments) try {
  headrace::cuda::FindDevice(std::nullopt);
  std::vector<const Peer*> peers;
  headrace::cuda::Bench bench;
  bool is_exchange = false;
  for (const std::filesystem::path path : std::span(arguments + 1, count - 1)) {
    if (path == "--exchange") {
      is_exchange = true;
    } else if (path.extension() != ".so" && is_exchange) {
      for (const Peer* peer : peers) bench.Exchange(path, *peer);
    } else if (path.extension() != ".so") {
      bench.Run(path, peers);
    } else if (void* library = dlopen(path.c_str(), RTLD_NOW)) {
      peers.push_back(static_cast<const Peer*>(dlsym(library, "kPeer")));
    } else {
      throw headrace::Error(dlerror());
    }
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
