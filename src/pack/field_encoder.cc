#include "pack/field_encoder.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "codec/bitpack.h"

namespace headrace {
namespace {

// Encodes the numbers of one field.
class FieldEncoder {
 public:
  FieldEncoder(const FieldPlanner& planner, size_t mapper, unsigned shift)
      : planner_(planner),
        shift_(shift),
        page_values_(planner.input().count << shift),
        numbers_(planner.mapper(mapper).Apply(planner.values())) {
    field_.mapper = mapper;
  }

  [[nodiscard]] bool has_misses() const { return !numbers_.misses.empty(); }

  EncodedField AsList() && {
    const ListItems items = planner_.ItemsOf(numbers_, field_.mapper);
    ListWriter writer = items.NewWriter();
    SetTail(Tail::kList, items.reference, items.size);
    for (uint64_t page = 0; page < pages(); ++page) {
      field_.uses |= writer.Append(items.Part(ValuesOf(page)), field_.tails);
      field_.tail_starts.push_back(field_.tails.size());
    }
    if (planner_.input().is_list()) SetBases(StartsOfLists());
    return std::move(field_);
  }

  // The slope is the least length, so that the codes of a page's ends count up from 0.
  EncodedField AsEnds() && {
    std::vector<uint64_t>& codes = numbers_.numbers;
    field_.format.slope = std::ranges::min(codes);
    for (size_t i = 0; i < codes.size(); ++i)
      codes[i] += ((i & LowBits(shift_)) > 0 ? codes[i - 1] : 0) - field_.format.slope;
    SetBases(StartsOfLists());
    return std::move(*this).WithCodes(BitWidth(std::ranges::max(codes)));
  }

  EncodedField AsCodes(const FieldForm& form) && {
    field_.format.slope = form.slope;
    RemoveSlope(numbers_, form.slope, shift_);
    // With no exceptions, each frame starts at its least number and is as wide as need be.
    const bool has_bases = form.kind == FieldForm::Kind::kPageFrames;
    std::vector<Frame<uint64_t>> frames;
    for (uint64_t page = 0; page < (has_bases ? pages() : 1); ++page)
      frames.push_back(FindFrame(Part(has_bases ? ValuesOf(page) : Range{0, size()}), true));
    const unsigned full_width = std::ranges::max(frames, {}, &Frame<uint64_t>::width).width;

    std::vector<uint64_t> origins;
    if (planner_.AllowsExceptions(shift_) && (full_width > form.width || has_misses())) {
      for (uint64_t page = 0; page < frames.size(); ++page)
        origins.push_back(OriginOf(form, frames[page], page));
      const auto [width, cost] = BestWidth(origins, form.is_quick);
      if (has_misses() || cost < static_cast<double>(StoredWidth(full_width) * size())) {
        MoveExceptions(origins, width);
        SetBases(std::move(origins));
        return std::move(*this).WithCodes(width);
      }
    }
    origins.clear();
    for (const Frame<uint64_t>& frame : frames) origins.push_back(frame.reference);
    ForEachNumber(origins, [&](size_t i, uint64_t origin) { numbers_.numbers[i] -= origin; });
    SetBases(std::move(origins));
    return std::move(*this).WithCodes(full_width);
  }

  EncodedField AsRaw() && {
    const auto width = static_cast<unsigned>(8 * planner_.values().value_size);
    for (uint64_t& number : numbers_.numbers) number &= LowBits(width);
    EncodedField field = std::move(*this).WithCodes(width);
    field.uses = SetOf({EncodingId::kRaw});
    return field;
  }

 private:
  [[nodiscard]] size_t size() const { return numbers_.numbers.size(); }
  [[nodiscard]] uint64_t pages() const { return CeilDiv(size(), page_values_); }
  [[nodiscard]] Range ValuesOf(uint64_t page) const {
    return {page * page_values_, std::min((page + 1) * page_values_, size())};
  }
  [[nodiscard]] std::span<const uint64_t> Part(Range values) const {
    return std::span(numbers_.numbers).subspan(values.begin, values.size());
  }

  // Calls `visit` with the index of each number and its origin. `origins` has one for each page, or
  // one for all.
  template <class Visit>
  void ForEachNumber(std::span<const uint64_t> origins, Visit visit) const {
    for (uint64_t page = 0; page < pages(); ++page) {
      const uint64_t origin = origins[origins.size() > 1 ? page : 0];
      for (auto [i, end] = ValuesOf(page); i < end; ++i) visit(i, origin);
    }
  }

  [[nodiscard]] std::vector<uint64_t> StartsOfLists() const {
    const auto* offsets = reinterpret_cast<const uint64_t*>(planner_.input().values);
    std::vector<uint64_t> starts;
    for (uint64_t page = 0; page < pages(); ++page) starts.push_back(offsets[page << shift_]);
    return starts;
  }

  // Returns where the codes of a page, or of all pages, should start. `frame` holds all its
  // numbers.
  [[nodiscard]] uint64_t OriginOf(const FieldForm& form, Frame<uint64_t> frame,
                                  uint64_t page) const {
    if (form.kind == FieldForm::Kind::kOneFrame) {
      return static_cast<uint64_t>(
          std::max(static_cast<int64_t>(form.low), static_cast<int64_t>(frame.reference)));
    }
    if (frame.width <= form.width) return frame.reference;
    return FullestWindow(SortedHits(numbers_, ValuesOf(page)), form.width).low;
  }

