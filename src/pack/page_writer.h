// Choosing how the fields of a row group are stored, and writing its pages.
#pragma once

#include <vector>

#include "headrace/compressed_buffer.h"
#include "pack/field_forms.h"

namespace headrace {

struct PageJob {
  std::vector<FieldInput> fields;
  uint64_t rows;
  Codec codec;
  bool may_have_tails;
  // The least that the group's arrays are likely to take. Beside much of that, small fields are
  // not worth the time of reading their tails.
  uint64_t array_bytes;
  uint32_t salt;
};

struct StoredPart {
  uint64_t size;
  EncodingSet uses;
};

// Appends to `descriptor` the page size, each field's description, the sizes of the tails and the
// headers of the fields' dictionaries. Appends to `body` the pages, and then those dictionaries.
// Returns how each field was stored.
std::vector<StoredPart> EncodePages(const PageJob& job, Buffer& descriptor, Buffer& body);

}  // namespace headrace
