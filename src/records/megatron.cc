#include "records/megatron.h"

#include <algorithm>
#include <array>

#include "base/byte_cursor.h"
#include "base/text.h"
#include "base/threads.h"
#include "column/types.h"
#include "headrace/error.h"

namespace headrace {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kMagic = "MMIDIDX\0\0"sv;
constexpr std::string_view kOldMagic = "TNTIDX\0\0"sv;
constexpr uint64_t kVersionAt = 9;
constexpr uint64_t kCodeAt = 17;
constexpr uint64_t kCountAt = 18;
constexpr uint64_t kFairseqHeaderSize = 26;
constexpr uint64_t kHeaderSize = 34;

// The dtypes, indexed by their code in the header. The last two are fairseq's.
constexpr std::array kDTypes = {DType::kNull,   DType::kUInt8,  DType::kInt8,    DType::kInt16,
                                DType::kInt32,  DType::kInt64,  DType::kFloat64, DType::kFloat32,
                                DType::kUInt16, DType::kUInt32, DType::kUInt64};

}  // namespace

bool IsMegatronIndex(ByteSpan head) {
  return AsText(head).starts_with(kMagic) || AsText(head).starts_with(kOldMagic);
}

template <class T>
T MegatronIndex::At(uint64_t start, uint64_t index) const {
  T value;
  index_->Read(start + index * sizeof(T), std::as_writable_bytes(std::span(&value, 1)));
  return value;
}

MegatronIndex::MegatronIndex(std::shared_ptr<const Source> index, const Source& data)
    : index_(std::move(index)), data_name_(Printable(data.name())), data_size_(data.size()) {
  try {
    Buffer scratch;
    if (AsText(index_->View(0, kMagic.size(), scratch)) != kMagic) {
      throw DataError(
          "expected an MMIDIDX index; the older TNTIDX kind (lazy or cached) is not supported");
    }
    if (const auto version = At<uint64_t>(kVersionAt); version != 1)
      throw DataError(fmt::format("version {} is unknown", version));
    FindVariant();
    FindDType();
    if (Pointer(0) != 0)
      throw DataError(fmt::format("it does not describe the start of {}", data_name_));
    if (sequences_ > 0) (void)Sequence(sequences_ - 1);  // checks the size of the .bin
  } catch (const DataError& error) {
    throw error.Within({index_->name()});
  }
}

// Finds which variant of the index this is. All variants start with the same header, so only the
// file's size tells them apart.
void MegatronIndex::FindVariant() {
  const uint64_t size = index_->size();
  sequences_ = At<uint64_t>(kCountAt);
  lengths_at_ = kFairseqHeaderSize;
  const bool counts_fit = sequences_ <= size / 12;
  if (counts_fit && size == kFairseqHeaderSize + 12 * sequences_) return;
  lengths_at_ = kHeaderSize;
  boundaries_at_ = kHeaderSize + 12 * sequences_;
  const auto boundaries = At<uint64_t>(kFairseqHeaderSize);
  const uint64_t plain_size = boundaries_at_ + 8 * boundaries;
  has_modes_ = sequences_ > 0 && size == plain_size + sequences_;
  if (!counts_fit || boundaries == 0 || boundaries > size / 8 ||
      (size != plain_size && !has_modes_)) {
    throw DataError(
        fmt::format("{} bytes do not fit an index of {} and {} document boundaries; the file is "
                    "cut short, damaged or of an unknown variant",
                    size, Counted(sequences_, "sequence"), boundaries));
  }
  listed_documents_ = boundaries - 1;
  listed_sequences_ = At<uint64_t>(boundaries_at_, listed_documents_);
  if (At<uint64_t>(boundaries_at_) != 0 || listed_sequences_ > sequences_)
    throw DataError("the document index is out of range; the file is damaged");
}

void MegatronIndex::FindDType() {
  const auto code = At<uint8_t>(kCodeAt);
  if (code == 0 || code >= kDTypes.size())
    throw DataError(fmt::format("dtype code {} is unknown", code));
  dtype_ = kDTypes[code];
  // The two float codes have changed meaning with no change of version, so the data decides.
  for (uint64_t sequence = 0; IsFloat(dtype_) && sequence < sequences_; ++sequence) {
    const uint64_t length = At<uint32_t>(lengths_at_, sequence);
    if (length == 0) continue;
    dtype_ =
        Pointer(sequence + 1) - Pointer(sequence) == 4 * length ? DType::kFloat32 : DType::kFloat64;
    break;
  }
}

