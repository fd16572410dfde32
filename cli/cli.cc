#include "cli/cli.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <csignal>
#include <cstdio>

#include "base/text.h"
#include "cli/info.h"
#include "dataset/json_lines.h"
#include "dataset/side_indexes.h"
#include "headrace/headrace.h"
#include "io/file_sink.h"

namespace headrace::cli {
namespace {

void Tell(std::string_view message) { fmt::print(stderr, "headrace: {}\n", message); }

std::atomic<int> caught_signal = 0;

// So that Ctrl-C removes the shards that are already written. A second one acts at once.
void UnwindOnSignals() {
  for (const int number : {SIGINT, SIGTERM}) {
    std::signal(number, [](int caught) {
      caught_signal = caught;
      std::signal(caught, SIG_DFL);
    });
  }
  SetInterruptCheck([] {
    if (caught_signal != 0) throw Error("interrupted");
  });
}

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

// The arguments that say which rows and columns a command reads.
class Input {
 public:
  explicit Input(CLI::App& command) {
    command.add_option("PATH", paths_, "Files, folders, globs or name@N")
        ->required()
        ->type_name("");
    command.add_option("--columns", columns_, "Read only these columns")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("A,B");
    command
        .add_option("--payload", options_.payload,
                    "Read records as example, sequence_example, image or raw")
        ->type_name("KIND");
    command.add_option("--split", options_.split, "The split of a TFDS folder")->type_name("NAME");
    command.add_option("--root", image_root_, "The folder that a .lst file's paths start from")
        ->type_name("FOLDER");
    command.add_option("--on-damage", on_damage_, "Stop at damaged records, or skip and list them")
        ->check(CLI::IsMember({"raise", "skip"}));
    AddNumber(command, "--threads", options_.threads, "Threads to use; all cores by default");
  }

  Dataset Open() {
    options_.image_root = image_root_;
    options_.skip_damage = on_damage_ == "skip";
    if (!columns_.empty()) options_.columns = columns_;
    Dataset dataset = Dataset::Open({paths_.begin(), paths_.end()}, options_);
    for (const std::string& warning : dataset.warnings()) Tell("warning: " + warning);
    for (const auto& [file, offset, size, problem] : dataset.damage()) {
      Tell(fmt::format("warning: {}: skipped {} at byte {}: {}", Printable(file),
                       Counted(size, "byte"), offset, problem));
    }
    return dataset;
  }

 private:
  std::vector<std::string> paths_;
  std::vector<std::string> columns_;
  std::string image_root_;
  std::string on_damage_;
  OpenOptions options_;
};

CLI::App& AddCommand(CLI::App& app, const std::string& name, const std::string& help,
                     const std::string& example) {
  return *app.add_subcommand(name, help)->footer("Example: headrace " + name + " " + example);
}

class InfoCommand {
 public:
  explicit InfoCommand(CLI::App& app)
      : command_(AddCommand(app, "info", "Show the format, row count, schema, lengths and sizes",
                            "'train-*.tfrecord'")) {
    command_.add_flag("--json", as_json_, "Print one JSON object");
    command_.callback([this] {
      const DatasetInfo info = input_.Open().Describe();
      StandardOutput().Write(AsBytes(as_json_ ? InfoAsJson(info) : InfoAsText(info)));
    });
  }

 private:
  CLI::App& command_;
  Input input_{command_};
  bool as_json_ = false;
};

class CatCommand {
 public:
  explicit CatCommand(CLI::App& app)
      : command_(AddCommand(app, "cat", "Print rows as JSON Lines",
                            "train.tfrecord --head 3 --columns label")) {
    AddNumber(command_, "--head", head_, "Print only the first N rows");
    command_.callback([this] {
      StandardOutput out;
      PrintJsonLines(*input_.Open().table(), head_, out);
    });
  }

