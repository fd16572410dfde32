#include "codec/array_gather.h"

namespace headrace {

void ArrayGather::Add(const ChunkedArray& array, Range values) {
  array.CheckRange(values);
  // Neighbours are read as one range, so that a chunk they share is decoded once.
  if (!parts_.empty() && parts_.back().array == &array &&
      parts_.back().values.end == values.begin) {
    parts_.back().values.end = values.end;
  } else if (values.size() > 0) {
    parts_.push_back({&array, values});
  }
}

void ArrayGather::Finish(CodecScratch& scratch, Buffer& out) {
  constexpr size_t kMostSteps = 256;
  steps_.clear();
  for (auto [array, values] : parts_) {
    while (values.size() > 0) {
      steps_.push_back({array, array->TakePiece(values, scratch)});
      if (steps_.size() == kMostSteps) RunSteps(scratch, out);
    }
  }
  RunSteps(scratch, out);
  Clear();
}

// A chunk's head says which of its other bytes a piece needs, so it is asked for first.
void ArrayGather::RunSteps(CodecScratch& scratch, Buffer& out) {
  constexpr size_t kHeadLead = 3;
  constexpr size_t kRestLead = 1;
  for (size_t i = 0; i < steps_.size() + kHeadLead; ++i) {
    if (i < steps_.size()) steps_[i].array->PrefetchHead(steps_[i].piece);
    // These wrap at first.
    if (const size_t soon = i - kHeadLead + kRestLead; soon < steps_.size())
      steps_[soon].array->PrefetchRest(steps_[soon].piece);
    if (const size_t now = i - kHeadLead; now < steps_.size()) {
      const auto& [array, piece] = steps_[now];
      const size_t size = piece.wanted.size() * array->value_size();
      std::byte* to = out.Extend(size);
      for (size_t at = 0; at < std::min<size_t>(size, 512); at += 64)
        __builtin_prefetch(to + at, 1);
      array->Decode(piece, scratch, to);
    }
  }
  steps_.clear();
}

}  // namespace headrace
