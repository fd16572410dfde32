#include "codec/array_gather.h"

#include <algorithm>

namespace headrace {

void ArrayGather::Add(const ChunkedArray& array, Range values) {
  array.CheckRange(values);
  // Neighbours are read as one range, so that a chunk they share is decoded once.
  if (!requests_.empty() && requests_.back().array == &array &&
      requests_.back().values.end == values.begin) {
    requests_.back().values.end = values.end;
  } else if (values.size() > 0) {
    requests_.push_back({&array, values});
  }
}

void ArrayGather::Finish(CodecScratch& scratch, Buffer& out) {
  constexpr size_t kMostSteps = 256;
  // Reserve the output now, since growing it step by step would copy the values twice over. A
  // damaged header may claim any count, so the reserve is capped by the bytes actually stored.
  const size_t size = out.size();
  uint64_t room = 0;
  for (const auto& [array, values] : requests_)
    room += std::min(values.size() * array->value_size(), array->header().chunks_size);
  out.Resize(size + room);
  out.Resize(size);
  steps_.clear();
  for (auto [array, values] : requests_) {
    if (array->PrefersRuns(values)) {
      RunSteps(scratch, out);
      ReadInRuns({array, values}, scratch, out);
      continue;
    }
    while (values.size() > 0) {
      steps_.push_back({array, array->TakePart(values, scratch)});
      if (steps_.size() == kMostSteps) RunSteps(scratch, out);
    }
  }
  RunSteps(scratch, out);
  Clear();
}

void ArrayGather::ReadInRuns(Request request, CodecScratch& scratch, Buffer& out) {
  constexpr uint64_t kLongestRun = 128 << 10;  // so that it is still in the L2 cache when decoded
  run_.clear();
  while (request.values.size() > 0) {
    const ChunkedArray::ChunkPart part = request.array->TakePart(request.values, scratch);
    if (!run_.empty() && (part.place.begin != run_.back().place.end ||
                          part.place.end - run_.front().place.begin > kLongestRun)) {
      request.array->ReadUnmapped(run_, scratch, out);
      run_.clear();
    }
    run_.push_back(part);
  }
  request.array->ReadUnmapped(run_, scratch, out);
}

// A chunk's head says which of its other bytes a part needs, so the head is prefetched first.
void ArrayGather::RunSteps(CodecScratch& scratch, Buffer& out) {
  constexpr size_t kHeadLead = 3;
  constexpr size_t kRestLead = 1;
  // Touching every chunk's address up front lets the TLB misses overlap.
  for (const Step& step : steps_) step.array->PrefetchAddress(step.part);
  for (size_t i = 0; i < steps_.size() + kHeadLead; ++i) {
    if (i < steps_.size()) steps_[i].array->PrefetchHead(steps_[i].part);
    // In the first iterations `soon` and `now` wrap around, and so fail their range checks.
    if (const size_t soon = i - kHeadLead + kRestLead; soon < steps_.size())
      steps_[soon].array->PrefetchRest(steps_[soon].part);
    if (const size_t now = i - kHeadLead; now < steps_.size())
      steps_[now].array->ReadPart(steps_[now].part, scratch, out);
  }
  steps_.clear();
}

}  // namespace headrace
