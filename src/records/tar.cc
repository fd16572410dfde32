#include "records/tar.h"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/text.h"
#include "headrace/error.h"
#include "io/text_lines.h"

namespace headrace::tar {
namespace {

// The fields of a header.
constexpr Range kName{0, 100};
constexpr Range kMode{100, 108};
constexpr Range kOwner{108, 116};
constexpr Range kGroup{116, 124};
constexpr Range kSize{124, 136};
constexpr Range kTime{136, 148};
constexpr Range kChecksum{148, 156};
constexpr size_t kType = 156;
constexpr Range kMagic{257, 265};
constexpr Range kPrefix{345, 500};

constexpr std::string_view kPosixMagic(
    "ustar\0"
    "00",
    8);
// The most that long names and pax records may take before one member.
constexpr uint64_t kLongestExtension = 16 << 20;
constexpr uint64_t kLargestMember = uint64_t{1} << 60;

std::string_view FieldOf(ByteSpan header, Range field) {
  return AsText(header.subspan(field.begin, field.size()));
}

std::string_view UpToNull(std::string_view text) { return text.substr(0, text.find('\0')); }

// A number is in octal, or after a byte of 0x80 in big-endian binary.
std::optional<uint64_t> NumberIn(std::string_view field) {
  uint64_t value = 0;
  if (field.starts_with('\x80')) {
    for (const char byte : field.substr(1)) {
      if (value >> 52 != 0) return std::nullopt;
      value = value << 8 | static_cast<uint8_t>(byte);
    }
    return value;
  }
  field = Trimmed(UpToNull(field));
  return field.empty() || std::from_chars(field.begin(), field.end(), value, 8).ptr == field.end()
             ? std::optional(value)
             : std::nullopt;
}

// Sums a header's bytes as `Byte`s, with those of the checksum taken as spaces.
template <class Byte>
int SumOf(ByteSpan header) {
  int sum = static_cast<int>(kChecksum.size()) * ' ';
  for (const std::byte byte : header.first(kBlockSize)) sum += static_cast<Byte>(byte);
  for (const char byte : FieldOf(header, kChecksum)) sum -= static_cast<Byte>(byte);
  return sum;
}

uint64_t Padded(uint64_t size) { return CeilDiv(size, kBlockSize) * kBlockSize; }

[[noreturn]] void RefuseSparse() {
  throw DataError("a member is a sparse file; make the archive without `tar --sparse`");
}

// What extension headers say of the next member, in place of its own header.
struct Overrides {
  // Each record is its own length, a space, a key, "=", a value and a newline.
  void ReadPax(std::string_view records) {
    while (!UpToNull(records).empty()) {
      const size_t space = records.find(' ');
      const uint64_t length = ParseWhole(records.substr(0, space)).value_or(0);
      if (length > records.size() || space >= length || records[length - 1] != '\n')
        throw DataError("a pax header is malformed; the file is damaged");
      const std::string_view record = records.substr(space + 1, length - space - 2);
      records.remove_prefix(length);
      if (record.starts_with("GNU.sparse.")) RefuseSparse();
      if (record.starts_with("path=")) name = record.substr(5);
      if (!record.starts_with("size=")) continue;
      size = ParseWhole(record.substr(5));
      if (!size || *size > kLargestMember) throw DataError("a pax header has a wrong size");
    }
  }

