#include "io/inflate.h"

namespace headrace {

void InflateInPieces(ByteSpan compressed, Compression compression, size_t piece_size, Buffer& out,
                     const std::function<bool(size_t added)>& go_on) {
  Buffer copy;
  copy.Append(compressed);
  const auto stream = Decompress(std::make_shared<MemorySource>("", std::move(copy)), compression);
  size_t added = 0;
  do {
    added = stream->Read({out.Extend(piece_size), piece_size});
    out.Resize(out.size() - piece_size + added);
  } while (go_on(added) && added > 0);
}

}  // namespace headrace
