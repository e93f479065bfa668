#include <algorithm>
#include <cmath>

#include "base/difference.h"
#include "base/text.h"
#include "tasks/scoring.h"
#include "verify/checks/checks.h"
#include "verify/diagnosis.h"
#include "verify/differences.h"
#include "verify/tracing.h"

namespace assay {
namespace {

std::string Diagnose(CheckContext& context, size_t sample) {
  if (const auto mistake = FindMistake(context, sample, context.answers()[sample])) {
    return Format("The model gives the engine's answer if {}.", *mistake);
  }
  return DescribeFirstWrongLayer(context, context.samples.items[sample].inputs);
}

std::optional<Finding> FindNan(CheckContext& context, const std::string& output) {
  for (size_t i = 0; i < context.samples.items.size(); ++i) {
    const Sample& sample = context.samples.items[i];
    const Tensor& expected = context.reference.answers()[i].at(output);
    if (IsBroken(expected)) {
      return Fail("the model itself gives {} in '{}' on {}.\n{}{}", HasNan(expected) ? "NaN" : "an infinity",
                  output, sample.name, context.reference.DescribeFirstBroken(sample.inputs),
                  context.samples.generated
                      ? " If its inputs have a limited range, give real ones with --samples."
                      : "");
    }
    const Tensor& actual = context.answers()[i].at(output);
    if (expected.shape() != actual.shape()) {
      return Fail("'{}' has shape {} on {}, where the model's has {}", output, ToString(actual.shape()),
                  sample.name, ToString(expected.shape()));
    }
    if (std::isinf(LargestDifference(expected, actual))) {
      return Fail("the engine and the model differ by a NaN or an infinity in '{}' on {}.\n{}", output,
                  sample.name, DescribeFirstWrongLayer(context, sample.inputs));
    }
  }
  return std::nullopt;
}

std::string ExplainMovement(const Graph& graph, const std::string& output) {
  for (const Node& node : graph.nodes) {
    const bool chooses =
        node.op == "TopK" || node.op == "ArgMax" || node.op == "ArgMin" || node.op == "NonMaxSuppression";
    if (chooses && std::ranges::any_of(node.outputs, [&](ValueId id) {
          return id != kNoValue && Reaches(graph, id, {graph.Find(output)});
        }))
      return Format("{} chooses by score, and scores that nearly tie change places", node.Describe());
  }
  return "the model is ill-conditioned";
}

std::optional<Finding> EndToEnd(CheckContext& context, const std::string& output) {
  const Answers& expected = context.reference.answers();
  const OutputError found = ErrorOf(context.model, output, expected, context.answers());
  if (found.IsWithin()) return std::nullopt;
  const double movement = ErrorOf(context.model, output, expected, context.disturbed_answers()).error;
  if (movement > found.allowed && std::isfinite(movement) && found.error <= 4 * movement) {
    return Warn(
        "'{}' differs from the model's by {:.2g}, above {:.0e}.\nBut {}: input noise of 1e-6 moves it by "
        "{:.2g}.",
        output, found.error, found.allowed, ExplainMovement(context.model.fixed, output), movement);
  }
  return Fail("'{}' differs from the model's by {:.2g} on {}, where {:.0e} is allowed.\n{}", output,
              found.error, context.samples.items[found.sample].name, found.allowed,
              Diagnose(context, found.sample));
}

// End to end, the order of summation alone moves such a model by more than many a real fault would.
Finding LayerByLayer(CheckContext& context) {
  constexpr size_t kMostSamples = 2;
  const size_t samples = std::min(kMostSamples, context.samples.items.size());
  int64_t count = 0;
  for (const Sample& sample : std::span(context.samples.items).first(samples)) {
    const std::vector<LayerError> layers = CompareLayers(context, sample.inputs);
    count = std::ssize(layers);
    const auto wrong = std::ranges::find_if_not(layers, &LayerError::IsWithin);
    if (wrong == layers.end()) continue;
    return Fail("{} is wrong on {}: '{}' is off by {:.2g}, where rounding allows {:.2g}", wrong->layer,
                sample.name, wrong->tensor, wrong->error, wrong->allowed)
        .About(wrong->tensor);
  }
  return Pass("each of {} is within {} rounding of the model's, on {}.\nEnd to end, that adds up to {:.2g}.",
              Counted(count, "layer"), context.reference.rounding() == Rounding::kFloat16 ? "FP16" : "8-bit",
              context.samples.Describe(samples),
              WorstErrorOf(context.model, context.reference.answers(), context.answers()).error);
}

// Right layers can still be wired wrongly, which shows as a difference far beyond any rounding.
std::optional<Finding> Miswired(CheckContext& context, const std::string& output) {
  constexpr double kGross = 0.1;
  const OutputError found = ErrorOf(context.model, output, context.reference.answers(), context.answers());
  if (found.error <= kGross) return std::nullopt;
  const double movement =
      ErrorOf(context.model, output, context.reference.answers(), context.disturbed_answers()).error;
  if (found.error <= 4 * movement) return std::nullopt;
  return Fail("'{}' differs from the model's by {:.2g} on {}, where rounding moves it by {:.2g}.\n{}", output,
              found.error, context.samples.items[found.sample].name, movement,
              Diagnose(context, found.sample));
}

// Where results are decoded, it is they that must agree.
std::optional<Finding> InHalf(CheckContext& context, const std::string& output) {
  const std::optional<Recipe>& recipe = context.model.recipe;
  if (recipe && ScorerOf(&*recipe) != nullptr && recipe->outputs.contains(output)) return std::nullopt;
  const OutputError found = ErrorOf(context.model, output, context.reference.answers(), context.answers());
  const double allowed = AllowedWhenRounded(context.rounding());
  if (found.error <= allowed) return std::nullopt;
  return Fail("'{}' differs from the model's by {:.2g} on {}, where {} is allowed {:.0e}.\n{}", output,
              found.error, context.samples.items[found.sample].name, context.HalfName(), allowed,
              Diagnose(context, found.sample));
}

// What 8 bits cost is for the precision check to judge. Here the kernels must add little to it.
Findings AgainstSimulation(CheckContext& context) {
  Findings findings;
  double worst = 0;
  for (const TensorInfo& output : context.model.signature.outputs) {
    if (const std::optional<Finding> finding = FindNan(context, output.name))
      return {finding->About(output.name)};
    const OutputError found =
        ErrorOf(context.model, output.name, context.reference.answers(), context.answers());
    const double rounding =
        ErrorOf(context.model, output.name, context.reference.answers(), context.disturbed_answers()).error;
    worst = std::max(worst, found.error);
    if (found.IsWithin() || found.error <= 4 * rounding) continue;
    findings.push_back(Fail("'{}' differs from the model's by {:.2g} on {}, where simulated 8-bit rounding "
                            "moves it by {:.2g}",
                            output.name, found.error, context.samples.items[found.sample].name, rounding)
                           .About(output.name));
  }
  findings.push_back(Pass("finite, and within {:.1e} of the model, as simulated 8-bit rounding is, on {}",
                          worst, context.samples.Describe(context.samples.items.size())));
  return findings;
}

Findings Compare(CheckContext& context) {
  if (context.IsQuantized()) return AgainstSimulation(context);
  const bool is_float = context.reference.rounding() == Rounding::kFloat32;
  Findings findings;
  for (const TensorInfo& output : context.model.signature.outputs) {
    std::optional<Finding> finding = FindNan(context, output.name);
    if (!finding && context.ComputesInHalf()) finding = InHalf(context, output.name);
    if (!finding && !context.ComputesInHalf())
      finding = is_float ? EndToEnd(context, output.name) : Miswired(context, output.name);
    if (finding) findings.push_back(finding->About(output.name));
  }
  if (!findings.empty()) return findings;
  if (!is_float && !context.ComputesInHalf()) return {LayerByLayer(context)};
  const OutputError worst = WorstErrorOf(context.model, context.reference.answers(), context.answers());
  if (context.ComputesInHalf())
    return {Pass("finite, and within {:.1e} of the model in {}, on {}", worst.error, context.HalfName(),
                 context.samples.Describe(context.samples.items.size()))};
  return {Pass("within {:.1e} of the model, where {:.0e} is allowed, on {}", worst.error, worst.allowed,
               context.samples.Describe(context.samples.items.size()))};
}

}  // namespace

Findings CheckParity(CheckContext& context) {
  Reference& reference = context.reference;
  if (context.rounding() == Rounding::kFloat32) {
    const OutputError worst = WorstErrorOf(context.model, reference.answers(), context.answers());
    // Where noise moves the model as far, there is no disagreement to settle.
    if (!worst.IsWithin() &&
        worst.error >
            ErrorOf(context.model, worst.output, reference.answers(), context.disturbed_answers()).error)
      reference.Reconsider(context.samples.items[worst.sample].inputs);
  }
  Findings findings = Compare(context);
  std::vector<std::string> nodes;
  for (const auto& [output, node] : reference.overruled()) nodes.push_back(node);
  if (!nodes.empty()) {
    findings.back().message += Format(
        "\nONNX Runtime can depart from ONNX's specification at {}, so the reference computes that from the "
        "specification.",
        Join(FirstFew(nodes, 2), ", "));
  }
  return findings;
}

}  // namespace assay
