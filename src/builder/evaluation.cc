// RunEvaluation. It is in this layer because reading a LeRobot data set is.
#include "assay/evaluation.h"

#include "assay/lerobot.h"
#include "base/error.h"
#include "base/files.h"
#include "builder/lerobot_eval.h"
#include "eval/compare.h"
#include "eval/eval_page.h"
#include "html/page.h"

namespace assay {
namespace {

ScoredData ScoreAnyDataSet(const Engine& engine, const std::filesystem::path& data_set,
                           const EvaluationOptions& options) {
  if (TraitsOf(engine.info()).has_state && IsLeRobotDataSet(data_set))
    return {engine, ScoreLeRobotEpisodes(engine, data_set, options.python, options.scoring)};
  return {engine, data_set, options.scoring};
}

std::vector<std::string> UnmetLimits(std::span<const MetricLimit> limits,
                                     const std::map<std::string, double>& metrics) {
  std::vector<std::string> failures;
  for (const auto& [metric, limit, is_least] : limits) {
    if (!metrics.contains(metric)) {
      std::string names;
      for (const auto& [name, value] : metrics)
        names += (names.empty() ? "" : name == metrics.rbegin()->first ? " and " : ", ") + name;
      ThrowInvalid("this engine has no metric '{}', only {}", metric, names);
    }
    const double value = metrics.at(metric);
    if (!(is_least ? value >= limit : value <= limit))
      failures.push_back(Format("{} is {:.4f}, {} {}", metric, value, is_least ? "below" : "above", limit));
  }
  return failures;
}

}  // namespace

Evaluation RunEvaluation(const Engine& engine, const std::filesystem::path& data_set,
                         const EvaluationOptions& options) {
  if (!options.report.empty()) {
    if (ExtensionOf(options.report) != ".html" && ExtensionOf(options.report) != ".htm")
      ThrowInvalid("the report is a web page, so '{}' must end in .html", options.report.string());
    RequireReplaceableByReport(options.report);
  }
  if (options.against) RequireComparable(engine, *options.against);

  const ScoredData own = ScoreAnyDataSet(engine, data_set, options);
  Evaluation evaluation = {.report = own.report(),
                           .failures = UnmetLimits(options.limits, own.report().metrics)};
  if (options.source) evaluation.source = ScoreAnyDataSet(*options.source, data_set, options).report();
  std::optional<ScoredData> other;
  if (options.against) {
    other = WithContext(Format("'{}'", options.against_name),
                        [&] { return ScoreAnyDataSet(*options.against, data_set, options); });
    evaluation.against = CompareEngines(own, *other);
  }
  if (!options.report.empty()) {
    const std::string page = FormatEvalPage(evaluation, options, own, other ? &*other : nullptr);
    RequireReplaceableByReport(options.report);  // A file may have appeared during a long run.
    WriteFileAtomically(options.report, page);
  }
  return evaluation;
}

}  // namespace assay
