#include "cli/cli.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "base/progress_bar.h"
#include "base/spelling.h"
#include "base/text.h"
#include "cli/cache.h"
#include "cli/console.h"
#include "cli/findings.h"
#include "cli/info.h"
#include "dataset/formats.h"
#include "dataset/side_indexes.h"
#include "formats/json_lines/writer.h"
#include "headrace/convert.h"
#include "report/report.h"

namespace headrace::cli {
namespace {

// CLI11 would read "-1" as the largest unsigned number, and "010" as eight.
CLI::Validator WholeNumber() {
  return {[](std::string& text) -> std::string {
            if (text.empty() || text.find_first_not_of("0123456789") != std::string::npos) {
              return "expected a whole number, got " + Quoted(text);
            }
            text.erase(0, std::min(text.find_first_not_of('0'), text.size() - 1));
            return "";
          },
          ""};
}

template <class T>
void AddNumber(CLI::App& command, const std::string& name, T& value, const std::string& help) {
  command.add_option(name, value, help)->type_name("N")->transform(WholeNumber());
}

void AddThreads(CLI::App& command, OpenOptions& options) {
  AddNumber(command, "--threads", options.threads, "Threads to use; all cores by default");
}

void AddJson(CLI::App& command, bool& as_json) {
  command.add_flag("--json", as_json, "Print one JSON object");
}

void AddPayload(CLI::App& command, OpenOptions& options) {
  command
      .add_option("--payload", options.payload,
                  "Read records as example, sequence_example, image or raw")
      ->type_name("KIND");
}

void Warn(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) Tell("warning: " + warning);
}

// The arguments that say which files a command reads.
struct Files {
  explicit Files(CLI::App& command) {
    command.add_option("PATH", names, "Files, folders, globs, {0..9} or name@N")
        ->required()
        ->type_name("");
    command.add_option("--split", options.split, "The split of a folder, such as train")
        ->type_name("NAME");
    command.add_option("--config", options.config, "The configuration of a Hugging Face folder")
        ->type_name("NAME");
    command
        .add_option_function<std::string>(
            "--dtype", [this](const std::string& name) { options.dtype = ParseDType(name); },
            "Read the files as raw tokens of this type")
        ->type_name("DTYPE");
    AddNumber(command, "--eos", options.eos, "The token that ends each document of raw tokens");
    AddThreads(command, options);
    command.add_flag_callback(
        "--no-mmap", [this] { options.mmap = false; },
        "Read packs and indexes instead of mapping them");
  }

  [[nodiscard]] std::vector<std::filesystem::path> paths() const {
    return {names.begin(), names.end()};
  }

  std::vector<std::string> names;
  OpenOptions options;
};

// Those, and the ones that say which rows and columns.
class Input {
 public:
  explicit Input(CLI::App& command) : files_(command) {
    command.add_option("--columns", columns_, "Read only these columns")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A,B");
    command
        .add_option("--as-json", files_.options.as_json, "Keep these nested fields whole, as JSON")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A,B");
    command.add_option("--cast", casts_, "Read a column as another type, rounding floats")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("NAME=DTYPE");
    AddPayload(command, files_.options);
    command
        .add_option("--image-root", image_root_, "The folder that a .lst file's paths start from")
        ->type_name("FOLDER");
    command.add_option("--classes", classes_, "Label images by their top folders, or by these")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("top|A,B");
    command.add_option("--on-damage", on_damage_, "Stop at damaged records, or skip and list them")
        ->check(CLI::IsMember({"raise", "skip"}));
  }

  Dataset Open() { return Told(Dataset::Open(paths(), options())); }
  Dataset OpenToConvert(const std::string& destination, const ConvertOptions& conversion) {
    return Told(headrace::OpenToConvert(paths(), options(), destination, conversion));
  }

  [[nodiscard]] std::vector<std::filesystem::path> paths() const { return files_.paths(); }

 private:
  const OpenOptions& options() {
    files_.options.image_root = image_root_;
    files_.options.skip_damage = on_damage_ == "skip";
    if (!columns_.empty()) files_.options.columns = columns_;
    for (const std::string& cast : casts_) {
      const size_t equals = cast.rfind('=');
      if (equals == std::string::npos)
        throw UsageError("--cast takes NAME=DTYPE, not " + Quoted(cast));
      files_.options.casts[cast.substr(0, equals)] = ParseDType(cast.substr(equals + 1));
    }
    if (!classes_.empty()) files_.options.classes = classes_;
    if (classes_ == std::vector<std::string>{"top"}) files_.options.classes->clear();
    return files_.options;
  }

  static Dataset Told(Dataset dataset) {
    Warn(dataset.warnings());
    for (const Damage& damage : dataset.damage()) Tell("warning: " + WarningOf(damage));
    return dataset;
  }

