#include "eval/eval_page.h"

#include <algorithm>

#include "base/format.h"
#include "base/text.h"
#include "eval/plots.h"
#include "html/page.h"
#include "html/shrink.h"

namespace assay {
namespace {

constexpr std::string_view kEvalStyle = R"(
h2 { margin-top: 28px; } .warn { color: #9a6200; } .fail { color: #c1231b; font-weight: 600; }
th { text-align: left; font-weight: 600; color: #566070; padding: 4px 12px 4px 0; } table { font-variant-numeric: tabular-nums; }
.numbers td + td, .numbers th + th { text-align: right; } .numbers td + td { white-space: nowrap; }
#metrics, #mistakes { width: auto; min-width: 40%; } #metrics td, #metrics th, #mistakes td { padding-right: 28px; }
#classes td { padding-block: 2px; font-size: 14px; } #classes th { position: sticky; top: 0; background: #fff; }
.meter { display: inline-block; width: 80px; height: 8px; margin-left: 8px; background: #e2e6ec; } .meter i { display: block; height: 8px; background: #3b6fc4; }
.curves { display: flex; flex-wrap: wrap; gap: 12px; } .curves svg { width: 468px; max-width: 100%; }
svg text { font-size: 12px; fill: #566070; } svg .note { fill: #1c2330; font-weight: 600; paint-order: stroke; stroke: #fff; stroke-width: 4; }
.grid { stroke: #e2e6ec; } .best { stroke: #1c2330; stroke-dasharray: 4 3; }
polyline { fill: none; stroke-width: 1.5; stroke-linejoin: round; } .faint { stroke: #9aa5b5; opacity: 0.3; stroke-width: 1; }
.mean { stroke: #3b6fc4; stroke-width: 3; } .other { stroke: #e08a1e; } polyline:hover { stroke: #1c2330; opacity: 1; stroke-width: 3; }
.legend { font-size: 13px; } .legend span { margin-right: 14px; } .legend i { display: inline-block; width: 16px; height: 4px; margin: 0 6px 3px 0; }
.wide { overflow-x: auto; } #confusion { width: auto; font-size: 12px; white-space: nowrap; }
#confusion td { min-width: 29px; height: 24px; padding: 0; border: 1px solid #eef1f5; text-align: center; vertical-align: middle; }
#confusion th { font-weight: 400; padding: 0; text-align: center; vertical-align: bottom; } #confusion th:first-child { text-align: right; padding: 0 8px 3px 0; }
#confusion div, #confusion span { max-inline-size: 140px; overflow: hidden; text-overflow: ellipsis; display: inline-block; vertical-align: bottom; }
#confusion span { writing-mode: vertical-rl; transform: rotate(180deg); margin-bottom: 4px; }
figure { margin: 0 0 18px; } figcaption { margin-bottom: 4px; } .sides { display: flex; gap: 8px; font-size: 13px; color: #566070; }
.sides div { flex: 0 1 auto; min-width: 0; } .sides img { display: block; max-width: 100%; max-height: 360px; min-width: 120px; object-fit: contain; object-position: left; }
)";

using Cells = std::vector<std::string>;

// The cells are HTML. The first row is the heading.
std::string NumbersTable(std::string_view id, std::span<const Cells> rows) {
  std::string html = Format(R"(<div class="wide"><table id="{}" class="numbers">)", id);
  for (std::string_view tag = "th"; const Cells& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += Format("<{0}>{1}</{0}>", tag, cell);
    html += "</tr>";
    tag = "td";
  }
  return html + "</table></div>";
}

std::string Titled(std::string_view title, std::string_view explanation, std::string_view content) {
  return content.empty() ? "" : Format("<h2>{}</h2><p>{}</p>{}\n", title, EscapeHtml(explanation), content);
}

std::string FourPlaces(double value) { return Format("{:.4f}", value); }

std::string MetricsTable(const Evaluation& evaluation, const EvaluationOptions& options) {
  std::vector<Cells> rows = {{"", EscapeHtml(options.name)}};
  for (const auto& [name, value] : evaluation.report.metrics) rows.push_back({name, FourPlaces(value)});
  const auto add = [&](const std::string& title, const EvalReport& other) {
    rows[0].insert(rows[0].end(), {title, "change"});
    for (Cells& row : std::span(rows).subspan(1)) {
      const double theirs = other.metrics.at(row[0]);
      row.insert(row.end(),
                 {FourPlaces(theirs), Format("{:+.4f}", evaluation.report.metrics.at(row[0]) - theirs)});
    }
  };
  if (evaluation.source) add("source", *evaluation.source);
  if (const auto& against = evaluation.against) {
    add(EscapeHtml(options.against_name), against->other);
    Cells& row = rows.emplace_back(Cells{"ms a sample", Format("{:.3f}", against->milliseconds)});
    row.resize(rows[0].size() - 2);
    row.insert(row.end(), {Format("{:.3f}", against->other_milliseconds),
                           Format("{:.2f}x as fast", against->other_milliseconds / against->milliseconds)});
  }
  return NumbersTable("metrics", rows);
}

std::string ClassTable(const EvalReport& report) {
  if (report.classes.empty()) return {};
  const bool has_confidence = !report.classes[0].f1_by_confidence.empty();
  std::vector<Cells> rows = {{"class", report.class_unit, "precision", "recall", "F1", report.class_metric}};
  if (has_confidence) rows[0].insert(rows[0].end(), {"best confidence", "F1 there"});
  const auto three = [](std::optional<double> value) { return value ? Format("{:.3f}", *value) : "-"; };
  for (const ClassMetrics& one : report.classes) {
    Cells& row =
        rows.emplace_back(Cells{EscapeHtml(one.name), std::to_string(one.count), three(one.precision),
                                three(one.recall), three(one.f1),
                                Format(R"({:.4f}<span class="meter"><i style="width:{:.0f}%"></i></span>)",
                                       one.score, 100 * one.score)});
    if (has_confidence) row.insert(row.end(), {three(one.best_confidence), three(one.best_f1)});
  }
  return NumbersTable("classes", rows);
}

std::string ScoresTable(std::string_view id, const Cells& heading, std::span<const NamedScore> scores) {
  std::vector<Cells> rows = {heading};
  for (const auto& [name, score] : scores) rows.push_back({EscapeHtml(name), FourPlaces(score)});
  return scores.empty() ? "" : NumbersTable(id, rows);
}

std::string ChangesTable(std::string_view id, std::span<const ScoreChange> changes,
                         const EvaluationOptions& options) {
  std::vector<Cells> rows = {{"", EscapeHtml(options.name), EscapeHtml(options.against_name), "change"}};
  for (const auto& [name, score, other] : changes)
    rows.push_back(
        {EscapeHtml(name), FourPlaces(score), FourPlaces(other), Format("{:+.4f}", score - other)});
  return changes.empty() ? "<p>None differs.</p>" : NumbersTable(id, rows);
}

std::string PictureSide(const Picture& picture, std::string_view title, std::string_view note = {}) {
  constexpr int kLongestSide = 800;
  return Format(R"(<div><img alt="{0}" src="{1}">{0}{2}</div>)", EscapeHtml(title),
                EmbedPicture(ShrinkToFit(picture, kLongestSide)),
                note.empty() ? "" : "<br>" + EscapeHtml(note));
}

std::string PictureFigure(std::string_view name, std::string_view scores, std::string_view sides) {
  return Format(R"(<figure><figcaption><b>{}</b> {}</figcaption><div class="sides">{}</div></figure>)",
                scores, EscapeHtml(name), sides);
}

std::string WorstSamples(const ScoredData& own, const EvaluationOptions& options) {
  const std::vector<NamedScore>& worst = own.report().worst_samples;
  if (worst.empty()) return "<p>Every sample is right.</p>";
  std::string figures;
  for (const auto& [name, score] : worst) {
    const std::optional<Illustration> drawn = own.Illustrate(name);
    if (!drawn) return ScoresTable("worst", {"step", "error"}, worst);
    figures += PictureFigure(
        name, FourPlaces(score),
        PictureSide(drawn->truth, "truth") + PictureSide(drawn->result, options.name, drawn->note));
  }
  return Format(R"(<div id="worst">{}</div>)", figures);
}

std::string ChangedPictures(std::span<const ScoreChange> changes, const EvaluationOptions& options,
                            const ScoredData& own, const ScoredData& other) {
  constexpr size_t kMostPictures = 4;
  std::string figures;
  for (const auto& [name, score, other_score] : changes.first(std::min(changes.size(), kMostPictures))) {
    const std::optional<Illustration> ours = own.Illustrate(name);
    const std::optional<Illustration> theirs = other.Illustrate(name);
    if (!ours || !theirs) continue;
    figures += PictureFigure(name, Format("{:.4f} against {:.4f}", score, other_score),
                             PictureSide(ours->truth, "truth") +
                                 PictureSide(ours->result, options.name, ours->note) +
                                 PictureSide(theirs->result, options.against_name, theirs->note));
  }
  return Format(R"(<br><div id="changed-pictures">{}</div>)", figures);
}

}  // namespace

std::string FormatEvalPage(const Evaluation& evaluation, const EvaluationOptions& options,
                           const ScoredData& own, const ScoredData* other) {
  const EvalReport& report = evaluation.report;
  const EngineInfo& info = own.engine().info();
  std::string html = PageStart(kEvalStyle);
  html += Format("<title>{0}: Assay's evaluation</title></head><body><h1>{0}</h1><p>{1}</p>",
                 EscapeHtml(options.name),
                 EscapeHtml(Format("{} in {}, on {}. {}, by {}.", info.model, info.precision, info.backend,
                                   Counted(report.samples, "sample"), report.settings)));
  for (const std::string& failure : evaluation.failures)
    html += Format(R"(<p class="fail">FAIL: {}</p>)", EscapeHtml(failure));
  for (const std::string& warning : report.warnings)
    html += Format(R"(<p class="warn">Warning: {}</p>)", EscapeHtml(warning));
  html += MetricsTable(evaluation, options);
  html += Titled(
      "Curves", "A higher confidence trades recall for precision. F1 is their harmonic mean.",
      PlotCurves(report, options.name, other != nullptr ? &other->report() : nullptr, options.against_name));
  if (!report.confusion.empty()) {
    html += Titled("Confusion matrix",
                   Format("Counts of {}, {}. Blue is right and red is wrong, and darker is more of the row.",
                          report.class_unit, report.confusion_settings),
                   PlotConfusion(report));
  }
  const std::string by_sample = Format("By {}.", own.sample_metric());
  html += Titled("Worst samples", by_sample, WorstSamples(own, options));
  if (const auto& against = evaluation.against; against && other != nullptr) {
    if (!report.classes.empty())
      html += Titled("Classes that differ most", Format("By {}.", report.class_metric),
                     ChangesTable("changed-classes", against->classes, options));
    if (!report.joints.empty())
      html += Titled("Joints that differ most", "By error.",
                     ChangesTable("changed-joints", against->classes, options));
    html += Titled("Samples that differ most", by_sample,
                   ChangesTable("changed-samples", against->samples, options) +
                       ChangedPictures(against->samples, options, own, *other));
  }
  html +=
      Titled("Classes", Format("Precision and recall are {}.", report.class_settings), ClassTable(report));
  html += Titled("Joints", "The mean absolute error, in raw units.",
                 ScoresTable("joints", {"joint", "error"}, report.joints));
  return html + "</body></html>\n";
}

}  // namespace assay
