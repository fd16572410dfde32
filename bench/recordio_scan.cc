// Scans a RecordIO file once in the way named, and prints the records, a sum that shows that their
// bytes were read, and the seconds taken: recordio_bench PATH THREADS
// headrace|dmlc-splits|dmlc-chunks
#include <dmlc/io.h>
#include <dmlc/recordio.h>
#include <fmt/format.h>

#include <atomic>
#include <barrier>
#include <chrono>
#include <thread>

#include "headrace/recordio.h"

namespace {

std::atomic<uint64_t> all_records = 0;
std::atomic<uint64_t> all_sum = 0;

// Touches every cache line of each record.
struct Consumer {
  ~Consumer() {
    all_records += records;
    all_sum += sum;
  }

  void Take(const void* data, size_t size) {
    ++records;
    for (size_t i = 0; i < size; i += 64) sum += static_cast<const uint8_t*>(data)[i];
  }
  void TakeAll(dmlc::RecordIOChunkReader reader) {
    for (dmlc::InputSplit::Blob record{}; reader.NextRecord(&record);)
      Take(record.dptr, record.size);
  }

  uint64_t records = 0;
  uint64_t sum = 0;
};

template <class Work>
void OnThreads(unsigned count, const Work& work) {
  std::vector<std::jthread> threads;
  for (unsigned part = 0; part < count; ++part) threads.emplace_back(work, part);
}

void ScanWithHeadrace(const char* path, unsigned threads) {
  OnThreads(threads, [&](unsigned part) {
    Consumer consumer;
    headrace::RecordIOSplit split({path}, part, threads);
    for (headrace::ByteSpan chunk; split.NextChunk(&chunk);) {
      headrace::RecordIOChunkReader reader(chunk);
      for (headrace::ByteSpan record; reader.NextRecord(&record);)
        consumer.Take(record.data(), record.size());
    }
  });
}

void ScanWithASplitEach(const char* path, unsigned threads) {
  OnThreads(threads, [&](unsigned part) {
    Consumer consumer;
    const std::unique_ptr<dmlc::InputSplit> split(
        dmlc::InputSplit::Create(path, part, threads, "recordio"));
    for (dmlc::InputSplit::Blob chunk{}; split->NextChunk(&chunk);)
      consumer.TakeAll(dmlc::RecordIOChunkReader(chunk));
  });
}

// As MXNet's image iterator does.
void ScanSharedChunks(const char* path, unsigned threads) {
  const std::unique_ptr<dmlc::InputSplit> split(dmlc::InputSplit::Create(path, 0, 1, "recordio"));
  dmlc::InputSplit::Blob chunk{};
  bool has_chunk = split->NextChunk(&chunk);
  std::barrier next(threads, [&]() noexcept { has_chunk = split->NextChunk(&chunk); });
  OnThreads(threads, [&](unsigned part) {
    for (Consumer consumer; has_chunk; next.arrive_and_wait())
      consumer.TakeAll(dmlc::RecordIOChunkReader(chunk, part, threads));
  });
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 4) return 2;
  const std::string_view way = argv[3];
  const auto threads = static_cast<unsigned>(std::stoul(argv[2]));
  const auto start = std::chrono::steady_clock::now();
  if (way == "headrace") ScanWithHeadrace(argv[1], threads);
  if (way == "dmlc-splits") ScanWithASplitEach(argv[1], threads);
  if (way == "dmlc-chunks") ScanSharedChunks(argv[1], threads);
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  fmt::print("{} {} {}\n", all_records.load(), all_sum.load(), taken.count());
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
