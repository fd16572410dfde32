#pragma once

#include <memory>

#include "base/progress.h"
#include "io/source.h"

namespace headrace {

// Tells a meter, which must outlive it, how much of a source has been read.
class MeteredSource final : public Source {
 public:
  MeteredSource(std::shared_ptr<const Source> inner, ProgressMeter& meter)
      : Source(inner->name(), inner->size()), inner_(std::move(inner)), meter_(meter) {}

 private:
  void Fetch(uint64_t offset, std::span<std::byte> out) const override {
    inner_->Read(offset, out);
    meter_.Advance(out.size());
  }

  std::shared_ptr<const Source> inner_;
  ProgressMeter& meter_;
};

}  // namespace headrace
