#include "records/webdataset.h"

#include <algorithm>

#include "base/crc.h"
#include "base/text.h"
#include "records/salvage.h"
#include "records/tar.h"

namespace headrace::webdataset {
namespace {

using tar::kBlockSize;

constexpr uint64_t kEndMarkSize = 2 * kBlockSize;
// The end of an archive, and two empty archives that were joined to it.
constexpr uint64_t kUsualPadding = 3 * tar::kPaddedSize + kBlockSize;
// What `tar --blocking-factor=2048` may leave at the end of a file.
constexpr uint64_t kMostPadding = (1 << 20) + kEndMarkSize;

bool IsZeros(ByteSpan bytes) {
  return std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{0}; });
}

// Returns the end of the blocks of zeros that start at `at`. The last may be cut.
uint64_t SkipZeros(ByteSpan bytes, uint64_t at) {
  while (at < bytes.size()) {
    const ByteSpan block = bytes.subspan(at, std::min(kBlockSize, bytes.size() - at));
    if (!IsZeros(block)) break;
    at += block.size();
  }
  return at;
}

// Zeros that have overwritten whole members look like the end of one archive before the next. So
// zeros count as an end only if a writer would have left just so many, up to that offset.
void CheckPadding(uint64_t size, uint64_t end, bool ends_file) {
  if (ends_file && size < kEndMarkSize)
    throw DataError("the file is cut short: it ends within the mark that ends a tar archive");
  const bool is_usual =
      size >= kEndMarkSize && size <= kUsualPadding && (ends_file || end % tar::kPaddedSize == 0);
  const bool fills_large_block =
      ends_file && size <= kMostPadding && size <= kEndMarkSize + (end & -end);
  if (size != kEndMarkSize && !is_usual && !fills_large_block) {
    throw DataError(
        fmt::format("{} of zeros stand where a tar header should; the file is damaged, or was not "
                    "written in full",
                    Counted(size, "byte")));
  }
}

bool IsSkipped(std::string_view name) {
  const std::string_view first = name.substr(0, name.find('/'));
  return name.substr(name.rfind('/') + 1).starts_with('.') ||
         (first.size() >= 4 && first.starts_with("__") && first.ends_with("__"));
}

std::optional<MemberName> NameOf(const tar::Member& member) {
  return member.kind == tar::Member::Kind::kFile ? SplitName(member.name) : std::nullopt;
}

// Asks for more than `needed`, so that a sample of many members is not measured anew for each.
uint64_t AskFor(uint64_t needed, ByteSpan bytes, Place place) {
  if (needed > kLargestSample) throw DataError("the sample is over the limit of 2 GiB");
  if (place.next == Place::Next::kUnknown) return std::max(needed, bytes.size() + bytes.size() / 8);
  throw DataError(needed == bytes.size() + kBlockSize
                      ? "the file is cut short: the tar archive has no end"
                      : "the file is cut short: it ends within a member");
}

uint64_t MeasureSample(ByteSpan bytes, Place place) {
  const bool has_all = place.next != Place::Next::kUnknown;
  if (bytes.empty() && has_all && (place.offset > 0 || place.next == Place::Next::kRecord))
    return 0;
  std::optional<std::string> key;
  for (uint64_t at = 0;;) {
    const uint64_t zeros_end = SkipZeros(bytes, at);
    if (zeros_end == bytes.size() && place.next == Place::Next::kRecord) return key ? zeros_end : 0;
    if (zeros_end > at) {
      if (zeros_end == bytes.size() && !has_all && zeros_end - at <= kMostPadding)
        return AskFor(zeros_end + tar::kPaddedSize, bytes, place);
      CheckPadding(zeros_end - at, place.offset + zeros_end, zeros_end == bytes.size());
      if (zeros_end == bytes.size()) return key ? zeros_end : 0;
    }
    const bool has_ended = std::exchange(at, zeros_end) < zeros_end;
    uint64_t needed = 0;
    const std::optional<tar::Member> member = tar::ReadMember(bytes, at, needed);
    if (!member) return AskFor(needed, bytes, place);
    // Zeros that no header follows are damage, which may have begun within this sample.
    if (key && has_ended) return at;
    if (const std::optional<MemberName> name = NameOf(*member)) {
      if (key && *key != name->key) return at;
      key = name->key;
    }
    at = member->end;
    // The next header shows whether the sample goes on.
    if (at > bytes.size()) return AskFor(at + 3 * kBlockSize, bytes, place);
  }
}

// The checksum covers only names and data, so that times and owners make no other rows.
Payload UnwrapSample(std::span<std::byte> record) {
  Sample sample;
  sample.Read(record);
  uint32_t check = Crc32c(AsBytes(sample.key));
  for (const auto& [name, data] : sample.fields) check = Crc32c(data, Crc32c(AsBytes(name), check));
  return {record, check};
}