  // Returns the width of codes from `origins` that costs the fewest bits with its exceptions, and
  // that cost.
  [[nodiscard]] std::pair<unsigned, double> BestWidth(std::span<const uint64_t> origins,
                                                      bool is_quick) const {
    std::array<uint64_t, 65> by_width{};
    ForEachNumber(origins, [&](size_t i, uint64_t origin) {
      by_width[BitWidth(numbers_.numbers[i] - origin)] += numbers_.IsMiss(i) ? 0 : 1;
    });
    const unsigned range = has_misses() ? static_cast<unsigned>(8 * planner_.values().value_size)
                                        : FindFrame(Part({0, size()}), true).width;
    const double each =
        ExceptionCost(range > 1 ? range : 0) + (is_quick ? kQuickExceptionPenalty : 0);
    std::pair<unsigned, double> best{0, 1e300};
    uint64_t exceptions = size();
    for (unsigned width = 0; width <= 56; ++width) {
      exceptions -= by_width[width];
      const double cost = static_cast<double>(width * size()) +
                          each * static_cast<double>(exceptions) +
                          kTailEndBits * static_cast<double>(pages());
      if (cost < best.second) best = {width, cost};
    }
    return best;
  }

  // Turns the numbers into codes, and writes those that do not fit to the tails.
  void MoveExceptions(std::span<const uint64_t> origins, unsigned width) {
    std::vector<uint32_t> rows;
    std::vector<uint64_t> items;
    const FieldNumbers raw =
        has_misses() ? planner_.mapper(0).Apply(planner_.values()) : FieldNumbers();
    ForEachNumber(origins, [&](size_t i, uint64_t origin) {
      uint64_t& number = numbers_.numbers[i];
      if (number - origin <= LowBits(width) && !numbers_.IsMiss(i)) {
        number -= origin;
        return;
      }
      rows.push_back(static_cast<uint32_t>(i));
      items.push_back(has_misses() ? raw.numbers[i]
                                   : number + field_.format.slope * (i & LowBits(shift_)));
      number = LowBits(width);
    });
    const Frame<uint64_t> frame = FindFrame<uint64_t>(items, true);
    const size_t item_size = CeilDiv(frame.width, 8);
    SetTail(has_misses() ? Tail::kRawExceptions : Tail::kExceptions, frame.reference, item_size);
    for (size_t first = 0, end = 0; field_.tail_starts.size() <= pages(); first = end) {
      for (; end < rows.size() && rows[end] >> shift_ < field_.tail_starts.size(); ++end)
        field_.tails.AppendValue(static_cast<uint8_t>(rows[end] & LowBits(shift_)));
      for (size_t i = first; i < end; ++i)
        Store(items[i] - frame.reference, field_.tails.Extend(item_size));  // into the slack too
      field_.tail_starts.push_back(field_.tails.size());
    }
    field_.uses |= SetOf({EncodingId::kPatched});
  }

  void SetTail(Tail tail, uint64_t reference, size_t item_size) {
    field_.format.tail = tail;
    field_.format.tail_reference = reference;
    field_.format.item_size = static_cast<unsigned>(item_size);
    field_.tail_starts = {0};
  }

  void SetBases(std::vector<uint64_t> origins) {
    const Frame<uint64_t> frame = FindFrame<uint64_t>(origins, true);
    field_.format.reference = frame.reference;
    field_.format.base_width = frame.width;
    if (frame.width == 0) return;
    for (uint64_t& origin : origins) origin -= frame.reference;
    field_.bases = std::move(origins);
  }

  EncodedField WithCodes(unsigned width) && {
    field_.format.code_width = width;
    field_.uses |= SetOf({EncodingId::kPacked});
    PackBits(Part({0, size()}), {0, width}, field_.codes.Extend(PackedSize(size(), width)));
    return std::move(field_);
  }

  const FieldPlanner& planner_;
  unsigned shift_;
  uint64_t page_values_;
  FieldNumbers numbers_;
  EncodedField field_;
};

}  // namespace

EncodedField EncodedField::Of(const FieldPlanner& planner, FieldForm form, unsigned shift) {
  FieldEncoder encoder(planner, form.mapper, shift);
  const bool is_list = form.kind == FieldForm::Kind::kList;
  if (encoder.has_misses() && (is_list || !planner.AllowsExceptions(shift))) {
    const auto kind =
        planner.AllowsList(shift) ? FieldForm::Kind::kList : FieldForm::Kind::kOneFrame;
    return Of(planner, {.kind = kind}, shift);
  }
  if (is_list) return std::move(encoder).AsList();
  EncodedField field =
      planner.input().is_list() ? std::move(encoder).AsEnds() : std::move(encoder).AsCodes(form);

  // Outliers that the sample missed have widened every code, where they cannot be exceptions.
  const double bits = static_cast<double>(field.format.code_width * planner.input().count);
  if (bits <= 1.5 * form.cost + 2 || !planner.AllowsList(shift)) return field;
  EncodedField listed = Of(planner, {.kind = FieldForm::Kind::kList, .mapper = form.mapper}, shift);
  const bool is_smaller = 4 * listed.tails.size() < 3 * (field.codes.size() + field.tails.size());
  return std::move(is_smaller ? listed : field);
}

EncodedField EncodedField::Raw(const FieldPlanner& planner) {
  return FieldEncoder(planner, 0, 0).AsRaw();
}

}  // namespace headrace
