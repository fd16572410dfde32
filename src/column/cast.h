// Conversions between numeric dtypes. None of them changes a value silently.
#pragma once

#include <cstddef>
#include <cstdint>

#include "headrace/buffer.h"
#include "headrace/schema.h"

namespace headrace {

// The two 16-bit floats, as their bit patterns.
enum class Float16 : uint16_t {};
enum class BFloat16 : uint16_t {};

// Each overload widens a float to a double exactly, NaN payloads included.
double ToDouble(Float16 value);
double ToDouble(BFloat16 value);
double ToDouble(float value);
inline double ToDouble(double value) { return value; }

// Calls `visit` with a zero of the C++ type of a numeric dtype.
template <class Visit>
decltype(auto) VisitNumber(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::kBool: return visit(bool{});
    case DType::kInt8: return visit(int8_t{});
    case DType::kUInt8: return visit(uint8_t{});
    case DType::kInt16: return visit(int16_t{});
    case DType::kUInt16: return visit(uint16_t{});
    case DType::kInt32: return visit(int32_t{});
    case DType::kUInt32: return visit(uint32_t{});
    case DType::kInt64: return visit(int64_t{});
    case DType::kUInt64: return visit(uint64_t{});
    case DType::kFloat16: return visit(Float16{});
    case DType::kBFloat16: return visit(BFloat16{});
    case DType::kFloat32: return visit(float{});
    default: return visit(double{});
  }
}

// A view of `count` numbers of one dtype, at any alignment.
struct Numbers {
  DType dtype;
  const std::byte* data;
  size_t count;
};

// Writes the numbers in `from` to `out` as the dtype `to`. Throws DataError, quoting the first
// number that `to` cannot hold exactly.
void CastNumbers(Numbers from, DType to, std::byte* out);

// Casts as CastNumbers() does, and appends the result to `out`. Returns false instead of throwing
// DataError.
bool TryAppendCast(Numbers from, DType to, Buffer& out);

// Returns the nearest value that the float dtype `to` holds, for numbers that a person typed. A
// finite value beyond the dtype's range is returned as it is, so that a later cast refuses it.
double RoundTo(DType to, double value);

}  // namespace headrace