// Walks on from the last header before `offset`.
uint64_t GuessSample(const Source& file, uint64_t offset) {
  constexpr uint64_t kStep = 64 << 10;
  constexpr uint64_t kFurthest = 1 << 20;
  Buffer scratch;
  std::optional<uint64_t> start;
  for (uint64_t end = offset - offset % kBlockSize;
       !start && end > 0 && offset - end < kFurthest;) {
    const uint64_t size = std::min(end, kStep);
    end -= size;
    const ByteSpan bytes = file.View(end, size, scratch);
    for (uint64_t at = 0; at < size; at += kBlockSize) {
      if (tar::StartsWithHeader(bytes.subspan(at))) start = end + at;
    }
  }
  for (uint64_t size = kStep; start && size <= 4 * kFurthest;) {
    const ByteSpan bytes = file.View(*start, std::min(size, file.size() - *start), scratch);
    const uint64_t measured = MeasureSample(bytes, {*start});
    if (measured > bytes.size() && bytes.size() < size) break;
    if (measured <= bytes.size()) *start += measured;
    if (*start >= offset) return *start;
    size = std::max(measured, kStep);
  }
  return file.size();
}

uint64_t MeasureIntactSample(Lookahead& in) {
  const uint64_t size = MeasureWhole(kFraming, in);
  if (size > 0) Sample().Read(in.From(0, size).first(size));
  return size;
}

// Moves past the members that are sound and have the key of the first of them. Returns whether a
// member with another key follows.
bool PassOneKey(Lookahead& in) {
  std::optional<std::string> key;
  for (uint64_t needed = kBlockSize; in.Has(needed);) try {
      const std::optional<tar::Member> member = tar::ReadMember(in.From(0, needed), 0, needed);
      if (!member) continue;
      if (const std::optional<MemberName> name = NameOf(*member)) {
        if (key && *key != name->key) return true;
        key = name->key;
      }
      for (uint64_t left = member->end; left > 0 && in.Has(1);) {
        const uint64_t step = std::min<uint64_t>(left, in.From(0, 1).size());
        in.Advance(step);
        left -= step;
      }
      needed = kBlockSize;
    } catch (const DataError&) {
      break;
    }
  return false;
}

// A damaged header may be that of the sample before it or of the one after it, so both are lost.
void PassSampleDamage(Lookahead& in) {
  try {
    return in.Advance(
        std::max<uint64_t>(MeasureWhole(kFraming, in), 1));  // only its content is bad
  } catch (const DataError&) {
    if (PassOneKey(in)) return;
  }
  do {
    // Data may hold what looks like headers, so the damaged header's size is tried first. Failing
    // that the search goes byte by byte, since bytes may be missing.
    constexpr uint64_t kLongestJump = 64 << 20;
    const uint64_t claimed =
        in.Has(kBlockSize) ? tar::ClaimedSize(in.From(0, kBlockSize)).value_or(0) : 0;
    const uint64_t next = kBlockSize + claimed;
    const bool may_jump =
        claimed > 0 && claimed < kLongestJump && !tar::StartsWithHeader(in.From(0, kBlockSize));
    in.Advance(may_jump && tar::StartsWithHeader(in.From(next, kBlockSize)) ? next : 1);
    while (in.Has(1) && !tar::StartsWithHeader(in.From(0, kBlockSize))) in.Advance(1);
  } while (in.Has(1) && !PassOneKey(in));
}

}  // namespace

std::optional<MemberName> SplitName(std::string_view name) {
  const size_t dot = name.find('.', name.rfind('/') + 1);
  if (dot == std::string_view::npos || IsSkipped(name)) return std::nullopt;
  return MemberName{name.substr(0, dot), name.substr(dot + 1)};
}

void Sample::Read(ByteSpan record) {
  fields.clear();
  strays.clear();
  for (uint64_t at = 0; (at = SkipZeros(record, at)) < record.size();) {
    uint64_t needed = 0;
    const std::optional<tar::Member> member = tar::ReadMember(record, at, needed);
    const std::optional<MemberName> name = member ? NameOf(*member) : std::nullopt;
    if (!member || member->end > record.size() || (name && !fields.empty() && key != name->key))
      throw DataError("the sample does not end where it did; the file has changed");
    at = member->end;
    if (name) {
      key = name->key;
      fields.push_back(
          {LowerCase(name->field), record.subspan(member->data.begin, member->data.size())});
    } else if (member->kind != tar::Member::Kind::kOther && !IsSkipped(member->name)) {
      strays.push_back(member->name);
    }
  }
  if (fields.empty()) throw DataError("zeros stand where a sample was; the file has changed");
  std::ranges::sort(fields, {}, &Field::name);
  if (const auto twice = std::ranges::adjacent_find(fields, {}, &Field::name);
      twice != fields.end())
    throw DataError(
        fmt::format("the sample {} has the field {} twice", Quoted(key), Quoted(twice->name)));
}

const Sample::Field* Sample::Find(std::string_view name) const {
  const auto found = std::ranges::lower_bound(fields, name, {}, &Field::name);
  return found != fields.end() && found->name == name ? &*found : nullptr;
}

bool StartsWithEmptyArchive(ByteSpan head) { return head.size() >= kBlockSize && IsZeros(head); }

const Framing kFraming = {.name = "webdataset",
                          .alignment = kBlockSize,
                          .has_checksums = false,
                          .compressions = Compressions::kGzip,
                          .contents = Contents::kSamples,
                          .text_index = TextIndex::kNone,
                          .measure = MeasureSample,
                          .unwrap = UnwrapSample,
                          .write = nullptr,
                          .guess_start = GuessSample,
                          .measure_intact = MeasureIntactSample,
                          .pass_damage = PassSampleDamage};

}  // namespace headrace::webdataset
