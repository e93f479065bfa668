#include <algorithm>
#include <cmath>

#include "base/difference.h"
#include "base/element_type.h"
#include "base/text.h"
#include "graph/affine.h"
#include "graph/operands.h"
#include "verify/checks/checks.h"

namespace assay {
namespace {

std::optional<std::string_view> TrainingFault(const Graph& graph, const Node& node) {
  if (node.op == "Dropout" && node.Input(2) != kNoValue && ScalarOf(graph, node.inputs[2]) != 0 &&
      ScalarOf(graph, node.Input(1)) != 0) {
    return "is in training mode, so it drops values at random: call model.eval() before exporting, and give "
           "F.dropout training=self.training";
  }
  if (node.op == "BatchNormalization" && (node.Int("training_mode", 0) != 0 || node.Output(1) != kNoValue)) {
    return "is in training mode, so it uses each batch's own statistics: call model.eval() before exporting";
  }
  if (node.op.starts_with("Random") || node.op == "Bernoulli" || node.op == "Multinomial") {
    return "draws random numbers, so no two runs agree: call model.eval() before exporting, or make the "
           "noise an input";
  }
  return std::nullopt;
}

// An infinity has its uses as a mask or a bound, but none as a weight.
void FindBadWeights(const Graph& graph, const Node& node, Findings& findings) {
  const bool multiplies = IsHeavy(node) || node.op.ends_with("Normalization") || node.op == "Mul" ||
                          node.op == "PRelu" || node.op.ends_with("uantizeLinear");
  for (const ValueId id : node.inputs) {
    const Tensor* constant = graph.ConstantOf(id);
    if (constant == nullptr || !IsFloat(constant->type())) continue;
    const Tensor floats = constant->As(DataType::kFloat32);
    if (AllFinite(floats.values<float>()) || (!multiplies && !HasNan(floats))) continue;
    const std::string& name = graph.values[id].name;
    findings.push_back(
        Fail(
            "the weight '{}' of {} holds {}: training diverged, or the weights overflowed or were not loaded",
            name, node.Describe(), HasNan(floats) ? "NaN" : "an infinity")
            .About(name));
  }
}

std::optional<Finding> BatchNormFault(const Graph& graph, const Node& node) {
  constexpr float kTinyVariance = 1e-3F;
  constexpr float kLargeGain = 20;
  std::optional<Affine> affine = BatchNormAffine(graph, node);
  if (!affine) return std::nullopt;
  const Tensor variances = ConstantOperand(graph, node, 4).As(DataType::kFloat32);
  const Range range = RangeOf(variances.values<float>());
  if (range.least + node.Get("epsilon", 1e-5F) <= 0)
    return Fail("{} has a variance of {:.2g}, which cannot be", node.Describe(), range.least);
  for (float& gain : affine->scale) gain = std::abs(gain);
  const auto gaining = std::ranges::count_if(affine->scale, [](float gain) { return gain > kLargeGain; });
  if (range.greatest > kTinyVariance || 2 * gaining <= std::ssize(affine->scale)) return std::nullopt;
  return Warn("{} has collapsed statistics, as after training on blank pictures: no variance is above {:.2g}",
              node.Describe(), range.greatest);
}

std::optional<Finding> Explosion(CheckContext& context) {
  // Networks on raw pixels reach a few thousand, and FP16 ends at 65504.
  constexpr double kLarge = 2e4;
  constexpr double kGrowth = 1000;
  constexpr float kMaskValue = -1e38F;  // transformers masks attention with the least float.
  double input_peak = 1;
  for (const auto& [name, tensor] : context.samples.items[0].inputs)
    input_peak = std::max(input_peak, PeakOf(tensor));
  const std::vector<Observed>& activations = context.reference.activations();
  // In an 8-bit graph every node is seen, attention masks too, and those are large downwards on purpose.
  const bool sees_masks = context.reference.rounding() == Rounding::kEightBit;
  const auto first = std::ranges::find_if(activations, [&](const Observed& one) {
    const bool is_masked = sees_masks || one.range.least < kMaskValue;
    return (is_masked ? one.range.greatest : one.Peak()) > std::max(kLarge, kGrowth * input_peak);
  });
  if (first == activations.end()) return std::nullopt;
  return Warn(
      "activations explode, from {:.3g} at the inputs to {:.3g} at {}, as they do after batch norm was "
      "trained on blank pictures.\nFloat copes with that, but FP16 and 8 bits may not.",
      input_peak, first->Peak(), first->layer);
}

}  // namespace

Findings CheckStructure(CheckContext& context) {
  // The graph as given has the weights' own names, and the fixed one the constants that exporters compute.
  const Graph& graph = context.model.graph;
  Findings findings;
  for (const Node& node : graph.nodes) FindBadWeights(graph, node, findings);
  for (const Node& node : context.model.fixed.nodes) {
    if (const auto fault = TrainingFault(context.model.fixed, node))
      findings.push_back(Fail("{} {}", node.Describe(), *fault).About(node.name));
    if (const auto fault = BatchNormFault(context.model.fixed, node))
      findings.push_back(fault->About(node.name));
  }
  if (std::ranges::count(findings, CheckStatus::kFail, &Finding::status) > 0) return findings;
  // Healthy networks have the odd layer of small variances, behind small weights. A collapse has them
  // throughout.
  const auto norms = std::ranges::count(context.model.fixed.nodes, "BatchNormalization", &Node::op);
  if (2 * std::ssize(findings) < norms) findings.clear();
  if (const std::optional<Finding> explosion = Explosion(context)) findings.push_back(*explosion);
  findings.push_back(
      Pass("{}, with finite weights and no training operators", Counted(std::ssize(graph.nodes), "node")));
  return findings;
}

}  // namespace assay
