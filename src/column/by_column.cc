#include "column/by_column.h"

#include "base/spelling.h"
#include "column/positions.h"

namespace headrace {

void AppendByName(const Batch& from, const Schema& schema,
                  std::span<const std::shared_ptr<Column>> columns, const Schema& known) {
  const Positions positions(*from.schema);
  for (size_t field = 0; field < columns.size(); ++field) {
    const std::string& name = schema[field].name;
    const std::optional<size_t> source = positions.Find(name);
    ColumnBuilder builder(*columns[field]);
    try {
      if (source) builder.AppendColumn(*from.columns[*source]);
      for (size_t row = 0; !source && row < from.num_rows; ++row) builder.AppendMissing();
    } catch (const DataError& error) {
      throw DataError(
          {.record = error.location().record.value_or(0)},
          fmt::format("column {}: {}", source ? Quoted(name) : QuotedWithHint(name, NamesOf(known)),
                      error.problem()));
    }
  }
}

}  // namespace headrace
