#include <algorithm>

#include "base/format.h"
#include "eval/plots.h"
#include "html/page.h"

namespace assay {
namespace {

using Curve = std::vector<double> ClassMetrics::*;

// Up to this many classes get a colour and a place in the legend.
constexpr std::array<std::string_view, 8> kCurveColors = {"#17753a", "#c1231b", "#8a4fbf", "#0f9aa8",
                                                          "#8c564b", "#d6569f", "#8f8f1a", "#566070"};
constexpr size_t kMostCurves = 100;

double PlotX(double value) { return 48 + (408 * value); }
double PlotY(double value) { return 290 - (280 * value); }

std::string Polyline(std::span<const double> values, std::string_view attributes, std::string_view name) {
  std::string points;
  for (size_t i = 0; i < values.size(); ++i)
    points += Format("{:.0f},{:.1f} ", PlotX(static_cast<double>(i) / (kCurvePoints - 1)), PlotY(values[i]));
  return Format(R"(<polyline {} points="{}"><title>{}</title></polyline>)", attributes, points,
                EscapeHtml(name));
}

std::vector<double> MeanCurve(const EvalReport& report, Curve curve) {
  std::vector<double> mean(kCurvePoints);
  for (const ClassMetrics& row : report.classes) {
    for (size_t i = 0; i < (row.*curve).size(); ++i)
      mean[i] += (row.*curve)[i] / static_cast<double>(report.classes.size());
  }
  return mean;
}

std::string Chart(std::string_view id, std::string_view x_name, std::string_view y_name,
                  std::string_view lines) {
  std::string svg =
      Format(R"(<svg id="{}" viewBox="0 0 468 330" role="img" aria-label="{} by {}">)", id, y_name, x_name);
  for (const double tick : {0.0, 0.2, 0.4, 0.6, 0.8, 1.0}) {
    svg += Format(
        R"(<path class="grid" d="M{0:.0f} {1}V{2}M{3} {4:.0f}H{5}"/><text x="{0:.0f}" y="306" text-anchor="middle">{6}</text><text x="42" y="{4:.0f}" dy="4" text-anchor="end">{6}</text>)",
        PlotX(tick), PlotY(0), PlotY(1), PlotX(0), PlotY(tick), PlotX(1), tick);
  }
  return svg +
         Format(
             R"svg(<text x="252" y="324" text-anchor="middle">{}</text><text transform="translate(12 150) rotate(-90)" text-anchor="middle">{}</text>{}</svg>)svg",
             x_name, y_name, lines);
}

std::string LegendEntry(std::string_view color, std::string_view name) {
  return Format(R"(<span><i style="background:{}"></i>{}</span> )", color, EscapeHtml(name));
}

}  // namespace

std::string PlotCurves(const EvalReport& report, std::string_view name, const EvalReport* other,
                       std::string_view other_name) {
  if (report.classes.empty() || report.classes[0].f1_by_confidence.empty()) return {};
  std::vector<const ClassMetrics*> shown;
  for (const ClassMetrics& row : report.classes) shown.push_back(&row);
  std::ranges::stable_sort(shown, std::greater(), &ClassMetrics::count);
  shown.resize(std::min(shown.size(), kMostCurves));
  const bool has_colors = shown.size() <= kCurveColors.size();

  const auto lines = [&](Curve curve) {
    std::string svg;
    for (size_t i = 0; i < shown.size(); ++i) {
      svg += Polyline(shown[i]->*curve,
                      has_colors ? Format(R"(stroke="{}")", kCurveColors[i]) : R"(class="faint")",
                      shown[i]->name);
    }
    if (other != nullptr) svg += Polyline(MeanCurve(*other, curve), R"(class="mean other")", other_name);
    return svg + Polyline(MeanCurve(report, curve), R"(class="mean")", name);
  };
  std::string f1 = lines(&ClassMetrics::f1_by_confidence);
  if (const std::optional<double> best = report.best_confidence) {
    f1 += Format(
        R"(<path class="best" d="M{0:.1f} {1}V{2}"/><text class="note" x="{0:.1f}" y="26" dx="{3}" text-anchor="{4}">best mean F1 at {5}</text>)",
        PlotX(*best), PlotY(0), PlotY(1), *best < 0.6 ? 6 : -6,
        std::string_view(*best < 0.6 ? "start" : "end"), *best);
  }

  std::string legend = LegendEntry("#3b6fc4", Format("mean of {}", name));
  if (other != nullptr) legend += LegendEntry("#e08a1e", Format("mean of {}", other_name));
  for (size_t i = 0; has_colors && i < shown.size(); ++i)
    legend += LegendEntry(kCurveColors[i], shown[i]->name);
  if (!has_colors) {
    legend += LegendEntry("#c5ccd6",
                          Format("each of the {} {}classes: point at a line for its name", shown.size(),
                                 std::string_view(shown.size() < report.classes.size() ? "commonest " : "")));
  }
  return Format(R"(<div class="curves">{}{}</div><p class="legend">{}</p>)",
                Chart("precision-recall", "Recall", "Precision", lines(&ClassMetrics::precision_by_recall)),
                Chart("f1-confidence", "Confidence", "F1", f1), legend);
}

}  // namespace assay
