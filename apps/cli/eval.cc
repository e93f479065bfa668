// assay eval
#include "assay/lerobot.h"
#include "cli/command_line.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/signals.h"

namespace assay::cli {
namespace {

struct Limit {
  std::string metric;
  double value = 0;
  bool is_least = true;
};

Flag LimitFlag(const std::string& name, const std::string& help, std::vector<Limit>& limits) {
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

void ApplyLimits(const std::vector<Limit>& limits, Evaluation& evaluation) {
  const std::map<std::string, double>& metrics = evaluation.report.metrics;
  for (const auto& [metric, limit, is_least] : limits) {
    if (!metrics.contains(metric)) {
      std::string names;
      for (const auto& [name, value] : metrics)
        names += (names.empty() ? "" : name == metrics.rbegin()->first ? " and " : ", ") + name;
      Refuse("this engine has no metric '{}', only {}", metric, names);
    }
    const double value = metrics.at(metric);
    if (!(is_least ? value >= limit : value <= limit))
      evaluation.failures.push_back(
          Format("{} is {:.4f}, {} {}", metric, value, is_least ? "below" : "above", limit));
  }
}

void PrintScores(std::string_view title, const std::vector<NamedScore>& scores) {
  if (scores.empty()) return;
  std::vector<Row> rows;
  rows.reserve(scores.size());
  for (const auto& [name, score] : scores) rows.push_back({Format("{:.4f}", score), name});
  PrintLine(title);
  PrintTable("rl", rows, "  ");
}

void Print(const Evaluation& evaluation) {
  const EvalReport& report = evaluation.report;
  PrintLine(Format("{}, by {}", Counted(report.samples, "sample"), report.settings));
  std::vector<Row> rows;
  if (evaluation.source) rows.push_back({"", "engine", "source", "change"});
  for (const auto& [name, value] : report.metrics) {
    Row& row = rows.emplace_back(Row{name, Format("{:.4f}", value)});
    if (!evaluation.source) continue;
    const double source = evaluation.source->metrics.at(name);
    row.insert(row.end(), {Format("{:.4f}", source), Format("{:+.4f}", value - source)});
  }
  PrintTable("lrrr", rows, "  ");
  report.joints.empty() ? PrintScores("worst classes", report.worst_classes)
                        : PrintScores("joints", report.joints);
  PrintScores("worst samples", report.worst_samples);
  for (const std::string& failure : evaluation.failures) PrintLine(Format("FAIL: {}", failure));
}

EvalReport Score(const Engine& engine, const std::filesystem::path& data_set, const EvalOptions& options,
                 const std::string& python) {
  const std::optional<Task>& task = engine.info().task;
  if (!task || !TraitsOf(*task).has_state || !IsLeRobotDataSet(data_set))
    return Evaluate(engine, data_set, options);
  const UnwindOnSignal unwinding;
  return EvaluateOnLeRobot(engine, data_set, python);
}

}  // namespace

ExitStatus EvalCommand(Words words) {
  std::filesystem::path path;
  std::filesystem::path data_set;
  LoadOptions load = {.warn = PrintWarning};
  std::vector<Limit> limits;
  bool compares = false;
  bool json = false;
  EvalOptions options;
  std::string python;
  std::vector<Flag> flags = {
      {"ENGINE", "", "The engine to score", Into(path)},
      {"DATASET", "",
       "A folder of labelled pictures or of episodes, a LeRobot data set, a data.yaml, a labels.txt, or "
       "COCO's JSON",
       Into(data_set)},
      {"--compare", "", "Score the source model too", Sets(compares)},
      LimitFlag("--min", "Fail if the metric is lower", limits),
      LimitFlag("--max", "Fail if it is higher: for a policy's error, or a depth model's abs_rel", limits),
      {"--confidence", "P",
       "The score that a box must exceed (default: 0.001), or a pixel of a one-class mask",
       [&](const std::string& text) { options.confidence = static_cast<float>(ParseNumber(text, 0, 1)); }},
      DataSetPythonFlag(python),
      ThreadsFlag(load.threads),
      JsonFlag(json)};
  AddTileFlags(options.tiling, flags);
  if (!ParseFlags({"assay eval", "Scores an engine on a labelled data set.",
                   "yolo.assay labelled/ --compare --min map=0.35"},
                  flags, words))
    return kFine;

  Evaluation evaluation = {Score(Engine(path, load), data_set, options, python)};
  ApplyLimits(limits, evaluation);
  load.as_source = true;
  if (compares) evaluation.source = Score(Engine(path, load), data_set, options, python);
  for (const std::string& warning : evaluation.report.warnings) PrintWarning(warning);
  json ? PrintJson(evaluation) : Print(evaluation);
  if (evaluation.failures.empty()) return kFine;
  PrintProgress(Format("{} not met", Counted(std::ssize(evaluation.failures), "limit")));
  return kCheckFailed;
}

}  // namespace assay::cli
