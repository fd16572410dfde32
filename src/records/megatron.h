// Megatron's IndexedDataset: sequences end to end in a .bin, described by an .idx. See
// docs/formats/megatron.md.
#pragma once

#include <memory>
#include <optional>

#include "headrace/schema.h"
#include "io/source.h"

namespace headrace {

bool IsMegatronIndex(ByteSpan head);

// An .idx that agrees with the size of its .bin. It is read only where needed, and each entry is
// checked against its neighbour. Methods throw DataError, and may run on many threads at once.
class MegatronIndex {
 public:
  MegatronIndex(std::shared_ptr<const Source> index, const Source& data);

  [[nodiscard]] const Source& source() const { return *index_; }
  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] uint64_t sequences() const { return sequences_; }
  [[nodiscard]] uint64_t documents() const { return listed_documents_ + unlisted_sequences(); }
  [[nodiscard]] bool has_modes() const { return has_modes_; }
  // Returns the number of sequences after the last listed document. Each counts as a document.
  [[nodiscard]] uint64_t unlisted_sequences() const { return sequences_ - listed_sequences_; }
  [[nodiscard]] bool lists_documents() const { return boundaries_at_ != 0; }

  // Returns the range of bytes that the sequence takes in the .bin.
  [[nodiscard]] Range Sequence(uint64_t sequence) const;
  [[nodiscard]] uint64_t DocumentOf(uint64_t sequence) const;
  [[nodiscard]] int8_t ModeOf(uint64_t sequence) const;

  // Checks every entry now, as Sequence() and DocumentOf() would on reading it.
  void CheckEntries() const;

 private:
  template <class T>
  [[nodiscard]] T At(uint64_t start, uint64_t index = 0) const;
  [[nodiscard]] uint64_t Pointer(uint64_t sequence) const;
  [[noreturn]] void ThrowBackwards(uint64_t document) const;
  void FindVariant();
  void FindDType();

  std::shared_ptr<const Source> index_;
  std::string data_name_;
  uint64_t data_size_;
  DType dtype_ = DType::kNull;
  uint64_t sequences_ = 0;
  uint64_t listed_documents_ = 0;
  uint64_t listed_sequences_ = 0;
  uint64_t lengths_at_ = 0;
  uint64_t boundaries_at_ = 0;
  bool has_modes_ = false;
};

// Collects an .idx, at about 3 bytes a sequence, while the caller writes the .bin.
class MegatronIndexWriter {
 public:
  // Returns the dtype that `dtype` is stored as, which may be narrower, or nothing if it is not a
  // number.
  static std::optional<DType> StoredAs(DType dtype);

  explicit MegatronIndexWriter(DType dtype) : dtype_(dtype) {}

  // Adds a sequence to the open document. Either every sequence has a mode, or none has. Throws
  // DataError.
  void AddSequence(uint64_t length, std::optional<int8_t> mode);
  void EndDocument();
  [[nodiscard]] uint64_t documents() const { return documents_; }

  void Write(Sink& sink) const;

 private:
  DType dtype_;
  uint64_t sequences_ = 0;
  uint64_t documents_ = 0;
  uint64_t in_document_ = 0;
  Buffer lengths_;         // varints
  Buffer document_sizes_;  // varints
  Buffer modes_;
};

}  // namespace headrace
