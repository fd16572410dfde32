#include "records/recordio.h"

#include <array>

#include "base/crc.h"
#include "base/text.h"
#include "headrace/error.h"
#include "headrace/recordio.h"
#include "records/recordio_part.h"

namespace headrace {
namespace recordio {
namespace {

[[gnu::noinline]] uint64_t MeasureParts(ByteSpan bytes) {
  for (uint64_t size = 0, length = 0;;) {
    if (size + kHeaderSize > bytes.size()) return size + kHeaderSize;
    const Part part(bytes.data() + size);
    if (part.magic != kMagic) {
      throw DataError(
          fmt::format("expected the magic word {:#x}, found {:#010x}; the file is damaged", kMagic,
                      part.magic));
    }
    if (size == 0 ? part.flag > kFirst : part.flag != kMiddle && part.flag != kLast) {
      throw DataError(fmt::format("a part with flag {} cannot {} a record; the file is damaged",
                                  part.flag, size == 0 ? "start" : "continue"));
    }
    size += part.size();
    length += part.length + (part.flag >= kMiddle ? sizeof(kMagic) : 0);
    if (length > kMaxPayload) throw DataError("the record is over the limit of 2^29 bytes");
    if (part.flag == kWhole || part.flag == kLast) return size;
  }
}

uint64_t Measure(ByteSpan bytes, Place /*place*/ = {}) {
  if (bytes.size() >= kHeaderSize) {
    if (const Part part(bytes.data()); part.magic == kMagic && part.flag == kWhole)
      return part.size();
  }
  return MeasureParts(bytes);
}

// Moves the data of a measured record's parts together, within it. dmlc cuts a payload only at an
// aligned magic word, which it drops. Amazon's ML-IO cuts at any length and drops nothing.
ByteSpan Join(std::span<std::byte> record) {
  bool was_cut_at_magic = true;
  for (size_t at = 0; at < record.size(); at += Part(&record[at]).size()) {
    const Part part(&record[at]);
    if (part.flag != kLast && part.length % 4 != 0) was_cut_at_magic = false;
  }
  std::byte* const start = record.data() + kHeaderSize;
  std::byte* end = start + Part(record.data()).length;
  for (size_t at = Part(record.data()).size(); at < record.size();) {
    const Part part(&record[at]);
    if (was_cut_at_magic) Store(kMagic, std::exchange(end, end + sizeof(kMagic)));
    std::memmove(end, record.data() + at + kHeaderSize, part.length);
    end += part.length;
    at += part.size();
  }
  return {start, end};
}

Payload Unwrap(std::span<std::byte> record) {
  if (const uint64_t size = Measure(record); size != record.size()) {
    throw DataError(fmt::format("the record takes {} bytes, expected {}", size, record.size()));
  }
  const ByteSpan payload = Join(record);
  return {payload, Crc32c(payload)};
}

uint64_t Write(ByteSpan payload, Sink& sink) {
  if (payload.size() > kMaxPayload) {
    throw DataError(
        fmt::format("a record of {} bytes is over RecordIO's limit of 2^29", payload.size()));
  }
  uint64_t written = 0;
  const auto write_part = [&](uint32_t flag, ByteSpan data) {
    const std::array header = {kMagic, flag << kLengthBits | static_cast<uint32_t>(data.size())};
    constexpr std::array<std::byte, 3> kZeros{};
    const ByteSpan padding = std::span(kZeros).first((0 - data.size()) % 4);
    for (const ByteSpan piece : {ByteSpan(std::as_bytes(std::span(header))), data, padding}) {
      sink.Write(piece);
      written += piece.size();
    }
  };
  size_t start = 0;
  for (size_t at = 0; at + 4 <= payload.size(); at += 4) {
    if (Load<uint32_t>(payload.data() + at) != kMagic) continue;
    write_part(start == 0 ? kFirst : kMiddle, payload.subspan(start, at - start));
    start = at + 4;
  }
  write_part(start == 0 ? kWhole : kLast, payload.subspan(start));
  return written;
}

}  // namespace

const Framing kFraming = {.name = "recordio",
                          .alignment = 4,
                          .has_checksums = false,
                          .compressions = Compressions::kNone,
                          .contents = Contents::kExamplesOrImages,
                          .text_index = TextIndex::kMxnet,
                          .measure = Measure,
                          .unwrap = Unwrap,
                          .write = Write,
                          .guess_start = FindRecord,
                          .measure_intact = MeasureIntact,
                          .pass_damage = PassDamage};

bool StartsWithMagic(ByteSpan bytes) {
  return bytes.size() >= 4 && Load<uint32_t>(bytes.data()) == kMagic;
}

uint64_t NominalStart(uint64_t size, uint64_t index, uint64_t count) {
  return std::min(size, CeilDiv(CeilDiv(size, count), 4) * 4 * index);
}

uint64_t FindRecord(const Source& file, uint64_t offset) {
  Buffer scratch;
  for (uint64_t step = 1 << 10; offset + kHeaderSize <= file.size();
       step = std::min<uint64_t>(2 * step, 32 << 10)) {
    const ByteSpan bytes = file.View(offset, std::min(step + 4, file.size() - offset), scratch);
    if (const size_t at = FindStart(bytes); at < bytes.size()) return offset + at;
    offset += step;
  }
  return file.size();
}

ByteSpan ReadRecords(const Source& file, Range range, uint64_t size, Buffer& bytes) {
  constexpr size_t kLookBack = 1 << 10;
  bytes.Resize(std::min(size, range.size()));
  file.Read(range.begin, bytes.As<std::byte>());
  // Among small records, one starts near the end of the bytes. Finding it spares walking them all.
  for (size_t back = kHeaderSize; back <= kLookBack && back < bytes.size(); back += 4) {
    const size_t at = bytes.size() - back;
    if (Part(bytes.data() + at).starts_record()) return bytes.bytes().first(at);
  }
  size_t end = 0;
  try {
    do {
      const uint64_t needed = end + Measure(bytes.bytes().subspan(end));
      if (needed > range.size())
        throw DataError("the file is cut short: it ends before the record does");
      if (const size_t have = bytes.size(); needed > have) {
        file.Read(range.begin + have, {bytes.Extend(needed - have), needed - have});
      } else {
        end = needed;
      }
    } while (end < bytes.size());
  } catch (const DataError& error) {
    throw error.Within({file.name(), range.begin + end});
  }
  return bytes.bytes();
}

std::optional<ByteSpan> ReadRecordAt(const Source& file, uint64_t& offset, Buffer& scratch) {
  if (offset == file.size()) return std::nullopt;
  offset +=
      ReadRecords(file, {offset, std::max(offset + 1, file.size())}, kHeaderSize, scratch).size();
  return Join(scratch.As<std::byte>());
}

}  // namespace recordio

RecordIOChunkReader::RecordIOChunkReader(ByteSpan chunk, unsigned part_index, unsigned num_parts)
    : chunk_(chunk) {
  if (part_index >= num_parts)
    throw UsageError(
        fmt::format("part {} is out of range for {}", part_index, Counted(num_parts, "part")));
  if (chunk.size() % 4 != 0)
    throw DataError(fmt::format("a RecordIO chunk of {} bytes is cut short", chunk.size()));
  const auto start_of = [&](uint64_t part) {
    const size_t nominal = recordio::NominalStart(chunk.size(), part, num_parts);
    // The first part does not search, so that damage at the very start is an error and not skipped.
    return part == 0 ? 0 : nominal + recordio::FindStart(chunk.subspan(nominal));
  };
  position_ = start_of(part_index);
  end_ = start_of(uint64_t{part_index} + 1);
}

bool RecordIOChunkReader::NextRecord(ByteSpan* record) {
  if (position_ >= end_) return false;
  const ByteSpan rest = chunk_.subspan(position_, end_ - position_);
  try {
    const uint64_t size = recordio::Measure(rest);
    if (size > rest.size())
      throw DataError(fmt::format("the record needs {} bytes, found {}", size, rest.size()));
    if (const recordio::Part part(rest.data()); part.flag == recordio::kWhole) [[likely]] {
      *record = rest.subspan(recordio::kHeaderSize, part.length);
    } else {
      joined_.Clear();
      joined_.Append(rest.first(size));
      *record = recordio::Join(joined_.As<std::byte>());
    }
    position_ += size;
    return true;
  } catch (const DataError& error) {
    throw error.Within({.offset = position_});
  }
}

}  // namespace headrace