  Files files_;
  std::vector<std::string> columns_;
  std::vector<std::string> classes_;
  std::vector<std::string> casts_;
  std::string image_root_;
  std::string on_damage_;
};

void AddOutput(CLI::App& command, std::string& path, const std::string& help) {
  command.add_option("-o,--output", path, help)->required()->type_name("DEST");
}

// A command's constructor binds its members to arguments, and Run() gives the exit status.

struct InfoCommand {
  explicit InfoCommand(CLI::App& command) : input(command) { AddJson(command, as_json); }

  int Run() {
    const DatasetInfo info = input.Open().Describe();
    Print(as_json ? InfoAsJson(info) : InfoAsText(info));
    return 0;
  }

  Input input;
  bool as_json = false;
};

struct CatCommand {
  explicit CatCommand(CLI::App& command) : input(command) {
    AddNumber(command, "--head", head, "Print only the first N rows");
  }

  int Run() {
    PrintingSink out;
    PrintJsonLines(*input.Open().table(), head, out);
    return 0;
  }

  Input input;
  uint64_t head = UINT64_MAX;
};

struct ReportCommand {
  explicit ReportCommand(CLI::App& command) : input(command) {
    AddOutput(command, destination, "The HTML file to write");
  }

  int Run() {
    report::WritePage(input.Open(), input.paths(), destination);
    return 0;
  }

  Input input;
  std::string destination;
};

struct ConvertCommand {
  explicit ConvertCommand(CLI::App& command) : input(command) {
    AddOutput(command, destination, "The file to write; its extension picks the format");
    command.add_option("--format", options.format, "The format to write, whatever the extension")
        ->type_name("NAME");
    AddNumber(command, "--shards", options.shards, "Write N files of equal row counts");
    command.add_flag("--shuffle", options.shuffle, "Shuffle all rows");
    AddNumber(command, "--seed", options.seed, "The seed of that shuffle");
    command
        .add_option("--compression", options.compression,
                    "gzip or none; for TFRecord also zlib or snappy")
        ->type_name("NAME");
    command
        .add_option_function<std::string>(
            "--codec", [this](const std::string& name) { options.codec.codec = ParseCodec(name); },
            "For a pack: auto, cascaded, zstd or none")
        ->type_name("NAME");
  }

  int Run() {
    const Dataset source = input.OpenToConvert(destination, options);
    const size_t told = source.warnings().size();
    Convert(source, destination, options);
    const std::vector<std::string> warnings = source.warnings();
    Warn(std::span(warnings).subspan(told));
    return 0;
  }

  Input input;
  std::string destination;
  ConvertOptions options;
};

struct IndexCommand {
  explicit IndexCommand(CLI::App& command) : files(command) {
    CLI::Option* dali = command.add_flag_callback(
        "--dali", [this] { kind = IndexKind::kDali; }, "Write DALI's index instead of ours");
    command
        .add_flag_callback(
            "--mxnet", [this] { kind = IndexKind::kMxnet; }, "Write MXNet's .idx instead of ours")
        ->excludes(dali);
  }

  [[nodiscard]] int Run() const {
    for (const std::filesystem::path& path : WriteSideIndexes(files.paths(), kind, files.options))
      Print(Printable(path.native()) + '\n');
    return 0;
  }

  Files files;
  IndexKind kind = IndexKind::kSidecar;
};

struct VerifyCommand {
  explicit VerifyCommand(CLI::App& command) : files(command) {
    AddPayload(command, files.options);
    AddJson(command, as_json);
  }

  [[nodiscard]] int Run() const {
    const Verdict verdict = Verify(files.paths(), files.options, [&](const Fault& fault) {
      if (!as_json) Print(FaultAsLine(fault));
    });
    Warn(verdict.warnings);
    Print(as_json ? VerdictAsJson(verdict) : VerdictAsText(verdict));
    return verdict.faults.empty() ? 0 : 1;
  }

  Files files;
  bool as_json = false;
};

struct RepairCommand {
  explicit RepairCommand(CLI::App& command) {
    command.add_option("PATH", path, "A TFRecord, RecordIO or WebDataset file, or a pack")
        ->required()
        ->type_name("");
    AddOutput(command, destination, "The file to write, in the same format");
    command
        .add_option("--format", options.format, "Its format, if its start and name do not show it")
        ->type_name("NAME");
    AddThreads(command, options);
    AddJson(command, as_json);
  }

  [[nodiscard]] int Run() const {
    const Repaired repaired = Repair(path, destination, options);
    Warn(repaired.warnings);
    Print(as_json ? RepairAsJson(repaired) : RepairAsText(repaired, destination));
    return 0;
  }

