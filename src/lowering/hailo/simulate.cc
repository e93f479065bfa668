#include "lowering/hailo/simulate.h"

#include <algorithm>

#include "base/text.h"
#include "lowering/hailo/cut.h"
#include "lowering/hailo/objections.h"
#include "lowering/hailo/parser_form.h"
#include "lowering/int8.h"
#include "verify/input_parts.h"

namespace assay {
namespace {

Check Refusal(const Findings& findings) {
  std::vector<std::string> lines;
  for (const Finding& finding : findings) lines.push_back(finding.message);
  return {"compiler", CheckStatus::kFail, Join(lines, "\n")};
}

// What the recipe's limits let a history scope, which generated samples do not show.
double SpanOfLimits(const Recipe& recipe, const std::string& input) {
  const PolicyRecipe& policy = recipe.policy;
  const auto value = policy.values.find(input);
  if (value == policy.values.end() || value->second.feed != Feed::kHistory || policy.low.empty() ||
      policy.high.empty())
    return 0;
  const std::vector<float>& spread = policy.normalization.std;
  double span = 0;
  for (size_t i = 0; i < std::max({policy.low.size(), policy.high.size(), spread.size()}); ++i) {
    span = std::max<double>(span, (policy.high[i % policy.high.size()] - policy.low[i % policy.low.size()]) /
                                      spread[i % spread.size()]);
  }
  return std::isfinite(span) ? span : 0;
}

// Raw actions make tokens hundreds of times as large as the frames', with which they must share a scale.
Findings FindRawInputs(const BoundModel& model, bool is_made_up) {
  constexpr double kWidestSpan = 64;
  const Manifest& manifest = model.manifest;
  const bool is_policy = model.recipe && model.recipe->task == Task::kPolicy;
  Findings findings;
  for (const TensorInfo& input : manifest.info.inputs) {
    const auto range = manifest.quantization.ranges.find(input.name);
    if (range == manifest.quantization.ranges.end() || IsPictureInput(model, input.name) ||
        (!is_policy && manifest.info.inputs.size() == 1))
      continue;
    const auto [low, high] = range->second;
    const double span =
        std::max<double>(std::max(high, 0.0F) - std::min(low, 0.0F),
                         is_policy && is_made_up ? SpanOfLimits(*model.recipe, input.name) : 0);
    if (span <= kWidestSpan) continue;
    findings.push_back(Fail("'{}' spans {:.0f}, as raw actions do, so one 8-bit step is {:.2g}, and the "
                            "other inputs are lost "
                            "beside it.\nNormalise them: train on (action - mean) / std, and give the recipe "
                            "that mean and std.",
                            input.name, span, span / UINT8_MAX)
                           .About(input.name));
  }
  return findings;
}

}  // namespace

std::optional<Check> SimulateNpu(BoundModel& model, const BuildOptions& options, int threads,
                                 const Progress& progress) {
  const Graph& fixed = model.fixed;
  const std::set<ValueId> left_to_host = LeftToHost(model);
  NpuPlan plan = {.stages = CutForNpu(model, left_to_host),
                  .objections = CompilerObjections(fixed, left_to_host)};
  if (plan.stages.empty()) {
    plan.objections.push_back(Fail("no layer of the model is left for the NPU"));
    return Refusal(plan.objections);
  }
  plan.graph =
      ExtractSubgraph(fixed, fixed.FindAll(plan.stages[0].inputs), fixed.FindAll(plan.stages[0].outputs));
  Findings unfit = StreamObjections(plan.graph);
  std::ranges::move(OpsetObjections(plan.graph), std::back_inserter(unfit));
  if (!unfit.empty()) {
    plan.objections.insert(plan.objections.end(), unfit.begin(), unfit.end());
    return Refusal(plan.objections);
  }
  plan.objections.push_back(Pass("nothing is known that Hailo's compiler would refuse{}",
                                 plan.stages.size() == 1 ? ""
                                                         : Format("; the host takes over after {}",
                                                                  QuotedList(plan.stages[0].outputs))));
  model.npu = std::move(plan);
  if (std::optional<Check> failure = LowerToInt8(model, options, Int8Scope::kThroughout, threads, progress))
    return failure;

  model.npu->raw_inputs = FindRawInputs(model, options.samples.empty());
  return std::nullopt;
}

}  // namespace assay
