#include "pack/page_writer.h"

#include <algorithm>
#include <numeric>

#include "base/partition.h"
#include "codec/array_encoder.h"
#include "codec/bitpack.h"
#include "column/types.h"
#include "pack/field_encoder.h"
#include "pack/format.h"

namespace headrace {
namespace {

constexpr unsigned kUsualShift = PageLayout::kMaxExceptionShift;
// Pages are kept small, so that a row read from disk seldom straddles two disk pages.
constexpr double kPageBytes = 2560;
constexpr double kZstdPageBytes = 16 << 10;
constexpr double kPageOverheadBits = 48;  // its checksum, and the size of its tail

// The form of each field, for one page size.
struct PagePlan {
  [[nodiscard]] double page_bytes() const { return cost * (1 << shift) / 8; }

  unsigned shift = 0;
  std::vector<FieldForm> forms{};
  double cost = 0;  // in bits a row
  bool has_lists = false;
};

class PagePlanner {
 public:
  explicit PagePlanner(const PageJob& job) : job_(job) {
    uint64_t field_bytes = 0;
    for (const FieldInput& field : job.fields)
      field_bytes += job.rows * field.count * SizeOf(field.dtype);
    constexpr uint64_t kFewestRows = 32;
    constexpr size_t kManyFields = 16;  // with fewer, finding a row takes most of its time
    const bool compresses = job.codec == Codec::kAuto || job.codec == Codec::kZstd;
    const PagePolicy policy{
        .maps = compresses,
        .tails = compresses && job.may_have_tails && job.rows >= kFewestRows &&
                 4 * field_bytes > job.array_bytes,
        .zstd = job.codec == Codec::kZstd,
        .may_be_quick = job.codec == Codec::kAuto && job.fields.size() >= kManyFields,
        .sampled_pages = job.fields.size() > 4 ? size_t{8} : size_t{32}};
    fields_.reserve(job.fields.size());
    for (FieldInput field : job.fields) {
      if (job.codec == Codec::kNone) field.validity = {};
      fields_.emplace_back(field, job.rows, policy);
    }
  }

  [[nodiscard]] const FieldPlanner& field(size_t i) const { return fields_[i]; }
  [[nodiscard]] bool IsRaw(size_t i) const {
    return job_.codec == Codec::kNone && job_.fields[i].role == FieldRole::kValues;
  }

  // Starts from the longest pages that are small enough, and takes longer ones only where they
  // save enough for the further bytes to read, check and decode.
  PagePlan Choose() {
    const double most_bytes = job_.codec == Codec::kZstd ? kZstdPageBytes : kPageBytes;
    const PagePlan usual = PlanAt(kUsualShift);
    unsigned shift = kUsualShift;
    while (shift > 0 && usual.cost * (1 << shift) > 8 * most_bytes) --shift;
    PagePlan best = shift == kUsualShift ? usual : PlanAt(shift);
    while (best.shift < PageLayout::kMaxShift && uint64_t{1} << best.shift < job_.rows) {
      const bool is_short = best.shift < kUsualShift;
      if (is_short ? usual.cost > 0.75 * best.cost : 4 * best.page_bytes() > most_bytes) break;
      PagePlan longer =
          PlanAt(std::min(best.shift + 2, is_short ? kUsualShift : PageLayout::kMaxShift));
      const double least_gain = is_short || longer.has_lists > best.has_lists ? 0.2
                                : longer.has_lists                            ? 0.1
                                                                              : 0.01;
      if (longer.cost > (1 - least_gain) * best.cost) break;
      best = std::move(longer);
    }
    return best;
  }

 private:
  // Decoding a list takes many times as long as reading a code. So a field gets one only if that
  // shrinks it by a quarter, and the group by a fifth. Exceptions and large dictionaries must
  // likewise shrink a wide group by 15% together.
  PagePlan PlanAt(unsigned shift) {
    const bool is_keen = job_.codec == Codec::kZstd;
    PagePlan plan{.shift = shift, .cost = kPageOverheadBits / (1 << shift)};
    std::vector<std::pair<double, std::pair<size_t, FieldForm>>> savings;
    double saved = 0;
    PagePlan quickest = plan;
    for (size_t i = 0; i < fields_.size(); ++i) {
      const FieldInput& input = job_.fields[i];
      auto [quick, coded, listed] = IsRaw(i) ? FieldPlanner::Forms() : fields_[i].Estimate(shift);
      if (IsRaw(i)) coded.cost = static_cast<double>(8 * input.count * SizeOf(input.dtype));
      plan.forms.push_back(coded);
      plan.cost += coded.cost;
      quickest.forms.push_back(quick);
      quickest.cost += quick.cost;
      if (listed.cost >= (is_keen ? 1 : 0.75) * coded.cost) continue;
      savings.push_back({coded.cost - listed.cost, {i, listed}});
      saved += savings.back().first;
    }
    const double whole =
        plan.cost + 8 * static_cast<double>(job_.array_bytes) / static_cast<double>(job_.rows);
    if (!is_keen && saved < 0.2 * whole)
      return quickest.cost - plan.cost < 0.15 * whole ? quickest : plan;
    std::ranges::stable_sort(savings, std::greater(), [](const auto& each) { return each.first; });
    const double negligible = is_keen ? 0 : 0.03 * (whole - saved);
    for (const auto& [saving, choice] : savings) {
      if (saved <= negligible) break;
      plan.forms[choice.first] = choice.second;
      plan.cost -= saving;
      plan.has_lists = true;
      saved -= saving;
    }
    return plan;
  }

