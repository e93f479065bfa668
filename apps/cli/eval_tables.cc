#include "cli/eval_tables.h"

#include "cli/console.h"

namespace assay::cli {
namespace {

void PrintMetrics(const Evaluation& evaluation) {
  const std::map<std::string, double>& metrics = evaluation.report.metrics;
  std::vector<Row> rows = {{"", "engine"}};
  for (const auto& [name, value] : metrics) rows.push_back({name, Format("{:.4f}", value)});
  const auto add = [&](const std::string& title, const EvalReport& other) {
    rows[0].insert(rows[0].end(), {title, "change"});
    for (Row& row : std::span(rows).subspan(1)) {
      const double theirs = other.metrics.at(row[0]);
      row.insert(row.end(), {Format("{:.4f}", theirs), Format("{:+.4f}", metrics.at(row[0]) - theirs)});
    }
  };
  if (evaluation.source) add("source", *evaluation.source);
  if (const auto& against = evaluation.against) {
    add("other", against->other);
    Row& row = rows.emplace_back(Row{"ms a sample", Format("{:.3f}", against->milliseconds)});
    row.resize(rows[0].size() - 2);
    row.insert(row.end(), {Format("{:.3f}", against->other_milliseconds),
                           Format("{:.2f}x as fast", against->other_milliseconds / against->milliseconds)});
  }
  if (!evaluation.source && !evaluation.against) rows.erase(rows.begin());
  PrintTable("lrrrrr", rows, "  ");
}

void PrintClassTable(const EvalReport& report) {
  if (report.classes.empty()) return;
  const bool has_confidence = !report.classes[0].f1_by_confidence.empty();
  std::vector<Row> rows = {{"class", report.class_unit, "precision", "recall", report.class_metric}};
  if (has_confidence) rows[0].insert(rows[0].end(), {"best confidence", "F1 there"});
  const auto three = [](std::optional<double> value) { return value ? Format("{:.3f}", *value) : "-"; };
  for (const ClassMetrics& one : report.classes) {
    Row& row = rows.emplace_back(Row{one.name, std::to_string(one.count), three(one.precision),
                                     three(one.recall), Format("{:.4f}", one.score)});
    if (has_confidence) row.insert(row.end(), {three(one.best_confidence), three(one.best_f1)});
  }
  PrintLine(Format("classes, with precision and recall {}", report.class_settings));
  PrintTable("lrrrrrr", rows, "  ");
}

void PrintScores(std::string_view title, const std::vector<NamedScore>& scores) {
  if (scores.empty()) return;
  std::vector<Row> rows;
  rows.reserve(scores.size());
  for (const auto& [name, score] : scores) rows.push_back({Format("{:.4f}", score), name});
  PrintLine(title);
  PrintTable("rl", rows, "  ");
}

void PrintChanges(std::string_view what, const std::vector<ScoreChange>& changes) {
  if (changes.empty()) {
    PrintLine(Format("no {} differ", what));
    return;
  }
  std::vector<Row> rows = {{"engine", "other", "change"}};
  for (const auto& [name, score, other] : changes)
    rows.push_back(
        {Format("{:.4f}", score), Format("{:.4f}", other), Format("{:+.4f}", score - other), name});
  PrintLine(Format("{} that differ most", what));
  PrintTable("rrrl", rows, "  ");
}

}  // namespace

void PrintEvaluation(const Evaluation& evaluation, const EvaluationOptions& options) {
  const EvalReport& report = evaluation.report;
  // The table may be a thousand lines long, so it goes first, and the summary stays on the screen.
  PrintClassTable(report);
  PrintLine(Format("{}, by {}", Counted(report.samples, "sample"), report.settings));
  if (evaluation.against)
    PrintLine(Format("the engine is {}, and the other is {}", options.name, options.against_name));
  PrintMetrics(evaluation);
  report.joints.empty() ? PrintScores("worst classes", report.worst_classes)
                        : PrintScores("joints", report.joints);
  PrintScores("worst samples", report.worst_samples);
  if (const auto& against = evaluation.against) {
    if (!report.classes.empty()) PrintChanges("classes", against->classes);
    if (!report.joints.empty()) PrintChanges("joints", against->classes);
    PrintChanges("samples", against->samples);
  }
  for (const std::string& failure : evaluation.failures) PrintLine(Format("FAIL: {}", failure));
}

}  // namespace assay::cli
