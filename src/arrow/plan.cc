#include "arrow/plan.h"

#include <simdjson.h>

#include <algorithm>
#include <map>
#include <set>

#include "arrow/types.h"
#include "base/text.h"
#include "column/json_values.h"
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

// Plans a decimal, whose format is "d:precision,scale" or "d:precision,scale,bits". `asked` is the
// dtype that the caller wants for it, if any.
void PlanDecimal(std::string_view format, DType asked, ColumnPlan& plan) {
  constexpr uint64_t kMostScale = 1000;
  std::string_view scale = format.substr(format.find(',') + 1);
  const size_t comma = scale.find(',');
  const uint64_t bits = comma == std::string_view::npos ? 128 : SizeIn(scale.substr(comma + 1));
  scale = scale.substr(0, comma);
  const int sign = scale.starts_with('-') ? -1 : 1;
  const uint64_t digits = SizeIn(scale.substr(sign < 0 ? 1 : 0));
  if (bits < 32 || bits > 256 || !std::has_single_bit(bits) || digits > kMostScale)
    throw DataError("its decimals have an odd size");
  if (IsText(asked) || (IsFloat(asked) && digits > 0)) {
    plan.field.type.dtype = asked;
    plan.hops.push_back({Kind::kDecimals, asked, bits / 8, sign * static_cast<int>(digits)});
    return;
  }
  if (digits > 0) {
    throw DataError(fmt::format(
        "no dtype holds its decimals exactly; round them with --cast {0}=float64 or keep them with "
        "--cast {0}=string (in Python, cast= or schema=)",
        Printable(plan.field.name)));
  }
  plan.field.type.dtype = DType::kInt64;
  plan.hops.push_back(bits <= 64 ? Hop{Kind::kNumbers, IntegerOfSize(bits / 8, true)}
                                 : Hop{Kind::kWholeDecimals, DType::kInt64, bits / 8});
}

// `tag` is the dtype that our own metadata declares, or "".
void PlanValues(std::string_view format, std::string_view tag, DType asked, ColumnPlan& plan) {
  DType& dtype = plan.field.type.dtype;
  dtype = tag == DTypeName(DType::kBFloat16) && format == "S" ? DType::kBFloat16 : DTypeOf(format);
  const std::string lower = LowerCase(format);
  if (format == "n") {
    plan.hops.push_back({Kind::kNulls});
  } else if (IsNumber(dtype)) {
    plan.hops.push_back({dtype == DType::kBool ? Kind::kBits : Kind::kNumbers, dtype});
  } else if (lower == "z" || lower == "u" || format == "vz" || format == "vu") {
    dtype = lower.back() == 'u' ? DType::kString : DType::kBytes;
    if (tag == DTypeName(DType::kJson)) dtype = DType::kJson;
    plan.hops.push_back({format.size() == 1 ? Kind::kText : Kind::kTextView, OffsetsOf(format)});
  } else if (format.starts_with("w:")) {
    dtype = DType::kBytes;
    plan.hops.push_back({Kind::kFixedText, dtype, SizeIn(format.substr(2))});
  } else if (format.starts_with("d:")) {
    PlanDecimal(format, asked, plan);
  } else if (format.starts_with('t') && format.size() >= 3) {
    PlanTemporal(format, plan);
  } else if (format.starts_with("+u")) {
    throw DataError("no dtype holds a union; make a column of each of its members");
  } else {
    throw DataError(fmt::format("Arrow's format {} is unknown; cast it", Quoted(format)));
  }
}

// Returns the dtype that the metadata of `schema` declares, or else `outer`.
std::string_view TagOf(const ArrowSchema& schema, bool takes_json_type, std::string_view outer) {
  if (takes_json_type && Metadata(schema, "ARROW:extension:name") == "arrow.json")
    return DTypeName(DType::kJson);
  const std::string_view own = Metadata(schema, kDTypeKey);
  return own.empty() ? outer : own;
}

std::string_view NameOf(const ArrowSchema& schema) {
  return schema.name != nullptr ? schema.name : "";
}

// Hugging Face stores an image or a sound as such a struct.
bool IsMedia(const ArrowSchema& schema) {
  return schema.n_children == 2 && NameOf(*schema.children[0]) == "bytes" &&
         NameOf(*schema.children[1]) == "path";
}

void CheckDepth(size_t depth) {
  constexpr size_t kDeepest = 64;
  if (depth > kDeepest) throw DataError("the Arrow schema is nested too deeply");
}

class Planner {
 public:
  Planner(const ColumnChoice& choice, bool takes_json_type)
      : choice_(choice), takes_json_type_(takes_json_type) {}

