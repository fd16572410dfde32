#include "headrace/varlen_array.h"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"
#include "io/paths.h"
#include "varlen/file.h"

namespace headrace {
namespace {

constexpr uint64_t kPage = 4096;
constexpr uint64_t kHugePage = 2 << 20;
constexpr uint64_t kLeastGrowth = 64 << 10;
constexpr uint64_t kMostGrowth = 1 << 30;
constexpr uint64_t kMostBytes = uint64_t{1} << 56;

}  // namespace

class VarLenArray::State {
 public:
  State(DType dtype, const VarLenOptions& options) : dtype_(dtype) {
    if (!IsNumber(dtype) && dtype != DType::kBytes) {
      throw UsageError(
          fmt::format("a VarLenArray holds numbers or bytes, not {}", DTypeName(dtype)));
    }
    if (options.rows > VarLenFile::kMostRows || options.capacity_bytes >= kMostBytes)
      throw UsageError("a VarLenArray holds fewer than 2**40 rows and 2**56 bytes");
    if (!options.path.empty()) file_ = std::make_shared<VarLenFile>(options.path, dtype);
    try {
      if (options.rows > 0 || options.capacity_bytes > 0)
        MakeRoom(options.rows, options.capacity_bytes);
      Commit();
    } catch (...) {
      if (file_) TryRemove(options.path);
      throw;
    }
  }

  explicit State(std::shared_ptr<VarLenFile> file) : dtype_(file->dtype()), file_(std::move(file)) {
    VarLenFile::Content content = file_->Load();
    segments_ = std::move(content.segments);
    rows_ = content.rows;
    if (rows_ > 0) bytes_ = Find(rows_ - 1).range.end;
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    try {
      Close();
    } catch (const IoError&) {  // NOLINT(*-empty-catch): there is nobody to tell
    }
  }

  [[nodiscard]] DType dtype() const { return dtype_; }
  [[nodiscard]] uint64_t size() const { return rows_; }
  [[nodiscard]] bool closed() const { return closed_; }

  VarLenRow Get(uint64_t row) const {
    const Place place = Find(row);
    const std::byte* values = place.segment.At(place.range.begin);
    if (!place.file) return {{values, place.range.size()}, place.segment.memory};
    try {
      return place.file->Read(place.segment, row, place.range);
    } catch (const DataError& error) {
      throw error.Within({place.file->name(), place.segment.PositionOf(values), row});
    }
  }

  uint64_t Offset(uint64_t row) const {
    CheckOpen();
    if (row > rows_) ThrowOutOfRange(row);
    return row == 0 ? 0 : Find(row - 1).range.end / SizeOf(dtype_);
  }

  // Writes `values` as `row`, or appends them if `row` is unset. Returns the row's number.
  uint64_t Set(std::optional<uint64_t> row, ByteSpan values) {
    CheckWriter();
    if (values.size() % SizeOf(dtype_) != 0) {
      throw UsageError(fmt::format("{} are no whole number of {} values",
                                   Counted(values.size(), "byte"), DTypeName(dtype_)));
    }
    const std::lock_guard lock(write_mutex_);
    CheckOpen();
    if (row && *row != rows_) {
      Replace(*row, values);
      return *row;
    }
    if (rows_ == VarLenFile::kMostRows) throw UsageError("the array has all the rows that it can");
    MakeRoom(1, values.size()).Write(rows_, bytes_, values);
    bytes_ += values.size();
    return rows_++;
  }

  void Flush() {
    const std::unique_lock lock = LockIfWriter();
    CheckOpen();
    if (lock) Commit();
  }

  void Close() {
    const std::unique_lock lock = LockIfWriter();
    std::vector<VarLenSegment> segments;
    std::shared_ptr<VarLenFile> file;
    {
      const std::lock_guard brief(read_mutex_);
      closed_ = true;
      segments.swap(segments_);
      file.swap(file_);
    }
    if (lock && file) file->Commit(segments.size(), rows_);
  }

 private:
  // All that is needed to read one row. It stays valid if another thread closes the array.
  struct Place {
    VarLenSegment segment;
    std::shared_ptr<VarLenFile> file;
    Range range;
  };

  void CheckOpen() const {
    if (closed_) throw UsageError("the array is closed");
  }

  [[nodiscard]] bool IsWriter() const {
    const std::lock_guard brief(read_mutex_);
    return !file_ || file_->IsWriter();
  }

  void CheckWriter() const {
    if (IsWriter()) return;
    throw UsageError(
        "the array is read-only here: only the process that made it, or that opened "
        "it as writable, can change it");
  }

  // Takes the write lock only in the writing process, since a child may have been forked while its
  // parent held the lock.
  std::unique_lock<std::mutex> LockIfWriter() {
    return IsWriter() && !closed_ ? std::unique_lock(write_mutex_) : std::unique_lock<std::mutex>();
  }