  std::optional<std::string_view> name;
  std::optional<uint64_t> size;
};

std::string NameIn(ByteSpan header) {
  const std::string_view name = UpToNull(FieldOf(header, kName));
  const std::string_view prefix =
      FieldOf(header, kMagic) == kPosixMagic ? UpToNull(FieldOf(header, kPrefix)) : "";
  return prefix.empty() ? std::string(name) : fmt::format("{}/{}", prefix, name);
}

Member::Kind KindOf(char type, std::string_view name) {
  if (type == 'S') RefuseSparse();
  if (type == '1' || type == '2') return Member::Kind::kLink;
  const bool is_file = type == '0' || type == '7' || (type == '\0' && !name.ends_with('/'));
  return is_file ? Member::Kind::kFile : Member::Kind::kOther;
}

}  // namespace

bool StartsWithHeader(ByteSpan bytes) {
  if (bytes.size() < kBlockSize) return false;
  const auto stored = static_cast<int64_t>(NumberIn(FieldOf(bytes, kChecksum)).value_or(0));
  return stored != 0 && (stored == SumOf<uint8_t>(bytes) || stored == SumOf<int8_t>(bytes));
}

std::optional<uint64_t> ClaimedSize(ByteSpan header) {
  const std::optional<uint64_t> size = NumberIn(FieldOf(header, kSize));
  return size ? std::optional(Padded(*size)) : std::nullopt;
}

std::optional<Member> ReadMember(ByteSpan bytes, uint64_t at, uint64_t& needed) {
  Overrides overrides;
  for (const uint64_t start = at;;) {
    needed = at + kBlockSize;
    if (needed > bytes.size()) return std::nullopt;
    const ByteSpan header = bytes.subspan(at, kBlockSize);
    std::optional<uint64_t> size = NumberIn(FieldOf(header, kSize));
    if (!StartsWithHeader(header) || !size)
      throw DataError("a tar header's checksum is wrong; the file is damaged");
    at += kBlockSize;

    const char type = AsText(header)[kType];
    if (std::string_view("xXgLK").find(type) == std::string_view::npos) {
      Member member{.name = overrides.name ? std::string(*overrides.name) : NameIn(header)};
      member.kind = KindOf(type, member.name);
      // Links, devices and folders have no data, whatever their size says.
      size = type >= '1' && type <= '6' ? 0 : overrides.size.value_or(*size);
      member.data = {at, at + *size};
      member.end = at + Padded(*size);
      return member;
    }
    needed = at + Padded(*size);
    if (needed - start > kLongestExtension)
      throw DataError("the headers of a member are over the limit of 16 MiB");
    if (needed > bytes.size()) return std::nullopt;
    const std::string_view text = AsText(bytes.subspan(at, *size));
    if (type == 'L') overrides.name = UpToNull(text);
    if (type == 'x' || type == 'X') overrides.ReadPax(text);
    at = needed;
  }
}

void Writer::Add(std::string_view name, ByteSpan data) {
  const auto is_ascii = [](char c) { return static_cast<uint8_t>(c) < 0x80; };
  if (name.size() > kName.size() || !std::ranges::all_of(name, is_ascii)) {
    const std::string record = fmt::format(" path={}\n", name);
    size_t length = record.size();  // which counts its own digits
    while (length != record.size() + std::to_string(length).size()) ++length;
    WriteEntry("././@PaxHeader", 'x', AsBytes(std::to_string(length) + record));
  }
  WriteEntry(name, '0', data);
}

void Writer::Finish() {
  WriteZeros(CeilDiv(size_ + 2 * kBlockSize, kPaddedSize) * kPaddedSize - size_);
}

void Writer::WriteEntry(std::string_view name, char type, ByteSpan data) {
  std::array<char, kBlockSize> header{};
  const auto set = [&](Range field, std::string_view text) {
    text.copy(&header[field.begin], field.size());
  };
  const auto set_number = [&](Range field, uint64_t value) {
    set(field, fmt::format("{:0{}o}", value, field.size() - 1));
  };
  set(kName, name);
  set_number(kMode, 0644);
  for (const Range field : {kOwner, kGroup, kTime}) set_number(field, 0);
  set_number(kSize, data.size());
  header[kType] = type;
  set(kMagic, kPosixMagic);
  const ByteSpan bytes = std::as_bytes(std::span(header));
  set_number(kChecksum, static_cast<uint64_t>(SumOf<uint8_t>(bytes)));
  sink_.Write(bytes);
  sink_.Write(data);
  size_ += kBlockSize + data.size();
  WriteZeros(Padded(data.size()) - data.size());
}

void Writer::WriteZeros(uint64_t count) {
  static constexpr std::array<std::byte, 2 * kPaddedSize> kZeros{};
  sink_.Write(std::span(kZeros).first(count));
  size_ += count;
}

}  // namespace headrace::tar