 private:
  CLI::App& command_;
  Input input_{command_};
  uint64_t head_ = UINT64_MAX;
};

class ConvertCommand {
 public:
  explicit ConvertCommand(CLI::App& app)
      : command_(AddCommand(app, "convert",
                            "Write rows in another format, or split, merge or shuffle them",
                            "'train-*.tfrecord' -o train.hrp")) {
    command_
        .add_option("-o,--output", destination_,
                    "The file to write; its extension picks the format")
        ->required()
        ->type_name("DEST");
    command_.add_option("--format", options_.format, "The format to write, whatever the extension")
        ->type_name("NAME");
    AddNumber(command_, "--shards", options_.shards, "Write N files of equal row counts");
    command_.add_flag("--shuffle", options_.shuffle, "Shuffle all rows");
    AddNumber(command_, "--seed", options_.seed, "The seed of that shuffle");
    command_
        .add_option("--compression", options_.compression,
                    "For TFRecord: gzip, zlib, snappy or none")
        ->type_name("NAME");
    command_
        .add_option_function<std::string>(
            "--codec", [this](const std::string& name) { options_.codec.codec = ParseCodec(name); },
            "For a pack: auto, cascaded, zstd or none")
        ->type_name("NAME");
    command_.callback([this] {
      const Dataset source = input_.Open();
      const size_t told = source.warnings().size();
      UnwindOnSignals();
      Convert(source, destination_, options_);
      const std::vector<std::string> warnings = source.warnings();
      for (const std::string& warning : std::span(warnings).subspan(told))
        Tell("warning: " + warning);
    });
  }

 private:
  CLI::App& command_;
  Input input_{command_};
  std::string destination_;
  ConvertOptions options_;
};

class IndexCommand {
 public:
  explicit IndexCommand(CLI::App& app)
      : command_(AddCommand(app, "index", "Write indexes beside the data: ours, DALI's or MXNet's",
                            "'train-*.tfrecord'")) {
    command_.add_option("PATH", paths_, "Files, folders, globs or name@N")
        ->required()
        ->type_name("");
    command_.add_option("--split", options_.split, "The split of a TFDS folder")->type_name("NAME");
    CLI::Option* dali = command_.add_flag_callback(
        "--dali", [this] { kind_ = IndexKind::kDali; }, "Write DALI's index instead of ours");
    command_
        .add_flag_callback(
            "--mxnet", [this] { kind_ = IndexKind::kMxnet; }, "Write MXNet's .idx instead of ours")
        ->excludes(dali);
    AddNumber(command_, "--threads", options_.threads, "Threads to use; all cores by default");
    command_.callback([this] {
      const Dataset dataset = Dataset::Open({paths_.begin(), paths_.end()}, options_);
      for (const std::filesystem::path& path : WriteSideIndexes(*dataset.table(), kind_)) {
        StandardOutput().Write(AsBytes(Printable(path.native()) + '\n'));
      }
    });
  }

 private:
  CLI::App& command_;
  std::vector<std::string> paths_;
  OpenOptions options_;
  IndexKind kind_ = IndexKind::kSidecar;
};

}  // namespace

int Run(std::vector<std::string> arguments) {
  CLI::App app("Reads, checks and converts training data.", "headrace");
  app.set_version_flag("--version", "headrace " HEADRACE_VERSION);
  app.require_subcommand(0, 1);
  // Parsing fills these in, and runs the one that was named.
  InfoCommand info(app);
  CatCommand cat(app);
  ConvertCommand convert(app);
  IndexCommand index(app);
  try {
    std::ranges::reverse(arguments);  // as CLI11 takes them
    app.parse(arguments);
    if (!app.get_subcommands().empty()) return 0;
    fmt::print(stderr, "{}", app.help());
    return 2;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::Error& error) {
    Tell(fmt::format("{}; see --help", error.what()));
    return 2;
  } catch (const UsageError& error) {
    Tell(error.what());
    return 2;
  } catch (const std::bad_alloc&) {
    Tell("out of memory");
    return 1;
  } catch (const std::exception& error) {
    if (caught_signal != 0) std::raise(caught_signal);
    Tell(error.what());
    return 1;
  }
}

}  // namespace headrace::cli
