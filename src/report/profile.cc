#include "report/profile.h"

#include <unordered_map>

#include "column/builder.h"

namespace headrace::report {
namespace {

template <class T>
Number NumberOf(const Column& column, uint64_t index) {
  if constexpr (std::is_same_v<T, bool>) {
    return column.Values<uint8_t>()[index];
  } else if constexpr (std::is_integral_v<T>) {
    return column.Values<T>()[index];
  } else {
    return ToDouble(column.Values<T>()[index]);
  }
}

// Calls `visit` with the column and the values of each row that is not missing.
template <class Visit>
void ForEachRow(const Sample& sample, size_t field, Visit visit) {
  for (const Batch& batch : sample.batches) {
    CheckInterrupt();
    const Column& column = *batch.columns[field];
    for (size_t row = 0; row < batch.num_rows; ++row) {
      if (column.IsValid(row)) visit(column, ValuesBelow(column, 0, {row, row + 1}));
    }
  }
}

// Makes a histogram in two passes over the sample. `add_row` adds the numbers of one row to a
// NumberSummary in the first, and to the Histogram in the second.
template <class AddRow>
Histogram Count(const Sample& sample, size_t field, bool of_integers, AddRow add_row) {
  const auto add_all = [&](auto& counter) {
    ForEachRow(sample, field,
               [&](const Column& column, Range values) { add_row(column, values, counter); });
  };
  NumberSummary summary;
  add_all(summary);
  Histogram histogram(summary, of_integers);
  add_all(histogram);
  return histogram;
}

void CountCommon(const Sample& sample, size_t field, Profile& profile) {
  constexpr size_t kLongest = 256;
  std::unordered_map<std::string_view, uint64_t> counts;
  ForEachRow(sample, field, [&](const Column& column, Range values) {
    for (uint64_t i = values.begin; i < values.end; ++i) {
      const std::string_view value = column.String(i);
      if (value.size() <= kLongest &&
          (counts.size() < Profile::kMostDistinct || counts.contains(value))) {
        ++counts[value];
      } else {
        profile.has_uncounted = true;
      }
    }
  });
  for (const auto& [value, count] : counts) profile.common.push_back({value, count});
  std::ranges::sort(profile.common, [](const CommonValue& a, const CommonValue& b) {
    return a.count != b.count ? a.count > b.count : a.value < b.value;
  });
}

}  // namespace

Number NumberAt(const Column& column, uint64_t index) {
  return VisitNumber(column.type.dtype, [&]<class T>(T) { return NumberOf<T>(column, index); });
}

Profile ProfileColumn(const Sample& sample, size_t field) {
  const Feature& type = (*sample.schema)[field].type;
  Profile profile;
  ForEachRow(sample, field, [&](const Column& /*column*/, Range /*values*/) { ++profile.present; });
  if (std::ranges::count(type.shape, kRagged) > 0) {
    profile.lengths = Count(sample, field, true, [](const Column&, Range values, auto& counter) {
      counter.Add(values.size());
    });
  }
  if (IsText(type.dtype)) {
    profile.values =
        Count(sample, field, true, [](const Column& column, Range values, auto& counter) {
          for (uint64_t i = values.begin; i < values.end; ++i) counter.Add(column.String(i).size());
        });
    CountCommon(sample, field, profile);
  } else if (IsNumber(type.dtype)) {
    profile.values = Count(sample, field, !IsFloat(type.dtype),
                           [](const Column& column, Range values, auto& counter) {
                             VisitNumber(column.type.dtype, [&]<class T>(T) {
                               for (uint64_t i = values.begin; i < values.end; ++i)
                                 counter.Add(NumberOf<T>(column, i));
                             });
                           });
  }
  return profile;
}

}  // namespace headrace::report
