#include "verify/report.h"

#include <algorithm>

#include "base/layout.h"
#include "engine/generate.h"
#include "tasks/scoring.h"
#include "verify/diagnosis.h"
#include "verify/differences.h"

namespace assay {
namespace {

constexpr std::string_view kStyle = R"(
.checks td { white-space: nowrap; } .checks td:last-child { white-space: pre-line; width: 100%; } .responses td:first-child { width: 30%; }
.pass { color: #17753a; } .warn { color: #9a6200; } .fail { color: #c1231b; font-weight: 600; } .skipped { color: #6b7483; }
.bar { display: inline-block; height: 10px; min-width: 1px; }
.model { fill: #3b6fc4; background: #3b6fc4; } .engine { background: #e08a1e; } .wrong { fill: #c1231b; }
svg text { font-size: 12px; fill: #566070; } .grid { stroke: #e2e6ec; } .limit { stroke: #c1231b; stroke-dasharray: 4 3; }
.samples { display: flex; flex-wrap: wrap; gap: 12px; } figure { margin: 0; width: 468px; max-width: 100%; }
figure img { width: 49%; margin-right: 1%; } figcaption { font-size: 13px; color: #566070; }
)";

std::string VerdictSection(const EngineInfo& info) {
  const Verdict& verdict = info.verdict;
  const std::string name = EscapeHtml(info.model);
  std::string html = Format(
      R"(<title>{0}: Assay's verdict</title></head><body><h1>{0} <span class="{1}">{2}</span></h1><p>Assay {3}{4}</p><table class="checks">)",
      name, verdict.passed() ? "pass" : "fail", verdict.passed() ? "passed" : "failed",
      EscapeHtml(verdict.version), verdict.target.empty() ? "" : ", on " + EscapeHtml(verdict.target));
  for (const Check& check : verdict.checks) {
    html += Format(R"(<tr><td class="{0}">{0}</td><td>{1}</td><td>{2}</td></tr>)", NameOf(check.status),
                   EscapeHtml(check.name), EscapeHtml(check.message));
  }
  return html + "</table>\n";
}

// The first picture in the tensor, with its range stretched to black and white.
std::optional<Picture> AsPicture(const Tensor& tensor, const PictureRecipe* recipe) {
  const Shape& shape = tensor.shape();
  const std::optional<int> axis =
      recipe != nullptr ? AxesOf(*recipe, shape.size()).height : PictureHeightAxis(shape);
  if (!axis) return std::nullopt;
  const std::vector<int64_t> strides = Layout::Dense(shape).strides;
  const int colors = *axis + 2 < std::ssize(shape) ? *axis + 2 : *axis - 1;
  Layout layout = {{shape[*axis], shape[*axis + 1], 3},
                   {strides[*axis], strides[*axis + 1], shape[colors] >= 3 ? strides[colors] : 0}};
  if (recipe != nullptr && recipe->color == Color::kBgr) layout = layout.Sliced(2, 2, 3, -1);

  const Tensor pixels = Materialize(tensor.As(DataType::kFloat32), layout);
  const Range range = RangeOf(pixels.values<float>());
  Tensor levels = pixels.Clone();
  for (float& value : levels.values<float>())
    value = 255 * (value - range.least) / (range.greatest - range.least);
  levels = levels.As(DataType::kUint8);
  const std::span<const uint8_t> bytes = levels.values<uint8_t>();
  return Picture{static_cast<int>(layout.shape[1]),
                 static_cast<int>(layout.shape[0]),
                 PixelFormat::kRgb,
                 {bytes.begin(), bytes.end()}};
}

std::string Figure(CheckContext& context, const OutputError& error) {
  const Sample& sample = context.samples.items[error.sample];
  const Recipe* recipe = context.model.recipe_or_null();
  const bool decodes = ScorerOf(recipe) != nullptr;
  NamedTensors expected = sample.answers;
  expected.insert(context.reference.answers()[error.sample].begin(),
                  context.reference.answers()[error.sample].end());
  const std::string sides =
      sample.answers.empty() ? " Model left, engine right." : " Recorded left, engine right.";
  std::string html = "<figure>";
  for (int shown = 0; const auto& [name, tensor] : sample.inputs) {
    const std::optional<Picture> picture = AsPicture(tensor, FindPictureInput(recipe, name));
    if (!picture || ++shown > 2) continue;
    const auto add = [&](const Picture& one, std::string_view what) {
      html += Format(R"(<img alt="{}" src="{}">)", EscapeHtml(what), EmbedPicture(one));
    };
    if (!decodes) {
      add(*picture, name);
      continue;
    }
    add(DrawResult(*picture, DecodeAtInputSize(*recipe, expected)), "The right result");
    add(DrawResult(*picture, DecodeAtInputSize(*recipe, context.answers()[error.sample])),
        "The engine's result");
  }
  return html + Format("<figcaption>{}: '{}' is off by {:.2g}.{}</figcaption></figure>",
                       EscapeHtml(sample.name), EscapeHtml(error.output), error.error, decodes ? sides : "");
}

// Against the source framework's answers, where the samples have them. Worst first.
std::vector<OutputError> SampleErrors(CheckContext& context) {
  std::vector<OutputError> errors;
  for (size_t i = 0; i < context.samples.items.size(); ++i) {
    const NamedTensors& recorded = context.samples.items[i].answers;
    errors.push_back(WorstErrorOf(context.model,
                                  {recorded.empty() ? &context.reference.answers()[i] : &recorded, 1},
                                  {&context.answers()[i], 1}));
    errors.back().sample = i;
  }
  std::ranges::stable_sort(errors, std::greater(), &OutputError::Share);
  return errors;
}

// A model that fails the gate may also fail here, and the page is needed most just then.
std::string Section(std::string_view title, std::string_view explanation,
                    const std::function<std::string()>& content) {
  const std::string heading = Format("<h2>{}</h2>", title);
  try {
    return Format("{}<p>{}</p>{}\n", heading, explanation, content());
  } catch (const Error& error) {
    return Format("{}<p>This could not be measured: {}</p>\n", heading, EscapeHtml(error.what()));
  }
}

}  // namespace

std::string FormatReport(const EngineInfo& info, CheckContext* context) {
  constexpr size_t kMostFigures = 4;
  std::string html = PageStart(kStyle) + VerdictSection(info);
  if (context == nullptr) return html + "</body></html>\n";

  html += Section("Error by layer",
                  "Each layer runs on the reference's own inputs, for the worst sample. Its error is shown "
                  "over what rounding allows.",
                  [&] {
                    return PlotLayerErrors(CompareLayers(
                        *context, context->samples.items[SampleErrors(*context)[0].sample].inputs));
                  });
  if (!context->responses.empty()) {
    html += Section("Sensitivity by input", "How far the output moves when only that input changes.",
                    [&] { return PlotResponses(context->responses); });
  }
  html += Section("Worst samples", "As the network sees them.", [&] {
    const std::vector<OutputError> errors = SampleErrors(*context);
    std::string figures;
    for (size_t i = 0; i < std::min(kMostFigures, errors.size()); ++i) figures += Figure(*context, errors[i]);
    return Format(R"(<div class="samples">{}</div>)", figures);
  });
  return html + "</body></html>\n";
}

std::string JoinReports(std::span<const std::pair<std::string, std::string>> headings_and_pages) {
  constexpr std::string_view kBody = "<body>";
  std::string html;
  for (const auto& [heading, page] : headings_and_pages) {
    const size_t start = page.find(kBody) + kBody.size();
    html += html.empty() ? page.substr(0, start) : "<hr>";
    html += Format("<h2>{}</h2>{}", EscapeHtml(heading), page.substr(start, page.rfind("</body>") - start));
  }
  return html + "</body></html>\n";
}

}  // namespace assay
