#include "codec/array_gather.h"

#include <algorithm>
#include <numeric>

namespace headrace {

void ArrayGather::Add(const ChunkedArray& array, Range values, bool may_overlap) {
  array.CheckRange(values);
  may_overlap_ = may_overlap_ || may_overlap;
  // Neighbours are read as one range, so that a chunk they share is decoded once.
  if (!requests_.empty() && requests_.back().array == &array &&
      requests_.back().values.end == values.begin) {
    requests_.back().values.end = values.end;
  } else if (values.size() > 0) {
    requests_.push_back({&array, values});
  }
}

void ArrayGather::Finish(CodecScratch& scratch, Buffer& out) {
  may_overlap_ ? ReadOverlapping(scratch, out) : ReadEach(requests_, scratch, out);
  Clear();
}

void ArrayGather::ReadOverlapping(CodecScratch& scratch, Buffer& out) {
  std::vector<size_t> order(requests_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t i) {
    return std::pair(reinterpret_cast<uintptr_t>(requests_[i].array), requests_[i].values.begin);
  });
  std::vector<Request> joined;
  std::vector<Range> places(requests_.size());  // of each request's bytes in distinct_
  uint64_t size = 0;
  for (const size_t i : order) {
    const auto [array, values] = requests_[i];
    if (joined.empty() || joined.back().array != array || joined.back().values.end < values.begin)
      joined.push_back({array, {values.begin, values.begin}});
    uint64_t& end = joined.back().values.end;
    const uint64_t start = size - (end - values.begin) * array->value_size();
    places[i] = {start, start + values.size() * array->value_size()};
    size = std::max(size, places[i].end);
    end = std::max(end, values.end);
  }
  distinct_.Clear();
  ReadEach(joined, scratch, distinct_);
  for (const Range place : places) out.Append(distinct_.bytes().subspan(place.begin, place.size()));
}

void ArrayGather::ReadEach(std::span<const Request> requests, CodecScratch& scratch, Buffer& out) {
  constexpr size_t kMostSteps = 256;
  // Reserve the output now, since growing it step by step would copy the values twice over. A
  // damaged header may claim any count, so the reserve is capped by the bytes actually stored.
  uint64_t room = 0;
  for (const auto& [array, values] : requests)
    room += std::min(values.size() * array->value_size(), array->header().chunks_size);
  out.Reserve(out.size() + room);
  steps_.clear();
  for (auto [array, values] : requests) {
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
