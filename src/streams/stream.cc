#include "streams/stream.h"

#include "headrace/error.h"

namespace headrace {

void Stream::ReadExactly(std::span<std::byte> out) {
  while (!out.empty()) {
    const size_t got = Read(out);
    if (got == 0) throw DataError("the file ends before a record that its index lists");
    out = out.subspan(got);
  }
}

void Stream::Skip(uint64_t size) {
  Buffer unused;
  for (; size > 0; size -= unused.size()) {
    unused.Resize(std::min<uint64_t>(size, 128 << 10));
    ReadExactly(unused.As<std::byte>());
  }
}

}  // namespace headrace