  const PageJob& job_;
  std::vector<FieldPlanner> fields_;
};

// Stores `value` in `field` by ORing it into zeroed memory. Touches up to 8 bytes past the struct.
void Put(BitField field, uint64_t value, std::byte* bytes, uint64_t skipped = 0) {
  std::byte* at = bytes + (skipped + field.bit) / 8;
  Store(Load<uint64_t>(at) | value << ((skipped + field.bit) % 8), at);
}

void AppendPage(uint64_t page, const PageLayout& layout, std::span<const EncodedField> fields,
                std::span<const PageField> places, std::vector<uint64_t>& codes, Buffer& body) {
  const Range rows = layout.RowsOf(page);
  const size_t size = layout.TailOffset(rows.size());
  const uint64_t row_bits = layout.row_bits();
  std::byte* bytes = body.Extend(size);
  std::memset(bytes, 0, size + sizeof(uint64_t));
  uint64_t tail_end = 0;
  for (size_t i = 0; i < fields.size(); ++i) {
    const EncodedField& field = fields[i];
    const PageField& place = places[i];
    if (!field.bases.empty()) Put(place.base, field.bases[page], bytes);
    tail_end += field.TailOf(page).size();
    if (place.tail != Tail::kNothing) Put(place.tail_end, tail_end, bytes);
    if (field.format.code_width == 0) continue;
    codes.resize(rows.size() * place.count);
    UnpackBits<uint64_t>(field.codes.bytes(), {0, field.format.code_width},
                         rows.begin * place.count, codes);
    for (size_t index = 0; index < place.count; ++index) {
      const BitField code = place.code.Nth(index);
      uint64_t bit = layout.RowBit(0);
      for (size_t at = index; at < codes.size(); at += place.count, bit += row_bits)
        Put(code, codes[at], bytes, bit);
    }
  }
  for (const EncodedField& field : fields) body.Append(field.TailOf(page));
}

}  // namespace

std::vector<StoredPart> EncodePages(const PageJob& job, Buffer& descriptor, Buffer& body) {
  PagePlanner planner(job);
  const PagePlan plan = planner.Choose();
  AppendVarint(plan.shift, descriptor);

  PageLayout layout(kPackVersion, plan.shift, job.rows);
  std::vector<EncodedField> fields;
  std::vector<PageField> places;
  std::vector<StoredPart> parts;
  std::vector<uint64_t> tail_sizes(layout.pages());
  for (size_t i = 0; i < job.fields.size(); ++i) {
    EncodedField& field = fields.emplace_back(
        planner.IsRaw(i) ? EncodedField::Raw(planner.field(i))
                         : EncodedField::Of(planner.field(i), plan.forms[i], plan.shift));
    FieldFormat& format = field.format;
    if (format.tail != Tail::kNothing) {
      for (uint64_t page = 0; page < layout.pages(); ++page)
        tail_sizes[page] += field.TailOf(page).size();
      format.end_width = BitWidth(std::ranges::max(tail_sizes));
    }
    places.push_back(layout.Add(format, job.fields[i].count));
    const size_t start = descriptor.size();
    const FieldMap& map = planner.field(i).mapper(field.mapper).map();
    if (job.fields[i].role == FieldRole::kValues) map.AppendTo(descriptor);
    parts.push_back({descriptor.size() - start + field.codes.size() + field.tails.size() +
                         PackedSize(layout.pages(), format.base_width + format.end_width),
                     field.uses | (SetOf({map.encoding()}) & ~SetOf({EncodingId::kRaw}))});
    format.AppendTo(descriptor);
  }

  std::vector<uint64_t> codes;
  for (uint64_t page = 0; page < layout.pages(); ++page) {
    if (layout.has_tails()) AppendVarint(tail_sizes[page], descriptor);
    const size_t start = body.size();
    AppendPage(page, layout, fields, places, codes, body);
    AppendChecksum(start, job.salt + page, body);
  }

  for (size_t i = 0; i < fields.size(); ++i) {
    const FieldMapper& mapper = planner.field(i).mapper(fields[i].mapper);
    if (!mapper.map().needs_array()) continue;
    const size_t start = body.size();
    EncodeArray({.dtype = job.fields[i].dtype, .values = mapper.array_entries(), .salt = job.salt},
                {}, 1, descriptor, body);
    parts[i].size += body.size() - start;
  }
  return parts;
}

}  // namespace headrace
