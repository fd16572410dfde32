#include "arrow/plan.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <set>

#include "arrow/types.h"
#include "base/text.h"
#include "column/types.h"
#include "headrace/error.h"
#include "io/text_lines.h"

namespace headrace::arrow {
namespace {

using Kind = Hop::Kind;

// Returns the value of `key` in the schema's metadata, or an empty string if it has none.
std::string_view Metadata(const ArrowSchema& schema, std::string_view key) {
  if (schema.metadata == nullptr) return {};
  const auto* at = reinterpret_cast<const std::byte*>(schema.metadata);
  const auto number = [&] { return Load<uint32_t>(std::exchange(at, at + sizeof(uint32_t))); };
  const auto text = [&] {
    const uint32_t size = number();
    return AsText({std::exchange(at, at + size), size});
  };
  for (uint32_t left = number(); left > 0; --left) {
    const bool matches = text() == key;
    if (const std::string_view value = text(); matches) return value;
  }
  return {};
}

// Returns the dtype whose Arrow format string is `format`, or kNull if there is none.
DType DTypeOf(std::string_view format) {
  const auto* found = std::ranges::find(kFormats, format);
  return found == kFormats.end() ? DType::kNull : static_cast<DType>(found - kFormats.begin());
}

// Returns the dtype of dictionary indices or run ends. Throws DataError unless it is an integer.
DType IntegerOf(std::string_view format) {
  const DType dtype = DTypeOf(format);
  if (dtype < DType::kInt8 || dtype > DType::kUInt64)
    throw DataError(fmt::format("its indices are of Arrow's format {}", Quoted(format)));
  return dtype;
}

// Returns the dtype of a list's or a string's offsets. Arrow's formats with 64-bit offsets end in a
// capital letter.
DType OffsetsOf(std::string_view format) {
  return format.back() <= 'Z' ? DType::kInt64 : DType::kInt32;
}

uint64_t SizeIn(std::string_view text) {
  const std::optional<uint64_t> size = ParseWhole(text);
  if (!size || *size > INT32_MAX) throw DataError(Quoted(text) + " is not a size");
  return *size;
}

const ArrowSchema& ChildOf(const ArrowSchema& schema, int64_t child) {
  if (child >= schema.n_children) throw DataError("its Arrow type lacks a child");
  return *schema.children[child];
}

void AddTensorShape(const ArrowSchema& schema, uint64_t size, std::vector<int64_t>& shape) {
  simdjson::dom::parser parser;
  try {
    const simdjson::dom::object metadata =
        parser.parse(simdjson::padded_string(Metadata(schema, "ARROW:extension:metadata")));
    uint64_t values = 1;
    for (const uint64_t length : simdjson::dom::array(metadata["shape"])) {
      shape.push_back(static_cast<int64_t>(std::min(length, kMaxFixedValues + 1)));
      values *= length;
    }
    if (values != size) throw DataError("its tensors' shape does not match their size");
    if (simdjson::dom::array order; metadata["permutation"].get(order) == simdjson::SUCCESS) {
      uint64_t dim = 0;
      for (const uint64_t stored : order) {
        if (stored != dim++)
          throw DataError("its tensors are not row-major; make them so with np.ascontiguousarray");
      }
    }
  } catch (const simdjson::simdjson_error& error) {
    throw DataError(fmt::format("its tensors' metadata is wrong: {}", error.what()));
  }
}

// Plans a date, time, timestamp or duration as plain integers. For example, the format "tsu:UTC" is
// a timestamp in microseconds.
void PlanTemporal(std::string_view format, ColumnPlan& plan) {
  constexpr std::string_view kUnitCodes = "Dsmun";
  constexpr std::array kUnits = {"days", "seconds", "milliseconds", "microseconds", "nanoseconds"};
  const size_t unit = kUnitCodes.find(format[2]);
  if (format[1] == 'i' || unit == std::string_view::npos)
    throw DataError("no dtype holds Arrow's intervals; cast it to a duration");
  const bool is_narrow = format == "tdD" || format == "tts" || format == "ttm";
  plan.field.type.dtype = is_narrow ? DType::kInt32 : DType::kInt64;
  plan.hops.push_back({Kind::kNumbers, plan.field.type.dtype});
  std::string_view origin = format[1] == 't' ? " since midnight" : " since 1970";
  if (format[1] == 'D') origin = "";
  if (format.size() > 4) origin = " since 1970, UTC";
  plan.warning = fmt::format("{}{}", kUnits[unit], origin);
}

// Plans a decimal, whose format is "d:precision,scale" or "d:precision,scale,bits".
void PlanDecimal(std::string_view format, ColumnPlan& plan) {
  const std::string_view scale = format.substr(format.find(',') + 1);
  if (scale != "0" && !scale.starts_with("0,"))
    throw DataError("no dtype holds its decimals exactly; cast it to a float, or to a string");
  const uint64_t bits = scale == "0" ? 128 : SizeIn(scale.substr(2));
  if (bits < 32 || !std::has_single_bit(bits)) throw DataError("its decimals have an odd size");
  plan.field.type.dtype = DType::kInt64;
  plan.hops.push_back(bits <= 64 ? Hop{Kind::kNumbers, IntegerOfSize(bits / 8, true)}
                                 : Hop{Kind::kWholeDecimals, DType::kInt64, bits / 8});
}

void PlanValues(std::string_view format, bool is_bfloat16, ColumnPlan& plan) {
  DType& dtype = plan.field.type.dtype;
  dtype = is_bfloat16 && format == "S" ? DType::kBFloat16 : DTypeOf(format);
  const std::string lower = LowerCase(format);
  if (format == "n") {
    plan.hops.push_back({Kind::kNulls});
  } else if (IsNumber(dtype)) {
    plan.hops.push_back({dtype == DType::kBool ? Kind::kBits : Kind::kNumbers, dtype});
  } else if (lower == "z" || lower == "u" || format == "vz" || format == "vu") {
    dtype = lower.back() == 'u' ? DType::kString : DType::kBytes;
    plan.hops.push_back({format.size() == 1 ? Kind::kText : Kind::kTextView, OffsetsOf(format)});
  } else if (format.starts_with("w:")) {
    dtype = DType::kBytes;
    plan.hops.push_back({Kind::kFixedText, dtype, SizeIn(format.substr(2))});
  } else if (format.starts_with("d:")) {
    PlanDecimal(format, plan);
  } else if (format.starts_with('t') && format.size() >= 3) {
    PlanTemporal(format, plan);
  } else if (format.starts_with("+u")) {
    throw DataError("no dtype holds a union; make a column of each of its members");
  } else {
    throw DataError(fmt::format("Arrow's format {} is unknown; cast it", Quoted(format)));
  }
}

class Planner {
 public:
  explicit Planner(const ColumnChoice& choice) : choice_(choice) {}

