#pragma once

#include "base/byte_cursor.h"
#include "codec/encoding.h"
#include "codec/scratch.h"

namespace headrace {

struct ZstdDictionary;  // codec/encodings/zstd.h

// Decodes the nested lists of one chunk. It is safe on any bytes, and throws DataError for bad
// ones.
class ListDecoder {
 public:
  // Decodes `part` of `chunk`, whose checksum has been stripped. `dictionary` is the array's
  // decoded dictionary. If `is_padded`, bytes may follow the list.
  static void DecodeChunk(ByteSpan chunk, const ListSlice& part, const List& dictionary,
                          CodecScratch& scratch, bool is_padded = false,
                          const ZstdDictionary* zstd_dictionary = nullptr);

  // Decodes the inner list that a layer ends with.
  void Inner(const ListSlice& part);

  // Decodes part or all of a layer's side list, such as run lengths, which must be a leaf.
  void Leaf(const ListSlice& part) {
    if (part.count > 0) Decode(part, kLeaves);
  }
  template <class T>
  std::span<T> Leaf(size_t count) {
    const std::span<T> values = scratch.Take<T>(count);
    Leaf(ListSlice::Whole(values));
    return values;
  }

  // Reads a u16 count, which must be from 1 to `most`.
  size_t Count(size_t most, std::string_view what);

  // Reads a u8 bit width, which must be from `least` to `most`.
  unsigned Width(unsigned least, unsigned most) {
    const unsigned width = in.Read<uint8_t>("a bit width");
    if (width < least || width > most) [[unlikely]]
      ThrowOutOfRange("a bit width", width, least, most);
    return width;
  }

  ByteCursor in;
  List dictionary;
  CodecScratch& scratch;
  const ZstdDictionary* zstd_dictionary = nullptr;

 private:
  ListDecoder(ByteSpan chunk, const List& entries, CodecScratch& memory)
      : in(chunk), dictionary(entries), scratch(memory) {}

  void Decode(const ListSlice& part, EncodingSet allowed);

  [[noreturn]] static void ThrowOutOfRange(std::string_view what, size_t found, size_t least,
                                           size_t most);

  unsigned depth_ = 1;
};

}  // namespace headrace
