#include "verify/report.h"

#include <algorithm>
#include <cmath>

namespace assay {
namespace {

// From 0 to 1, between two powers of ten.
double LogPosition(double value, int least, int most) {
  return value > 0 ? std::clamp((std::log10(value) - least) / (most - least), 0.0, 1.0) : 0;
}

}  // namespace

std::string PlotLayerErrors(std::span<const LayerError> layers) {
  constexpr int kLeast = -4;
  constexpr int kMost = 1;
  constexpr double kLeft = 64;
  constexpr double kWidth = 880;
  constexpr double kBottom = 160;
  constexpr double kHeight = 150;
  const auto y_of = [](double share) { return kBottom - (kHeight * LogPosition(share, kLeast, kMost)); };

  std::string svg = R"(<svg viewBox="0 0 950 184" role="img" aria-label="Error by layer">)";
  for (int power = kLeast; power <= kMost; ++power) {
    const double share = std::pow(10, power);
    svg += Format(
        R"(<line class="{}" x1="{}" x2="{}" y1="{:.1f}" y2="{:.1f}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
        power == 0 ? "limit" : "grid", kLeft, kLeft + kWidth, y_of(share), y_of(share), kLeft - 6,
        y_of(share) + 4, power == 0 ? "allowed" : Format("{:g}", share));
  }
  const double step = kWidth / static_cast<double>(std::max<size_t>(layers.size(), 20));
  for (double x = kLeft; const LayerError& layer : layers) {
    const double top = std::min(y_of(layer.error / layer.allowed), kBottom - 1);
    svg += Format(
        R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"><title>{}: {} is off by {:.2g}, where {:.2g} is allowed</title></rect>)",
        layer.IsWithin() ? "model" : "wrong", x, top, 0.8 * step, kBottom - top, EscapeHtml(layer.layer),
        EscapeHtml(layer.tensor), layer.error, layer.allowed);
    x += step;
  }
  return svg +
         Format(
             R"(<text x="{}" y="178">{} layers, from input to output. Point at one for its name.</text></svg>)",
             kLeft, layers.size());
}

std::string PlotResponses(std::span<const Response> responses) {
  const auto bar = [](std::string_view side, double value) {
    return Format(R"(<div><span class="bar {}" style="width:{:.1f}%"></span> {} {:.3g}</div>)", side,
                  75 * LogPosition(value, -6, 2), side, value);
  };
  std::string table = R"(<table class="responses">)";
  for (const Response& response : responses) {
    table += Format("<tr><td>{}</td><td>{}{}</td></tr>", EscapeHtml(response.input),
                    bar("model", response.model), bar("engine", response.engine));
  }
  return table + "</table>";
}

}  // namespace assay