  [[noreturn]] void ThrowOutOfRange(uint64_t row) const {
    throw IndexError(fmt::format("row {} is out of range for {}", row, Counted(rows_, "row")));
  }

  Place Find(uint64_t row) const {
    Place place;
    {
      const std::lock_guard brief(read_mutex_);
      CheckOpen();
      if (row >= rows_) ThrowOutOfRange(row);
      place = {SegmentOf(segments_, row), file_, {}};
    }
    try {
      place.range = place.segment.Find(row);
    } catch (const DataError& error) {
      throw error.Within({place.file ? place.file->name() : "",
                          place.segment.PositionOf(place.segment.Entry(row)), row});
    }
    return place;
  }

  // Returns the last segment, after adding a new one if it had no room for `rows` more rows and
  // `bytes` more bytes.
  const VarLenSegment& MakeRoom(uint64_t rows, uint64_t bytes) {
    uint64_t position = file_ ? VarLenFile::kHeaderSize : 0;
    if (!segments_.empty()) {
      const VarLenSegment& last = segments_.back();
      if (last.Holds(rows_ + rows, bytes_ + bytes)) return last;
      position = last.position + last.size;
    }
    const bool in_file = file_ != nullptr;
    const uint64_t size =
        std::max(VarLenSegment::kHeaderSize + rows * VarLenSegment::EntrySize(in_file) + bytes,
                 std::clamp(position / 4, kLeastGrowth, kMostGrowth));
    const uint64_t unit = size < kHugePage ? kPage : kHugePage;
    const uint64_t end = CeilDiv(position + size, unit) * unit;
    VarLenSegment segment{{}, in_file, position, end - position, rows_, bytes_};
    if (in_file) {
      file_->Add(segment, segments_.size());
    } else {
      segment.memory = MapRam(segment.size);
    }
    const std::lock_guard brief(read_mutex_);
    return segments_.emplace_back(std::move(segment));
  }

  void Replace(uint64_t row, ByteSpan values) {
    const Place place = Find(row);
    if (values.size() != place.range.size()) {
      throw UsageError(fmt::format("row {} has {}, so it cannot be set to {}", row,
                                   Counted(place.range.size() / SizeOf(dtype_), "value"),
                                   values.size() / SizeOf(dtype_)));
    }
    if (!file_) return place.segment.Overwrite(row, place.range.begin, values);
    // The new values are first copied to where the next row would go, so that one whole copy
    // survives if the process is killed.
    const VarLenSegment& last = MakeRoom(0, values.size());
    std::byte* spare = last.At(bytes_);
    std::ranges::copy(values, spare);
    file_->Replace(place.segment, row, place.range.begin, {spare, values.size()},
                   last.PositionOf(spare));
  }

  void Commit() {
    if (file_) file_->Commit(segments_.size(), rows_);
  }

  const DType dtype_;
  std::atomic<uint64_t> rows_ = 0;
  std::atomic<bool> closed_ = false;
  // This lock is held throughout a change, which may wait for the disk. It guards `bytes_`.
  std::mutex write_mutex_;
  uint64_t bytes_ = 0;
  // This lock is held only briefly. A writer holds both locks to change `segments_` or `file_`.
  mutable std::mutex read_mutex_;
  std::vector<VarLenSegment> segments_;
  std::shared_ptr<VarLenFile> file_;
};

VarLenArray::VarLenArray(DType dtype, const VarLenOptions& options)
    : state_(std::make_unique<State>(dtype, options)) {}
VarLenArray::VarLenArray(std::unique_ptr<State> state) : state_(std::move(state)) {}
VarLenArray::VarLenArray(VarLenArray&&) noexcept = default;
VarLenArray& VarLenArray::operator=(VarLenArray&&) noexcept = default;
VarLenArray::~VarLenArray() = default;

VarLenArray VarLenArray::Open(const std::filesystem::path& path, bool writable) {
  try {
    return VarLenArray(std::make_unique<State>(std::make_shared<VarLenFile>(path, writable)));
  } catch (const DataError& error) {
    throw error.Within({path.string()});
  }
}

DType VarLenArray::dtype() const { return state_->dtype(); }
uint64_t VarLenArray::size() const { return state_->size(); }
bool VarLenArray::closed() const { return state_->closed(); }
VarLenRow VarLenArray::operator[](uint64_t row) const { return state_->Get(row); }
uint64_t VarLenArray::Offset(uint64_t row) const { return state_->Offset(row); }
uint64_t VarLenArray::Append(ByteSpan values) { return state_->Set(std::nullopt, values); }
void VarLenArray::Set(uint64_t row, ByteSpan values) { state_->Set(row, values); }
void VarLenArray::Flush() { state_->Flush(); }
void VarLenArray::Close() { state_->Close(); }

}  // namespace headrace
