// Compressed buffers and columns that stay on a GPU.
#include <fmt/format.h>

#include <numeric>

#include "codec/array_encoder.h"
#include "column/builder.h"
#include "column/serialize.h"
#include "cuda/gather.h"
#include "tests/cpp/cuda_support.h"
#include "tests/emulation/calls.h"

namespace headrace {
namespace {

CompressedBuffer Compressed(const std::string& values, DType type, Codec codec = Codec::kAuto) {
  return CompressedBuffer::Compress(AsBytes(values), type, {values.size() / SizeOf(type)}, {codec});
}

std::string DecodedOnGpu(const CompressedBuffer& buffer, uint64_t first, uint64_t count) {
  const size_t size = count * SizeOf(buffer.descriptor().dtype);
  const auto out = cuda::Upload(AsBytes(std::string(size, '?')), cuda::Lifetime::kLong);
  buffer.DecompressOnDevice(first, {out->data(), size}, nullptr);
  return Downloaded(out->data(), size);
}

void ExpectAnyRangeDecodes(const std::string& values, DType type, std::mt19937& random) {
  const CompressedBuffer buffer = Compressed(values, type).ToDevice();
  ASSERT_TRUE(SameBytes(DecodedOnGpu(buffer, 0, buffer.size()), values));
  for (int i = 0; i < 3; ++i) {
    const size_t first = random() % buffer.size();
    const size_t count = random() % std::min<size_t>(2000, buffer.size() - first + 1);
    ASSERT_TRUE(SameBytes(DecodedOnGpu(buffer, first, count),
                          values.substr(first * SizeOf(type), count * SizeOf(type))));
  }
}

class GpuBuffer : public GpuTest {};

TEST_F(GpuBuffer, DecodesEveryEncodingOfNumbersAndAnyRangeOfIt) {
  std::mt19937 random(4);
  EncodingSet met = 0;
  for (const DType type : {DType::kUInt8, DType::kInt16, DType::kFloat16, DType::kInt32,
                           DType::kFloat32, DType::kInt64, DType::kFloat64}) {
    for (int pattern = 0; pattern < kPatterns; ++pattern) {
      SCOPED_TRACE(fmt::format("{}, pattern {}", DTypeName(type), pattern));
      const size_t count = (pattern == 1 || pattern == 4 ? 40'000 : 4200) + random() % 1000;
      const std::string values = Pattern(pattern, SizeOf(type), count);
      Buffer header;
      Buffer body;
      met |= EncodeArray({type, AsBytes(values)}, {}, 1, header, body);
      ExpectAnyRangeDecodes(values, type, random);
    }
  }
  EXPECT_EQ(met | SetOf({EncodingId::kZstd, EncodingId::kSplit}),
            LowBits(static_cast<unsigned>(Encodings().size())));
}

TEST_F(GpuBuffer, DecodesTheCorpusColumns) {
  const char* corpus = std::getenv("HEADRACE_CORPUS");
  if (corpus == nullptr) GTEST_SKIP() << "HEADRACE_CORPUS is not set";
  std::mt19937 random(5);
  size_t columns = 0;
  for (const auto& entry : std::filesystem::directory_iterator(std::string(corpus) + "/columns")) {
    if (entry.path().extension() != ".npy") continue;
    SCOPED_TRACE(entry.path());
    const std::string file = ReadFile(entry.path());
    const std::string code = file.substr(file.find("'<") + 2, 2);
    const std::string kind = code[0] == 'f' ? "float" : code[0] == 'u' ? "uint" : "int";
    ExpectAnyRangeDecodes(file.substr(file.find('\n') + 1, 256 << 10),
                          ParseDType(kind + std::to_string(8 * (code[1] - '0'))), random);
    ++columns;
  }
  EXPECT_GT(columns, 10U);
}

TEST_F(GpuBuffer, KnowsWhereItsBytesAre) {
  const std::string values = Pattern(8, 4, 5000);
  const CompressedBuffer buffer = Compressed(values, DType::kInt32);
  EXPECT_FALSE(buffer.device());

  const CompressedBuffer moved = buffer.ToDevice();
  EXPECT_TRUE(moved.device() && !moved.is_on_host() && !buffer.device());
  EXPECT_EQ(moved.descriptor(), buffer.descriptor());
  const CompressedBuffer copy = moved.Copy();
  EXPECT_TRUE(SameBytes(DecodedOnGpu(copy, 0, 5000), values));
  EXPECT_FALSE(copy.is_on_host() || moved.is_on_host());

  moved.SyncToHost();
  EXPECT_TRUE(moved.device() && moved.is_on_host());
  EXPECT_TRUE(SameBytes(AsText(moved.bytes()), AsText(buffer.bytes())));
  EXPECT_FALSE(moved.ToHost().device());

  buffer.SyncToDevice();
  EXPECT_TRUE(buffer.device() && buffer.is_on_host());
  EXPECT_THROW(DecodedOnGpu(buffer, 4999, 2), IndexError);
  EXPECT_CONTAINS(MessageOf<cuda::CudaError>([&] { std::ignore = buffer.ToDevice(99); }),
                  "there is no cuda:99");
}

TEST_F(GpuBuffer, CompressesThereToTheBytesOfTheCpu) {
  for (const std::vector<uint64_t>& shape : {std::vector<uint64_t>{}, {0, 3}, {700}, {30, 20, 7}}) {
    const std::string values =
        Pattern(5, 8, std::reduce(shape.begin(), shape.end(), size_t{1}, std::multiplies()));
    const auto there = cuda::Upload(AsBytes(values));
    const CompressedBuffer buffer = CompressedBuffer::CompressOnDevice(
        {there->data(), values.size()}, DType::kInt64, shape, {}, nullptr);
    EXPECT_FALSE(buffer.is_on_host());
    EXPECT_TRUE(SameBytes(DecodedOnGpu(buffer, 0, buffer.size()), values));
    const CompressedBuffer expected =
        CompressedBuffer::Compress(AsBytes(values), DType::kInt64, shape, {Codec::kCascaded});
    EXPECT_EQ(buffer.descriptor(), expected.descriptor());
    EXPECT_TRUE(SameBytes(AsText(buffer.bytes()), AsText(expected.bytes())));
  }
}

TEST_F(GpuBuffer, MovesEvenWhereAutoChoseZstd) {
  std::vector<uint64_t> periodic(20'000);
  for (size_t i = 0; i < periodic.size(); ++i) periodic[i] = i % 50 * (i % 50) * 0x9e3779b97f4a7c15;
  const ByteSpan values = std::as_bytes(std::span(periodic));
  const CompressedBuffer buffer =
      CompressedBuffer::Compress(values, DType::kUInt64, {periodic.size()});
  EXPECT_CONTAINS(MessageOf<UsageError>([&] { buffer.SyncToDevice(); }), "zstd");
  std::vector<uint64_t> back(periodic.size());
  buffer.ToDevice().Decompress(std::as_writable_bytes(std::span(back)));
  EXPECT_EQ(back, periodic);
}

TEST_F(GpuBuffer, RefusesDamageAndZstdOnArrival) {
  const std::string values = Pattern(8, 8, 3000);
  const auto message = [&](Codec codec, ptrdiff_t at) {
    std::string bytes(AsText(Compressed(values, DType::kInt64, codec).bytes()));
    bytes[at < 0 ? bytes.size() + at : at] ^= 1;
    const CompressedBuffer buffer = CompressedBuffer::View(AsBytes(bytes));
    return MessageOf([&] { buffer.SyncToDevice(); }) + (buffer.device() ? " but is there" : "");
  };
  EXPECT_EQ(message(Codec::kCascaded, -9), "chunk 5 of the buffer's values is damaged");
  EXPECT_EQ(message(Codec::kAuto, 70), "chunk 0 of the buffer's dictionary is damaged");
  EXPECT_CONTAINS(MessageOf<UsageError>(
                      [&] { Compressed(values, DType::kInt64, Codec::kZstd).SyncToDevice(); }),
                  "zstd");
}

// Rows of random lengths, a few of them missing if the type allows.
Column RandomColumn(const Feature& type, size_t rows, int pattern) {
  std::mt19937 random(6);
  Column column(type);
  column.rows = rows;
  for (size_t row = 0; type.nullable && row < rows; ++row)
    column.validity.AppendValue(random() % 5 != 0);
  int64_t items = static_cast<int64_t>(rows);
  for (Buffer& level : column.offsets) {
    int64_t end = 0;
    for (int64_t i = 0; i < items; ++i) {
      if (&level != column.offsets.data() || column.IsValid(i))
        end += random() % 60 / column.offsets.size();
      level.AppendValue(end);
    }
    items = end;
  }
  const Layout layout(type);
  column.values.Append(AsBytes(Pattern(pattern, layout.value_size, items * layout.width)));
  return column;
}

std::string Described(const Column& column) {
  Buffer bytes;
  AppendColumn(column, bytes);
  return std::string(AsText(bytes.bytes()));
}

std::string BytesOf(const cuda::Array& array) {
  return Downloaded(array.bytes.data, array.bytes.size);
}

class GpuGather : public GpuTest {};

TEST_F(GpuGather, GivesAnyRowsOfAnyLayoutAcrossChunksAndBlocks) {
  const std::vector<Feature> types = {{DType::kInt64},
                                      {DType::kFloat32, {5, 3}, true},
                                      {DType::kUInt16, {kRagged}},
                                      {DType::kInt32, {kRagged, 2}, true},
                                      {DType::kUInt8, {kRagged, kRagged}},
                                      {DType::kInt8, {0}}};
  const std::vector<uint64_t> rows = {299, 0, 1, 2, 150, 150, 77, 136, 137, 138, 20};
  std::vector<Column> columns;
  std::vector<cuda::ColumnStore> stores;
  for (const Feature& type : types) {
    columns.push_back(RandomColumn(type, 150, 7 + static_cast<int>(columns.size()) % 2));
    cuda::ColumnStore& store = stores.emplace_back(type, 1, 11);
    store.Append(columns.back());
    store.Append(columns.back());
    store.Finish();
  }
  for (const std::vector<uint64_t>& wanted : {rows, {}}) {
    cuda::Gather gather;
    for (const cuda::ColumnStore& store : stores) gather.AddRows(store, wanted);
    const auto gathered = gather.Run();
    for (size_t i = 0; i < types.size(); ++i) {
      SCOPED_TRACE(ToString(types[i]));
      const Column found = gathered[i]->ToHost();
      ASSERT_EQ(found.rows, wanted.size());
      const size_t size = SizeOf(types[i].dtype);
      for (size_t row = 0; row < wanted.size(); ++row) {
        const auto values = [&](const Column& column, uint64_t number) {
          const Range range = ValuesBelow(column, 0, {number, number + 1});
          return AsText(column.values.bytes()).substr(range.begin * size, range.size() * size);
        };
        EXPECT_TRUE(SameBytes(values(found, row), values(columns[i], wanted[row] % 150)));
        EXPECT_EQ(found.IsValid(row), columns[i].IsValid(wanted[row] % 150));
      }
      for (size_t level = 0; level < found.offsets.size(); ++level)
        EXPECT_EQ(BytesOf(gathered[i]->offsets[level]), AsText(found.offsets[level].bytes()));
      if (types[i].nullable) {
        EXPECT_EQ(BytesOf(gathered[i]->validity), AsText(found.validity.bytes()));
      }
    }
  }
}

TEST_F(GpuGather, PadsAndFillsAsTheCpuDoes) {
  const auto uploaded = [](const Feature& type) {
    cuda::Gather gather;
    gather.AddColumn(RandomColumn(type, 20, 7));
    return gather.Run()[0];
  };
  const Default fill = std::vector<int64_t>{-7};
  for (const Feature& type :
       {Feature{DType::kInt16, {kRagged}, true}, {DType::kFloat64, {kRagged, 3}}}) {
    const auto column = uploaded(type);
    EXPECT_EQ(Described(column->ToHost()), Described(RandomColumn(type, 20, 7)));
    for (const PadOptions& options : {PadOptions{}, {70, fill, true}, {64, fill}}) {
      const Column expected = Padded(column->ToHost(), options);
      const cuda::Array padded = cuda::Padded(*column, options);
      EXPECT_EQ(padded.shape.at(1), expected.type.shape[0]);
      EXPECT_TRUE(SameBytes(BytesOf(padded), AsText(expected.values.bytes())));
    }
    EXPECT_THROW(cuda::Padded(*column, {3}), UsageError);
  }
  const auto masked = uploaded({DType::kInt32, {2}, true});
  const Default row = std::vector<int64_t>{4, 5};
  EXPECT_EQ(BytesOf(cuda::Filled(*masked, row)),
            AsText(Filled(masked->ToHost(), row).values.bytes()));
}

Batch OnHost(Batch batch) {
  EXPECT_TRUE(batch.columns.empty());
  for (const auto& column : std::exchange(batch.device_columns, {}))
    batch.columns.push_back(std::make_shared<Column>(column->ToHost()));
  return batch;
}

void ExpectSameBatches(const Dataset& found, const Dataset& expected,
                       const LoaderOptions& options) {
  Loader theirs(expected, options);
  BatchStream ours = Loader(found, options).Iterate();
  for (uint64_t step = 0; step < theirs.size(); ++step) {
    const Batch batch = OnHost(ours.Next().value());
    EXPECT_EQ(batch.step->indices, theirs[step].step->indices);
    EXPECT_EQ(Lines(batch), Lines(theirs[step]));
  }
  EXPECT_FALSE(ours.Next());
  EXPECT_EQ(Lines(found), Lines(expected));
}

class GpuCache : public GpuTest {
 protected:
  Dataset Open(std::optional<std::vector<std::string>> columns) {
    std::vector<std::string> examples;
    for (int64_t id = 0; id < 100; ++id) {
      ExampleBuilder builder;
      builder.Add("id", std::array{id});
      builder.Add("tokens", std::vector<int64_t>(id * 7 % 50, id));
      if (id % 3 != 0) builder.Add("weight", std::array{0.5F, static_cast<float>(id)});
      builder.Add("name", std::array<std::string_view, 1>{"a"});
      examples.emplace_back(AsText(builder.Finish()));
    }
    WriteRecords(folder_ / "a.tfrecord", examples);
    return Dataset::Open({folder_ / "a.tfrecord"}, {.columns = std::move(columns), .threads = 4});
  }

  TempFolder folder_;
};

TEST_F(GpuCache, GivesTheBatchesOfTheCpuThroughEveryView) {
  const Dataset files = Open({{"id", "tokens", "weight"}});
  const Dataset cached = files.Cache("cuda");
  const LoaderOptions options{
      .batch_size = 16, .shuffle = true, .seed = 3, .rank = 1, .world_size = 2};
  ExpectSameBatches(cached, files, options);
  ExpectSameBatches(cached.Slice(90, 40, -2), files.Slice(90, 40, -2), {.batch_size = 30});
  ExpectSameBatches(cached.WithColumns({{"weight"}}), files.WithColumns({{"weight"}}), options);
  for (const char* column : {"tokens", "weight"}) {
    ExpectSameBatches(cached.Slice(10, 80).Windows(column, 60, 45),
                      files.Slice(10, 80).Windows(column, 60, 45), options);
  }
  const auto chain = [](const Dataset& rows) {
    const auto is_not_a_third = [](const Batch& batch) {
      std::vector<bool> kept;
      for (const int64_t id : batch["id"].Values<int64_t>()) kept.push_back(id % 3 != 1);
      return kept;
    };
    const Dataset train =
        rows.Filter(is_not_a_third, {{"id"}}).Shuffle(1).TrainTestSplit(0.2, 0, "id").first;
    return train.Rename({{"id", "key"}}).Sample(std::vector(train.size(), 1.0));
  };
  ExpectSameBatches(chain(cached), chain(files), options);
  ExpectSameBatches(cached.Windows({"tokens"}, 60, {.positions = true}),
                    files.Windows({"tokens"}, 60, {.positions = true}), options);
  ExpectSameBatches(files.Windows("tokens", 100).Cache("cuda:0"), files.Windows("tokens", 100),
                    options);
}

TEST_F(GpuCache, UploadsOfAnySizeArriveWholeThoughTheirBuffersAreReused) {
  std::vector<std::pair<std::string, std::shared_ptr<cuda::Memory>>> sent;
  for (size_t i = 0; i < 100; ++i) {
    std::string bytes = Pattern(0, 8, i % 25 == 1 ? 150'001 : i, i);
    auto memory = cuda::Upload(AsBytes(bytes));
    sent.emplace_back(std::move(bytes), std::move(memory));
  }
  for (const auto& [bytes, memory] : sent)
    EXPECT_TRUE(SameBytes(Downloaded(memory->data(), bytes.size()), bytes));
}

#ifdef HEADRACE_EMULATED_CUDA
TEST_F(GpuCache, OnlyTheConsumerCallsCudaAndItUploadsFromPinnedMemory) {
  Loader loader(Open({{"id", "tokens", "weight"}}).Cache("cuda"), {.batch_size = 2});
  emulation::TakeCalls();
  BatchStream batches = loader.Iterate();
  while (const std::optional<Batch> batch = batches.Next()) cuda::Padded(*batch->device_columns[1]);
  const emulation::Calls calls = emulation::TakeCalls();
  EXPECT_EQ(calls.threads, std::set{std::this_thread::get_id()});
  EXPECT_EQ(calls.pageable_uploads, 0);
}

TEST_F(GpuCache, DroppedArraysAreFreedLaterAndSharedOnesAfterAWaitForTheDevice) {
  std::ignore = cuda::Memory(1, cuda::Lifetime::kLong);  // frees what earlier tests dropped
  cuda::Array own = cuda::NewArray(DType::kInt8, {5});
  cuda::Array shared = cuda::NewArray(DType::kInt8, {5});
  shared.memory->Share();
  emulation::TakeCalls();
  own = shared = {};
  EXPECT_TRUE(emulation::TakeCalls().threads.empty());

  const cuda::Memory next(1);
  emulation::Calls calls = emulation::TakeCalls();
  EXPECT_EQ(calls.frees, 1);
  EXPECT_EQ(calls.device_waits, 0);
  for (int i = 0; i < 4096; ++i) cuda::Memory(1).Share();
  calls = emulation::TakeCalls();
  EXPECT_EQ(calls.frees, 4096);
  EXPECT_EQ(calls.device_waits, 1);
}
#endif

TEST_F(GpuCache, AFileCacheOfOneOfItsColumnsIsNotTakenForAnothers) {
  const Dataset ids = Open({{"id"}});
  const Dataset both = ids.Join(ids.Shuffle().Rename({{"id", "other"}})).Cache("cuda");
  const auto cached = [&](const std::string& name) {
    return Lines(both.WithColumns({{name}}).Rename({{name, "x"}}).Cache(folder_ / "cache"));
  };
  EXPECT_NE(cached("id"), cached("other"));
}

TEST_F(GpuCache, RefusesWhatItCannotDoThere) {
  EXPECT_CONTAINS(MessageOf<UsageError>([&] { std::ignore = Open({}).Cache("cuda"); }),
                  R"(column "name" is bytes)");
  const Dataset cached = Open({{"id"}}).Cache("cuda");
  const std::array<uint64_t, 1> rows = {4};
  EXPECT_THROW(std::ignore = cached.Take(rows)["id"], UsageError);
  EXPECT_THROW(std::ignore = cached.Serialize(), UsageError);
  const Dataset cast = cached.WithColumns({}, Schema{{"id", {DType::kInt8}}});
  EXPECT_THROW(std::ignore = cast.Take(rows), UsageError);
  EXPECT_EQ(Lines(OnHost(cast.Cache("cuda").Take(rows))), Lines(OnHost(cached.Take(rows))));

  const Dataset tokens = Open({{"tokens"}}).Cache("cuda");
  const std::vector<std::function<Dataset()>> views = {
      [&] { return tokens.PackSequences({"tokens"}, 64); },
      [&] { return tokens.Steps({{"tokens", {0, 1}}}); },
      [&] { return tokens.Windows({"tokens"}, 8, {.eos = 0}); },
      [&] { return tokens.Join(cached); },
      [&] { return Dataset::Concat({tokens, tokens}); },
  };
  for (const auto& view : views) {
    EXPECT_CONTAINS(MessageOf<UsageError>([&] { std::ignore = view().Take(rows); }), "cache");
  }
}

TEST(NoGpu, AskingForOneSaysWhyThereIsNone) {
  if (cuda::IsAvailable()) GTEST_SKIP() << "there is a GPU";
  const CompressedBuffer buffer = Compressed(Pattern(3, 4, 100), DType::kInt32);
  EXPECT_CONTAINS(MessageOf<cuda::CudaError>([&] { buffer.SyncToDevice(); }), "CUDA");
  EXPECT_TRUE(buffer.is_on_host() && !buffer.device());
}

}  // namespace
}  // namespace headrace