  // Plans the columns within `schema`. `plan` holds the hops from the outermost array to `schema`.
  void Add(const ArrowSchema& schema, ColumnPlan plan, bool is_bfloat16) {
    constexpr size_t kMostHops = 64;
    if (plan.hops.size() > kMostHops) throw DataError("the Arrow schema is nested too deeply");
    const ArrowSchema* below = nullptr;
    is_bfloat16 |= Metadata(schema, kDTypeKey) == DTypeName(DType::kBFloat16);
    if (std::string_view(schema.format) == "+s") return AddFields(schema, plan);
    try {
      below = Descend(schema, plan);
      if (below == nullptr) PlanValues(schema.format, is_bfloat16, plan);
      if (const std::string_view problem = TypeProblem(plan.field.type); !problem.empty())
        throw DataError(problem);
    } catch (const DataError& error) {
      if (!choice_.Wants(plan.field.name)) return Keep(std::move(plan));
      throw DataError(fmt::format("column {}: {}, or leave the column out", Quoted(plan.field.name),
                                  error.problem()));
    }
    below != nullptr ? Add(*below, std::move(plan), is_bfloat16) : Keep(std::move(plan));
  }

  std::vector<ColumnPlan> plans;

 private:
  void AddFields(const ArrowSchema& schema, const ColumnPlan& outer) {
    for (int64_t child = 0; child < schema.n_children; ++child) {
      const char* name = schema.children[child]->name;
      ColumnPlan plan = outer;
      plan.field.name = outer.hops.empty() ? "" : outer.field.name + '.';
      plan.field.name += name != nullptr ? name : "";
      plan.hops.push_back({Kind::kStruct, DType::kNull, static_cast<uint64_t>(child)});
      Add(*schema.children[child], std::move(plan), false);
    }
  }