uint64_t MegatronIndex::Pointer(uint64_t sequence) const {
  return sequence == sequences_ ? data_size_ : At<uint64_t>(lengths_at_ + 4 * sequences_, sequence);
}

Range MegatronIndex::Sequence(uint64_t sequence) const {
  const uint64_t size = At<uint32_t>(lengths_at_, sequence) * SizeOf(dtype_);
  const Range bytes{Pointer(sequence), Pointer(sequence + 1)};
  if (bytes.begin <= bytes.end && bytes.end <= data_size_ && bytes.size() == size) return bytes;
  throw DataError(
      {index_->name(), lengths_at_ + 4 * sequence, sequence},
      fmt::format("the sequence takes bytes {} to {} of {}, but {} at byte {}; one of the two "
                  "files is cut short, damaged or another's",
                  bytes.begin, bytes.begin + size, data_name_,
                  sequence + 1 == sequences_ ? "that file ends" : "the next starts", bytes.end));
}

uint64_t MegatronIndex::DocumentOf(uint64_t sequence) const {
  if (sequence >= listed_sequences_) return listed_documents_ + sequence - listed_sequences_;
  const auto start_of = [&](uint64_t document) { return At<uint64_t>(boundaries_at_, document); };
  // Most files have one sequence to a document.
  if (sequence < listed_documents_ && start_of(sequence) == sequence &&
      start_of(sequence + 1) == sequence + 1)
    return sequence;
  Range documents{0, listed_documents_};
  while (documents.size() > 1) {
    const uint64_t middle = documents.begin + documents.size() / 2;
    const uint64_t start = start_of(middle);
    if (start < start_of(documents.begin) || start > start_of(documents.end))
      ThrowBackwards(middle);
    (start <= sequence ? documents.begin : documents.end) = middle;
  }
  return documents.begin;
}

int8_t MegatronIndex::ModeOf(uint64_t sequence) const {
  return At<int8_t>(index_->size() - sequences_, sequence);
}

void MegatronIndex::CheckEntries() const {
  constexpr uint64_t kBetweenInterrupts = 1 << 16;
  for (uint64_t i = 0; i < std::max(sequences_, listed_documents_); ++i) {
    if (i % kBetweenInterrupts == 0) CheckInterrupt();
    if (i < sequences_) (void)Sequence(i);
    if (i < listed_documents_ &&
        At<uint64_t>(boundaries_at_, i + 1) < At<uint64_t>(boundaries_at_, i))
      ThrowBackwards(i + 1);
  }
}

void MegatronIndex::ThrowBackwards(uint64_t document) const {
  throw DataError({index_->name(), boundaries_at_ + 8 * document},
                  "the document index goes backwards; the file is damaged");
}

std::optional<DType> MegatronIndexWriter::StoredAs(DType dtype) {
  switch (dtype) {
    case DType::kBool: return DType::kUInt8;
    case DType::kUInt32: return DType::kInt32;
    case DType::kUInt64: return DType::kInt64;
    case DType::kFloat16:
    case DType::kBFloat16: return DType::kFloat32;
    default: return IsNumber(dtype) ? std::optional(dtype) : std::nullopt;
  }
}

void MegatronIndexWriter::AddSequence(uint64_t length, std::optional<int8_t> mode) {
  if (length > INT32_MAX) throw DataError("a Megatron sequence has fewer than 2^31 values");
  AppendVarint(length, lengths_);
  if (mode) modes_.AppendValue(*mode);
  ++sequences_;
  ++in_document_;
}

void MegatronIndexWriter::EndDocument() {
  AppendVarint(std::exchange(in_document_, 0), document_sizes_);
  ++documents_;
}

void MegatronIndexWriter::Write(Sink& sink) const {
  const auto write = [&](auto value) { sink.Write(std::as_bytes(std::span(&value, 1))); };
  sink.Write(AsBytes(kMagic));
  write(uint64_t{1});
  write(static_cast<uint8_t>(std::ranges::find(kDTypes, dtype_) - kDTypes.begin()));
  write(sequences_);
  write(documents_ + 1);
  for (ByteCursor in(lengths_.bytes()); !in.empty();)
    write(static_cast<int32_t>(in.Varint("a length")));
  uint64_t total = 0;
  for (ByteCursor in(lengths_.bytes()); !in.empty();
       total += in.Varint("a length") * SizeOf(dtype_))
    write(total);
  write(total = 0);
  for (ByteCursor in(document_sizes_.bytes()); !in.empty();) write(total += in.Varint("a size"));
  sink.Write(modes_.bytes());
}

}  // namespace headrace
