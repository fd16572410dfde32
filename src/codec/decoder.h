#pragma once

#include "base/byte_cursor.h"
#include "codec/encoding.h"
#include "codec/scratch.h"

namespace headrace {

// Walks the lists of one chunk. Safe on any bytes: it throws DataError.
class ListDecoder {
 public:
  // `chunk` has no seal. `dictionary` is the array's, decoded. If `is_padded`, bytes may
  // follow the list.
  static void DecodeChunk(ByteSpan chunk, const ListSlice& part, const List& dictionary,
                          CodecScratch& scratch, bool is_padded = false);

  // The list that a layer ends with.
  void Inner(const ListSlice& part);

  // A side list, in part or whole.
  void Leaf(const ListSlice& part) {
    if (part.count > 0) Decode(part, kLeaves);
  }
  template <class T>
  std::span<T> Leaf(size_t count) {
    const std::span<T> values = scratch.Take<T>(count);
    Leaf(ListSlice::Whole(values));
    return values;
  }

  // A u16 from 1 to `most`.
  size_t Count(size_t most, std::string_view what);

  // A u8 number of bits.
  unsigned Width(unsigned least, unsigned most) {
    const unsigned width = in.Read<uint8_t>("a bit width");
    if (width < least || width > most) [[unlikely]]
      ThrowOutOfRange("a bit width", width, least, most);
    return width;
  }

  ByteCursor in;
  List dictionary;
  CodecScratch& scratch;

 private:
  ListDecoder(ByteSpan chunk, const List& entries, CodecScratch& memory)
      : in(chunk), dictionary(entries), scratch(memory) {}

  void Decode(const ListSlice& part, EncodingSet allowed);

  [[noreturn]] static void ThrowOutOfRange(std::string_view what, size_t found, size_t least,
                                           size_t most);

  unsigned depth_ = 1;
};

}  // namespace headrace