  // If `schema` is a list, dictionary or run-end encoding, adds its hop to `plan` and returns the
  // type inside it. Otherwise returns null.
  static const ArrowSchema* Descend(const ArrowSchema& schema, ColumnPlan& plan) {
    const std::string_view format = schema.format;
    std::vector<int64_t>& shape = plan.field.type.shape;
    if (schema.dictionary != nullptr) {
      plan.hops.push_back({Kind::kDictionary, IntegerOf(format)});
      return schema.dictionary;
    }
    if (format == "+r") {
      plan.hops.push_back({Kind::kRuns, IntegerOf(ChildOf(schema, 0).format)});
      return &ChildOf(schema, 1);
    }
    if (format.starts_with("+w:")) {
      const uint64_t size = SizeIn(format.substr(3));
      const bool is_tensor = Metadata(schema, "ARROW:extension:name") == "arrow.fixed_shape_tensor";
      plan.hops.push_back({is_tensor ? Kind::kTensor : Kind::kFixedList, DType::kNull, size});
      if (is_tensor && ChildOf(schema, 0).n_children > 0)
        throw DataError("its tensors hold lists or structs; cast it to lists");
      is_tensor ? AddTensorShape(schema, size, shape) : shape.push_back(static_cast<int64_t>(size));
    } else if (const std::string lower = LowerCase(format);
               lower == "+l" || lower == "+vl" || format == "+m") {
      plan.hops.push_back({lower == "+vl" ? Kind::kListView : Kind::kList, OffsetsOf(format)});
      const std::string_view length = Metadata(schema, kLengthKey);
      shape.push_back(length.empty() ? kRagged : static_cast<int64_t>(SizeIn(length)));
    } else {
      return nullptr;
    }
    return &ChildOf(schema, 0);
  }

  void Keep(ColumnPlan plan) {
    const auto& [name, type] = plan.field;
    if (!IsUtf8(name)) throw DataError(fmt::format("the name {} is not UTF-8", Quoted(name)));
    if (!choice_.Wants(name)) {
      plans.push_back({{name, {DType::kNull, {}, true}}, {}});
      return;
    }
    if (!names_.insert(name).second)
      throw DataError(fmt::format("two columns are named {}; rename one", Quoted(name)));
    if (!plan.warning.empty()) {
      plan.warning = fmt::format("column {} is read as plain {}, in {}", Quoted(name),
                                 DTypeName(type.dtype), plan.warning);
    }
    plans.push_back(std::move(plan));
  }

  const ColumnChoice& choice_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<ColumnPlan> PlanColumns(const ArrowSchema& schema, const ColumnChoice& choice) {
  // A stream of anything but structs is one column.
  const bool has_name = schema.name != nullptr && *schema.name != '\0';
  Planner planner(choice);
  planner.Add(schema, {{has_name ? schema.name : std::string(kArrayColumn), {{}, {}, true}}, {}},
              false);
  return std::move(planner.plans);
}

std::vector<std::string> ClassesOf(const ArrowSchema& schema) {
  simdjson::dom::parser parser;
  simdjson::dom::object features;
  const simdjson::padded_string text(Metadata(schema, "huggingface"));
  if (parser.parse(text)["info"]["features"].get(features) != simdjson::SUCCESS) return {};
  std::map<std::string_view, simdjson::dom::array> labels;
  for (const auto [column, feature] : features) {
    if (simdjson::dom::array names; feature["names"].get(names) == simdjson::SUCCESS)
      labels[column] = names;
  }
  const auto chosen = labels.size() == 1 ? labels.begin() : labels.find("label");
  if (chosen == labels.end()) return {};
  std::vector<std::string> classes;
  for (const simdjson::dom::element name : chosen->second) {
    if (!name.is_string()) return {};
    classes.emplace_back(std::string_view(name));
  }
  return classes;
}

}  // namespace headrace::arrow
