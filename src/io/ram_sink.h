#pragma once

#include <memory>

#include "io/source.h"

namespace headrace {

// Collects bytes in memory of its own, on huge pages where the system offers them. Unlike a Buffer
// it grows without copying, so it never needs twice its size. Write() throws std::bad_alloc.
class RamSink final : public Sink {
 public:
  RamSink();
  ~RamSink() override;

  void Write(ByteSpan bytes) override;

  // Returns all that was written, as a source. The sink cannot be used afterwards.
  std::shared_ptr<const Source> Finish(std::string name);

 private:
  struct Memory;

  std::unique_ptr<Memory> memory_;
  size_t size_ = 0;
};

}  // namespace headrace