  std::string path;
  std::string destination;
  OpenOptions options;
  bool as_json = false;
};

struct CacheCommand {
  explicit CacheCommand(CLI::App& command) {
    AddJson(command, as_json);
    command.add_flag("--clear", clears, "Remove all that headrace keeps there")->excludes("--json");
  }

  [[nodiscard]] int Run() const {
    const std::optional<std::filesystem::path> folder = CacheFolder();
    if (!folder) throw UsageError("there is no cache folder; set HEADRACE_CACHE or HOME");
    const std::vector<CacheEntry> entries = ListCache();
    Print(clears ? ClearCache(entries) : (as_json ? CacheAsJson : CacheAsText)(*folder, entries));
    return 0;
  }

  bool as_json = false;
  bool clears = false;
};

template <class T>
void Define(CLI::App& command, int& status) {
  command.callback([body = std::make_shared<T>(command), &status] { status = body->Run(); });
}

struct Command {
  const char* name;
  const char* summary;
  const char* example;  // its arguments; a test runs them beside train-0.tfrecord
  void (*define)(CLI::App& command, int& status);
};

constexpr std::array kCommands = {
    Command{"info", "Show the format, row count, schema, lengths and sizes", "'train-*.tfrecord'",
            Define<InfoCommand>},
    Command{"cat", "Print rows as JSON Lines", "train-0.tfrecord --head 3 --columns label",
            Define<CatCommand>},
    Command{"report", "Write a page of the schema, histograms, rows and images",
            "'train-*.tfrecord' -o train.html", Define<ReportCommand>},
    Command{"convert", "Write rows in another format, or split, merge or shuffle them",
            "'train-*.tfrecord' -o train.hrp", Define<ConvertCommand>},
    Command{"index", "Write indexes beside the data: ours, DALI's or MXNet's", "'train-*.tfrecord'",
            Define<IndexCommand>},
    Command{"verify", "Check every checksum, payload and index", "'train-*.tfrecord'",
            Define<VerifyCommand>},
    Command{"repair", "Copy all that is intact, and list what is not",
            "train-0.tfrecord -o repaired.tfrecord", Define<RepairCommand>},
    Command{"cache", "List or clear the indexes and packs in the cache folder", "--json",
            Define<CacheCommand>},
};

// What is wrong with a command line that holds arguments that nothing takes.
std::string DescribeExtra(const CLI::App& app, const CLI::Error& error) {
  if (const std::vector<std::string> extra = app.remaining();
      !extra.empty() && !extra[0].starts_with('-')) {
    return "unknown command " + QuotedWithHint(extra[0], NamesOf(kCommands));
  }
  const std::vector<std::string> extra = app.remaining(true);
  if (extra.empty() || !extra[0].starts_with('-')) return error.what();
  const CLI::App& command = app.remaining().empty() ? *app.get_subcommands()[0] : app;
  std::vector<std::string> names;
  for (const CLI::Option* option : command.get_options()) names.push_back(option->get_name());
  return "unknown option " +
         QuotedWithHint(extra[0], std::vector<std::string_view>(names.begin(), names.end()));
}

int ParseAndRun(std::vector<std::string> arguments) {
  CLI::App app("Reads, checks and converts training data.", "headrace");
  app.set_version_flag("--version", "headrace " HEADRACE_VERSION);
  app.require_subcommand(0, 1);
  int status = 0;
  std::string examples = "Examples:";
  for (const auto& [name, summary, example, define] : kCommands) {
    const std::string line = fmt::format("\n  headrace {} {}", name, example);
    CLI::App& command = *app.add_subcommand(name, summary)->footer("Example:" + line);
    define(command, status);
    command.add_flag_callback(
        "--no-progress", [] { SetProgressDisplay(nullptr); }, "Show no progress bar");
    examples += line;
  }
  app.footer(examples);
  try {
    std::ranges::reverse(arguments);  // as CLI11 takes them
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError& error) {
    throw UsageError(DescribeExtra(app, error) + "; see --help");
  } catch (const CLI::Error& error) {
    throw UsageError(fmt::format("{}; see --help", error.what()));
  }
  if (!app.get_subcommands().empty()) return status;
  fmt::print(stderr, "{}", app.help());
  return 2;
}

}  // namespace

int Run(std::vector<std::string> arguments) {
  UnwindOnSignals();
  SetProgressDisplay(&kTerminalProgress);
  try {
    const int status = ParseAndRun(std::move(arguments));
    DieIfSignalled();
    return status;
  } catch (const UsageError& error) {
    Tell(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    Tell("out of memory");
    return 1;
  } catch (const std::exception& error) {
    DieIfSignalled();
    Tell(error.what());
    return 1;
  }
}

}  // namespace headrace::cli