  // Plans the columns within `schema`. `plan` holds the hops from the outermost array to `schema`.
  void Add(const ArrowSchema& schema, ColumnPlan plan, std::string_view tag) {
    CheckDepth(plan.hops.size());
    const std::string& name = plan.field.name;
    const bool is_struct = std::string_view(schema.format) == "+s";
    const bool is_json = choice_.ReadsAsJson(name) && !(is_struct && plan.hops.empty());
    if (is_struct && !is_json) return AddFields(schema, plan);

    const ArrowSchema* below = nullptr;
    tag = TagOf(schema, takes_json_type_, tag);
    try {
      if (is_json) {
        plan.field.type.dtype = DType::kJson;
        plan.hops.push_back(
            {.kind = Kind::kJson, .json = std::make_shared<JsonPlan>(PlanJson(schema, tag, 0))});
      } else if (below = Descend(schema, plan); below == nullptr) {
        const auto cast = choice_.casts.find(name);
        PlanValues(schema.format, tag,
                   cast != choice_.casts.end() ? cast->second : choice_.DTypeOf(name), plan);
      }
      if (const std::string_view problem = TypeProblem(plan.field.type); !problem.empty())
        throw DataError(problem);
    } catch (const DataError& error) {
      if (!choice_.Wants(name)) return Keep(std::move(plan));
      throw DataError(
          fmt::format("column {}: {}, or leave the column out", Quoted(name), error.problem()));
    }
    below != nullptr ? Add(*below, std::move(plan), tag) : Keep(std::move(plan));
  }

  std::vector<ColumnPlan> plans;

 private:
  void AddFields(const ArrowSchema& schema, const ColumnPlan& outer) {
    for (int64_t child = 0; child < schema.n_children; ++child) {
      ColumnPlan plan = outer;
      plan.field.name = outer.hops.empty() ? "" : outer.field.name + '.';
      plan.field.name += NameOf(*schema.children[child]);
      if (outer.hops.empty()) plan.origin.field = plan.field.name;
      plan.is_media_path = child == 1 && !outer.hops.empty() && IsMedia(schema);
      plan.hops.push_back({Kind::kStruct, DType::kNull, static_cast<uint64_t>(child)});
      Add(*schema.children[child], std::move(plan), "");
    }
  }

  static JsonPlan PlanJson(const ArrowSchema& schema, std::string_view tag, size_t depth) {
    CheckDepth(depth);
    const std::string_view format = schema.format;
    if (format == "+s") {
      JsonPlan object{{Kind::kStruct}};
      for (const ArrowSchema* child : std::span(schema.children, schema.n_children))
        AppendJsonString(NameOf(*child),
                         object.children.emplace_back(PlanJson(*child, "", depth + 1)).key);
      return object;
    }
    tag = TagOf(schema, /*takes_json_type=*/true, tag);
    ColumnPlan own{};
    const ArrowSchema* below = Descend(schema, own);
    if (below == nullptr) PlanValues(format, tag, DType::kString, own);
    JsonPlan plan{own.hops[0], own.field.type.dtype};
    if (below != nullptr)
      plan.children.emplace_back(PlanJson(*below, tag, depth + 1)).is_pair = format == "+m";
    return plan;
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
      plans.push_back({{name, {DType::kNull, {}, true}}, {}, {}, plan.origin});
      return;
    }
    if (!names_.insert(name).second)
      throw DataError(fmt::format("two columns are named {}; rename one", Quoted(name)));
    if (!plan.warning.empty()) {
      plan.warning = fmt::format("column {} is read as plain {}, in {}", Quoted(name),
                                 DTypeName(type.dtype), plan.warning);
    }
    // Only the paths become JSON, so that the images beside them stay bytes.
    const std::string& fallback = plan.is_media_path ? name : plan.origin.field;
    if (choice_.MayBecomeJson(fallback)) plan.fallback = fallback;
    plans.push_back(std::move(plan));
  }

  const ColumnChoice& choice_;
  bool takes_json_type_;
  std::set<std::string> names_;
};

}  // namespace

std::vector<ColumnPlan> PlanColumns(const ArrowSchema& schema, const ColumnChoice& choice) {
  // A stream of anything but structs is one column.
  const std::string name(NameOf(schema).empty() ? kArrayColumn : NameOf(schema));
  // The datasets library parses the JSON of the files that it wrote. Other readers give its text.
  Planner planner(choice, choice.takes_json_type || !Metadata(schema, "huggingface").empty());
  planner.Add(schema, {{name, {{}, {}, true}}, {}, {}, {name}}, "");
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
