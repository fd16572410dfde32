#include "array_files/nd4j.h"

#include <array>

#include "array_files/nd4j_array.h"
#include "array_files/nd4j_buffer.h"
#include "base/text.h"
#include "column/cast.h"
#include "column/types.h"
#include "headrace/error.h"
#include "io/file_source.h"
#include "io/outputs.h"

namespace headrace {
namespace nd4j {
namespace {

// The parts of a DataSet or a MultiDataSet, in the order in which both store them.
constexpr std::array<std::string_view, 4> kParts = {"features", "labels", "features_mask",
                                                    "labels_mask"};

// The flags in a DataSet's first byte. kPartFlags says which of kParts are stored.
constexpr std::array<unsigned, 4> kPartFlags = {1, 2, 8, 16};
constexpr unsigned kLabelsAreFeatures = 4;
constexpr unsigned kJavaObjectsFollow = 32 | 64;  // metadata; in late releases, label names
constexpr unsigned kUnknownFlags = 128;

// A MultiDataSet starts with the number of arrays of each part.
using PartCounts = std::array<uint32_t, 4>;

bool IsDataSet(ByteSpan bytes) { return !bytes.empty() && StartsWithBuffer(bytes.subspan(1)); }

bool IsMultiDataSet(ByteSpan bytes) {
  return bytes.size() > sizeof(PartCounts) && AsText(bytes).starts_with({"\0\0", 2}) &&
         StartsWithBuffer(bytes.subspan(sizeof(PartCounts)));
}

// Returns whether `array` is the single -1 that a MultiDataSet stores for a mask that it lacks.
bool IsMissingMask(const Nd4jArray& array) {
  if (!IsFloat(array.dtype) || array.values.size() != SizeOf(array.dtype)) return false;
  double value = 0;
  CastNumbers({array.dtype, array.values.data(), 1}, DType::kFloat64,
              reinterpret_cast<std::byte*>(&value));
  return value == -1;
}

class FileReader {
 public:
  explicit FileReader(ByteSpan bytes) : size_(bytes.size()), in_(bytes) {}

  std::vector<Nd4jArray> Read() && {
    try {
      if (StartsWithArray(in_.rest())) {
        while (!in_.empty()) Add("");
      } else if (IsDataSet(in_.rest())) {
        ReadDataSet();
      } else if (IsMultiDataSet(in_.rest())) {
        ReadMultiDataSet();
      } else if (AsText(in_.rest()).starts_with("PK\x03\x04")) {
        throw DataError(
            "expected an ND4J array or DataSet, found a zip archive; unpack it first: a model's "
            "parameters are in coefficients.bin");
      }
      if (arrays_.empty()) {
        throw DataError(fmt::format("expected an ND4J array or DataSet, found {}",
                                    size_ == 0 ? "an empty file" : "neither"));
      }
    } catch (const DataError& error) {
      throw error.Within({.offset = offset_});
    }
    return std::move(arrays_);
  }

 private:
  void Mark() { offset_ = size_ - in_.rest().size(); }

  void Add(std::string name) {
    Mark();
    arrays_.push_back(ReadArray(in_));
    arrays_.back().name = std::move(name);
  }

  void ReadDataSet() {
    const unsigned flags = in_.Read<uint8_t>("the flags");
    const bool shares = (flags & kLabelsAreFeatures) != 0;
    const unsigned stored = flags & (kPartFlags[0] | kPartFlags[1]);
    if ((flags & kUnknownFlags) != 0 || (shares && stored != kPartFlags[0])) {
      throw DataError(fmt::format("a DataSet cannot have the flags {:#04x}", flags));
    }
    for (size_t part = 0; part < kParts.size(); ++part) {
      if ((flags & kPartFlags[part]) != 0) Add(std::string(kParts[part]));
      if (part == 0 && shares) {
        Nd4jArray labels = {std::string(kParts[1]), arrays_[0].dtype, arrays_[0].shape};
        labels.values.Append(arrays_[0].values.bytes());
        arrays_.push_back(std::move(labels));
      }
    }
    Finish((flags & kJavaObjectsFollow) != 0);
  }

  void ReadMultiDataSet() {
    const auto counts = in_.Read<PartCounts>("the counts");
    for (size_t part = 0; part < kParts.size(); ++part) {
      for (uint32_t i = 0; i < Swapped(counts[part]); ++i) {
        Add(fmt::format("{}_{}", kParts[part], i));
        if (kParts[part].ends_with("mask") && IsMissingMask(arrays_.back())) arrays_.pop_back();
      }
    }
    const bool has_objects = AsText(in_.rest()).starts_with({"\0\0\0\1", 4});
    if (has_objects) in_.Take(4, "the metadata's mark");
    Finish(has_objects);
  }

  // Checks what follows the last array. Serialized Java objects run to the end of the file, and are
  // skipped.
  void Finish(bool has_objects) {
    Mark();
    if (has_objects && !AsText(in_.rest()).starts_with("\xac\xed")) {
      throw DataError("expected the DataSet's metadata, as serialized Java objects");
    }
    if (!has_objects && !in_.empty()) {
      throw DataError(fmt::format("expected the end of the DataSet, found {} more",
                                  Counted(in_.rest().size(), "byte")));
    }
  }

  uint64_t size_;
  ByteCursor in_;
  uint64_t offset_ = 0;
  std::vector<Nd4jArray> arrays_;
};

}  // namespace

bool IsFile(ByteSpan head) {
  return StartsWithArray(head) || IsDataSet(head) || IsMultiDataSet(head);
}

std::vector<Nd4jArray> ReadFile(ByteSpan bytes) { return FileReader(bytes).Read(); }

}  // namespace nd4j

std::vector<Nd4jArray> LoadNd4j(const std::filesystem::path& path) {
  const std::shared_ptr<const Source> file = PreferMapped(FileSource::Open(path));
  Buffer scratch;
  try {
    return nd4j::ReadFile(file->View(0, file->size(), scratch));
  } catch (const DataError& error) {
    throw error.Within({file->name()});
  }
}

void SaveNd4j(const std::filesystem::path& path, ByteSpan values, DType dtype,
              std::span<const uint64_t> shape, std::string_view compression) {
  const std::string name = LowerCase(compression);  // ND4J spells it GZIP
  if (!name.empty() && name != "none" && name != "gzip") {
    throw UsageError(
        fmt::format(R"(unknown compression {}; expected "gzip" or "none")", Quoted(compression)));
  }
  Outputs outputs;
  nd4j::WriteArray(values, dtype, shape, name == "gzip", outputs.Add(path));
  outputs.Commit();
}

}  // namespace headrace
