#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "cli/commands.h"

namespace assay::cli {
namespace {

struct Command {
  std::string_view name;
  std::string_view arguments;
  std::string_view summary;
  ExitStatus (*run)(Words);
};

constexpr auto kCommands = std::to_array<Command>({
    {"build", "MODEL -o ENGINE", "Make an engine from a model, and check it", BuildCommand},
    {"run", "ENGINE INPUT... [-o PATH]", "Run pictures, folders, video, an .npz file or an episode",
     RunCommand},
    {"verify", "ENGINE|MODEL", "Run the checks alone", VerifyCommand},
    {"bench", "ENGINE", "Time an engine", BenchCommand},
    {"eval", "ENGINE DATASET", "Score an engine on labelled data", EvalCommand},
    {"inspect", "ENGINE|MODEL", "Describe an engine or a model", InspectCommand},
    {"export", "CHECKPOINT -o MODEL.onnx", "Export from PyTorch, and check the result", ExportCommand},
    {"serve", "ENGINE... [--port N]", "Serve engines over HTTP", ServeCommand},
    {"--version", "", "Show the version and the back ends", VersionCommand},
});

void PrintHelp() {
  PrintLine("Assay turns PyTorch and ONNX models into fast, verified engines.");
  PrintLine("");
  std::vector<Row> rows;
  for (const Command& command : kCommands) {
    rows.push_back({Format("assay {} {}", command.name, command.arguments), std::string(command.summary)});
  }
  PrintTable("ll", rows, "  ");
  PrintLine("");
  PrintLine("`assay COMMAND --help` lists a command's flags.");
}

ExitStatus Dispatch(Words words) {
  if (words.size() > 1 && words.front() == "help")
    return Dispatch(std::vector<std::string>{words[1], "--help"});
  if (words.empty() || words.front() == "--help" || words.front() == "-h" || words.front() == "help") {
    PrintHelp();
    if (words.empty()) Refuse("no command was given: choose one of those above");
    return kFine;
  }
  const auto command = std::ranges::find(kCommands, words.front(), &Command::name);
  if (command != kCommands.end()) return command->run(words.subspan(1));
  std::vector<std::string> names(kCommands.size());
  std::ranges::transform(kCommands, names.begin(), &Command::name);
  Refuse("'{}' is not a command{}; see `assay --help`", words.front(), Suggestion(words.front(), names));
}

// Otherwise the next file or socket would take a closed stream's place, and get what we print. Writing to
// these still fails.
void FillClosedStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

}  // namespace
}  // namespace assay::cli

int main(int argc, char** argv) {
  assay::cli::FillClosedStreams();
  return assay::cli::Guarded(
      [&] { return assay::cli::Dispatch(std::vector<std::string>(argv + 1, argv + argc)); });
}
