#include "formats/spool/parts.h"

#include <algorithm>
#include <string>

#include "column/builder.h"
#include "formats/spool/spool.h"
#include "table/batches.h"

namespace headrace {
namespace {

// A value in the name of a folder, which all rows of a file share.
struct FolderValue {
  std::string column;
  bool is_integer;
  std::optional<std::string> text;
};

// A value in the file itself takes precedence. A source with no schema lacks the column in some
// batches and not in others, so there the folder's value fills every row that has none.
void AddFolderValue(const FolderValue& value, const ColumnChoice& choice, LooseBatch& batch) {
  Schema schema = *batch.rows.schema;
  const auto at =
      static_cast<size_t>(std::ranges::find(schema, value.column, &Field::name) - schema.begin());
  if (at == schema.size()) {
    schema.push_back({value.column, {}});
    batch.rows.columns.emplace_back();
    batch.origins.emplace_back();
  } else if (batch.has_schema || !batch.rows.columns[at]) {
    return;
  }
  std::shared_ptr<Column> own = batch.rows.columns[at];
  if (own && own->type.dtype == DType::kNull && own->type.shape.empty()) own = nullptr;
  const bool is_integer =
      value.is_integer && !IsText(own ? own->type.dtype : choice.DTypeOf(value.column));
  Feature type{is_integer ? DType::kInt64 : DType::kString, {}, true};
  if (own) type = {own->type.dtype, own->type.shape, true};
  if (value.text && is_integer) type.default_value = std::vector<int64_t>{std::stoll(*value.text)};
  if (value.text && !is_integer) type.default_value = std::vector{*value.text};

  const auto column = std::make_shared<Column>(type);
  ColumnBuilder builder(*column);
  if (own) builder.AppendColumn(*own);
  while (column->rows < batch.rows.num_rows) builder.AppendMissing();
  column->type.default_value.reset();
  schema[at].type = column->type;
  batch.rows.schema = std::make_shared<const Schema>(std::move(schema));
  batch.rows.columns[at] = column;
}

template <class Action>
auto InFile(const std::string& name, const Action& action) {
  try {
    return action();
  } catch (const DataError& error) {
    throw error.Within({name});
  }
}

class NoSink final : public Sink {
 public:
  void Write(ByteSpan /*bytes*/) override {}
};

}  // namespace

ColumnChoice FirstChoice(const PartFormat& format, const Opening& opening) {
  ColumnChoice choice = opening.Choice();
  choice.can_reread = !opening.options.schema;
  choice.takes_json_type = format.takes_json_type;
  return choice;
}

PartSource PartsOf(const PartFormat& format, const Opening& opening, size_t file,
                   const ColumnChoice& choice, ProgressMeter* meter) {
  std::vector<FolderValue> values;
  for (const FolderColumn& column : opening.manifest.columns)
    values.push_back({column.name, column.has_integers, column.values[file]});
  const std::string name = opening.files[file]->name();
  const auto finish = [name, values](const ColumnChoice& own, LooseBatch& batch) {
    for (const FolderValue& value : values) AddFolderValue(value, own, batch);
    batch.blame = [name, blame = std::move(batch.blame)](uint64_t row, std::string_view problem) {
      return blame(row, problem).Within({name});
    };
  };
  const PartSource parts = InFile(name, [&] {
    return format.read(opening.files[file], choice, opening.options.skip_damage, meter);
  });
  return [name, finish, parts]() -> FilePart {
    FilePart part = InFile(name, parts);
    if (!part) return {};
    return [name, finish, part = std::move(part)](const ColumnChoice& own, const EmitBatch& emit) {
      InFile(name, [&] {
        part(own, [&](LooseBatch batch) {
          finish(own, batch);
          emit(std::move(batch));
        });
      });
    };
  };
}

void WriteParts(PartSource parts, const ColumnChoice& choice, unsigned threads,
                LooseWriter& writer) {
  using Pieces = std::vector<LooseWriter::Prepared>;
  const auto next = [&]() -> Task<Pieces> {
    FilePart part = parts();
    if (!part) return {};
    return [&, part = std::move(part)] {
      Pieces pieces;
      part(choice, [&](const LooseBatch& batch) { pieces.push_back(writer.Prepare(batch)); });
      return pieces;
    };
  };
  Pipeline<Pieces> pipeline = InParallel<Pieces>(next, threads);
  while (const std::optional<Pieces> pieces = pipeline.Next()) {
    for (const LooseWriter::Prepared& piece : *pieces) writer.Add(piece);
  }
}

void RereadAsNeeded(ColumnChoice& choice, const std::function<void()>& pass) {
  while (true) try {
      return pass();
    } catch (const NeedsJson& nested) {
      choice.nesting.json.insert(nested.field);
    }
}

TablePtr SpoolParts(const PartFormat& format, const Opening& opening,
                    const std::filesystem::path& destination) {
  ColumnChoice choice = FirstChoice(format, opening);
  std::optional<Spool> spool;
  do {
    RereadAsNeeded(choice, [&] {
      spool.emplace(opening, destination).choice() = choice;
      ProgressMeter meter("reading", ProgressUnit::kBytes, opening.bytes());
      for (size_t file = 0; file < opening.files.size(); ++file) {
        WriteParts(PartsOf(format, opening, file, choice, &meter), choice,
                   ConvertingThreads(opening.threads()), spool->writer());
      }
    });
  } while (spool->writer().findings().Refine(choice));
  return spool->Finish();
}

// The cache is not asked, since it may be older than the damage.
void VerifyParts(const PartFormat& format, const Opening& opening, ProgressMeter& progress,
                 FileVerdict& verdict) {
  ColumnChoice choice = FirstChoice(format, opening);
  RereadAsNeeded(choice, [&] {
    NoSink sink;
    LooseWriter writer(sink, choice, nullptr, Codec::kNone);
    WriteParts(PartsOf(format, opening, 0, choice, &progress), choice, opening.threads(), writer);
    verdict.records = writer.findings().rows();
    verdict.NoteDamage(writer.findings().damage());
  });
}

}  // namespace headrace
