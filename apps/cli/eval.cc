// assay eval
#include <algorithm>

#include "assay/lerobot.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/eval_tables.h"
#include "cli/progress_bar.h"
#include "cli/signals.h"

namespace assay::cli {
namespace {

Flag LimitFlag(const std::string& name, const std::string& help, std::vector<MetricLimit>& limits) {
  const auto take = [&limits, is_least = name == "--min"](const std::string& text) {
    const size_t equals = text.find('=');
    if (equals == std::string::npos) Refuse("'{}' must be METRIC=VALUE, such as top1=0.7", text);
    const std::string value = text.substr(equals + 1);
    limits.push_back({text.substr(0, equals),
                      value.ends_with('%') ? ParseShare(value) : ParseNumber(value, 0, is_least ? 1 : 1e30),
                      is_least});
  };
  return {.names = name, .value = "METRIC=VALUE", .help = help, .take = take, .repeats = true};
}

// Names the engines by their files, or by their paths if only those differ.
void NameEngines(const std::filesystem::path& own, const std::filesystem::path& other,
                 EvaluationOptions& options) {
  const bool needs_folders = own.filename() == other.filename();
  options.name = needs_folders ? own : own.filename();
  options.against_name = needs_folders ? other : other.filename();
}

Evaluation EvaluateWithBars(const Engine& engine, const std::filesystem::path& data_set,
                            EvaluationOptions options) {
  const bool has_episodes = TraitsOf(engine.info()).has_state;
  std::optional<ProgressBar> bar;
  options.scoring.advance = [&](int64_t done, int64_t total) {
    if (done == 0) bar.emplace(total, /*prints_results=*/false, has_episodes ? "episode" : "picture");
    if (done == total) bar.reset();
    if (bar && done > 0) bar->Update(done);
  };
  std::optional<UnwindOnSignal> unwinding;
  if (has_episodes && IsLeRobotDataSet(data_set)) unwinding.emplace();
  return RunEvaluation(engine, data_set, options);
}

void PrintWarnings(const Evaluation& evaluation, const EvaluationOptions& options) {
  const std::vector<std::string>& own = evaluation.report.warnings;
  for (const std::string& warning : own) PrintWarning(warning);
  if (!evaluation.against) return;
  for (const std::string& warning : evaluation.against->other.warnings) {
    if (std::ranges::find(own, warning) == own.end())
      PrintWarning(Format("'{}': {}", options.against_name, warning));
  }
}

}  // namespace

ExitStatus EvalCommand(Words words) {
  std::filesystem::path path;
  std::filesystem::path data_set;
  LoadOptions load = {.warn = PrintWarning};
  std::filesystem::path against;
  bool compares = false;
  bool json = false;
  EvaluationOptions options;
  std::vector<Flag> flags = {
      {"ENGINE", "", "The engine to score", Into(path)},
      {"DATASET", "",
       "A folder of labelled pictures or of episodes, a LeRobot data set, a data.yaml, a labels.txt, or "
       "COCO's JSON",
       Into(data_set)},
      {"--report", "FILE.html", "Write a page with curves, a confusion matrix, and the worst pictures",
       Into(options.report)},
      {"--against", "ENGINE", "Show where another engine differs, with the speed of each", Into(against)},
      {"--compare", "", "Score the source model too", Sets(compares)},
      LimitFlag("--min", "Fail if the metric is lower", options.limits),
      LimitFlag("--max", "Fail if it is higher: for a policy's error, or a depth model's abs_rel",
                options.limits),
      {"--confidence", "P",
       "The score that a box must exceed (default: 0.001), or a pixel of a one-class mask",
       [&](const std::string& text) {
         options.scoring.confidence = static_cast<float>(ParseNumber(text, 0, 1));
       }},
      DataSetPythonFlag(options.python),
      ThreadsFlag(load.threads),
      JsonFlag(json)};
  AddTileFlags(options.scoring.tiling, flags);
  if (!ParseFlags({"assay eval", "Scores an engine on a labelled data set.",
                   "yolo.assay labelled/ --report eval.html --min map=0.35"},
                  flags, words))
    return kFine;

  const Engine engine(path, load);
  NameEngines(path, against, options);
  if (!against.empty()) options.against.emplace(against, load);
  load.as_source = true;
  if (compares) options.source.emplace(path, load);
  const Evaluation evaluation = EvaluateWithBars(engine, data_set, options);
  PrintWarnings(evaluation, options);
  json ? PrintLine(FormatJson(evaluation)) : PrintEvaluation(evaluation, options);
  if (!options.report.empty()) PrintProgress(Format("wrote {}", options.report.string()));
  if (evaluation.failures.empty()) return kFine;
  PrintProgress(Format("{} not met", Counted(std::ssize(evaluation.failures), "limit")));
  return kCheckFailed;
}

}  // namespace assay::cli
