// Everything that headrace throws on purpose derives from Error.
#pragma once

#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace headrace {

// Where a fault lies. Each layer fills in the parts that it knows.
struct Location {
  std::string file{};
  std::optional<uint64_t> offset{};  // in bytes
  std::optional<uint64_t> record{};  // counted from 0 within the file
};

// A range of a file that was skipped as damaged. In a compressed file, the offset and size count
// decompressed bytes, and the size of what is lost with a damaged stream is unknown.
struct Damage {
  std::string file;
  uint64_t offset = 0;
  uint64_t size = 0;
  std::string problem{};
};

class Error : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// The caller made a mistake, such as passing an invalid argument.
class UsageError : public Error {
 public:
  using Error::Error;
};

// A row or step number is out of range.
class IndexError : public UsageError {
 public:
  using UsageError::UsageError;
};

// No column has the requested name.
class KeyError : public UsageError {
 public:
  using UsageError::UsageError;
};

// A system call, or a request to an object store, failed.
class IoError : public Error {
 public:
  // By default the reason is the system's text for `errnum`.
  IoError(Location location, int errnum, std::string reason = {});

  [[nodiscard]] const Location& location() const { return location_; }
  [[nodiscard]] int errnum() const { return errnum_; }
  [[nodiscard]] const std::string& reason() const { return reason_; }

 private:
  Location location_;
  int errnum_;
  std::string reason_;
};

// The data is damaged, of another kind, or does not fit the type asked for:
//   train-03.tfrecord: record 812 at byte 90112: payload CRC is 0x1c2f09aa, expected 0x77d0e415
class DataError : public Error {
 public:
  DataError(Location location, std::string_view problem);
  explicit DataError(std::string_view problem) : DataError({}, problem) {}

  // Returns a copy of this error, with the unknown parts of its location taken from `outer`.
  [[nodiscard]] DataError Within(const Location& outer) const;

  [[nodiscard]] const Location& location() const { return location_; }
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  Location location_;
  std::string problem_;
};

}  // namespace headrace
