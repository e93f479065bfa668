// HailoDevice::Simulate: cuts the model, lists the compiler's objections, and lowers the NPU's part to 8
// bits.
#include <algorithm>

#include "base/cores.h"
#include "base/text.h"
#include "lowering/hailo/cut.h"
#include "lowering/hailo/device.h"
#include "lowering/hailo/objections.h"
#include "lowering/lowering.h"
#include "verify/input_structure.h"
#include "verify/tracing.h"

namespace assay {
namespace {

Lowering Refusal(Findings findings, const Findings& more) {
  findings.insert(findings.end(), more.begin(), more.end());
  std::vector<std::string> lines;
  for (const Finding& finding : findings) lines.push_back(finding.message);
  return {.failure = Check{"compiler", CheckStatus::kFail, Join(lines, "\n")}};
}

// What the recipe's limits let a history scope, which generated samples do not show.
double SpanOfLimits(const Recipe& recipe, const std::string& input) {
  const OutputRecipe& action = recipe.outputs.begin()->second;
  if (recipe.inputs.at(input).feed != Feed::kHistory || action.low.empty() || action.high.empty()) return 0;
  const std::vector<float>& spread = action.normalization.std;
  double span = 0;
  for (size_t i = 0; i < std::max({action.low.size(), action.high.size(), spread.size()}); ++i) {
    if (spread[i % spread.size()] == 0) continue;
    span = std::max<double>(span, (action.high[i % action.high.size()] - action.low[i % action.low.size()]) /
                                      spread[i % spread.size()]);
  }
  return std::isfinite(span) ? span : 0;
}

// Raw actions make tokens hundreds of times as large as the frames', with which they must share a scale.
Findings FindRawInputs(const BoundModel& model, const Quantization& quantization, bool is_made_up) {
  constexpr double kWidestSpan = 64;
  const bool is_policy = HasState(model.recipe_or_null());
  Findings findings;
  for (const TensorInfo& input : model.signature.inputs) {
    const auto range = quantization.ranges.find(input.name);
    if (range == quantization.ranges.end() || IsPictureInput(model, input.name) ||
        (!is_policy && model.signature.inputs.size() == 1))
      continue;
    const auto [low, high] = range->second;
    const double span =
        std::max<double>(std::max(high, 0.0F) - std::min(low, 0.0F),
                         is_policy && is_made_up ? SpanOfLimits(*model.recipe, input.name) : 0);
    if (span <= kWidestSpan) continue;
    findings.push_back(Fail("'{}' spans {:.0f}, as raw actions do, so one 8-bit step is {:.2g}, and the "
                            "other inputs are lost beside it.\nNormalise them: train on (action - mean) / "
                            "std, and give the recipe that mean and std.",
                            input.name, span, span / UINT8_MAX)
                           .About(input.name));
  }
  return findings;
}

}  // namespace

Lowering HailoDevice::Simulate(const BoundModel& model, const BuildOptions& options,
                               const Progress& progress) const {
  const std::set<ValueId> left_to_host = LeftToHost(model);
  const std::vector<StageInfo> stages = CutForNpu(model, left_to_host);
  Findings objections = CompilerObjections(model.fixed, left_to_host);
  if (stages.empty()) return Refusal(objections, {Fail("no layer of the model is left for the NPU")});
  const Graph part = NpuPart(model.fixed, stages);
  Findings unfit = StreamObjections(part);
  std::ranges::move(OpsetObjections(part), std::back_inserter(unfit));
  if (!unfit.empty()) return Refusal(objections, unfit);
  objections.push_back(Pass(
      "nothing is known that Hailo's compiler would refuse{}",
      stages.size() == 1 ? "" : Format("; the host takes over after {}", QuotedList(stages[0].outputs))));
  if (std::ranges::any_of(model.fixed.nodes, Quantizes))
    ThrowUnsupported(
        "the model is quantised already, so Hailo's compiler needs the float one that it came from");

  Lowering lowering =
      LowerToInt8(model,
                  {.samples = options.samples,
                   .max_drop = options.max_drop,
                   .scope = Int8Scope::kThroughout,
                   .part = &part,
                   .advice = "The model does not survive an NPU's 8 bits as it is. Give more samples, or "
                             "retrain; a larger --max-drop lets Hailo's optimiser try.",
                   .threads = ThreadCount(options.threads)},
                  progress);
  lowering.device_stages = stages;
  lowering.findings["compiler"] = objections;
  lowering.findings["ranges"] =
      FindRawInputs(model, lowering.precision.quantization, options.samples.empty());
  lowering.findings["streams"] = {Skip(
      "the HEF's scales are audited where HailoRT is: on the board, by `assay verify` and at each load")};
  return lowering;
}

}  // namespace assay
