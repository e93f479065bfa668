#include "plan/plan.h"

#include <algorithm>

#include "base/error.h"
#include "plan/lowering.h"

namespace assay {
namespace {

// Integer arithmetic wraps and truncates, which floats would not. So only some operators take 8 bits.
enum class Types : uint8_t { kFloat, kFloatOr8Bit };

struct Rule {
  LowerFunction* lower;
  std::vector<std::string_view> ops;
  Types types = Types::kFloat;
};

// Returns null for an operator that has no lowering.
const Rule* RuleFor(std::string_view op) {
  static const std::vector<Rule> kRules = {
      {LowerActivation, {kActivationOp}},
      {LowerBatchNorm, {"BatchNormalization"}},
      {LowerBinary, {"Add", "Div", "Max", "Min", "Mul", "PRelu", "Sub", "Sum"}},
      {LowerCast, {"Cast"}},
      {LowerConcat, {"Concat"}, Types::kFloatOr8Bit},
      {LowerConv, {"Conv", "ConvTranspose"}},
      {LowerDepthToSpace, {"DepthToSpace"}, Types::kFloatOr8Bit},
      {LowerDequantize, {"DequantizeLinear"}},
      {LowerGather, {"Gather"}, Types::kFloatOr8Bit},
      {LowerGemm, {"Gemm"}},
      {LowerGlobalPool, {"GlobalAveragePool", "GlobalMaxPool"}},
      {LowerInstanceNorm, {"InstanceNormalization"}},
      {LowerLayerNorm, {"LayerNormalization"}},
      {LowerLinear, {kLinearOp}},
      {LowerMatMul, {"MatMul"}},
      {LowerPad, {"Pad"}, Types::kFloatOr8Bit},
      {LowerPool, {"AveragePool"}},
      {LowerPool, {"MaxPool"}, Types::kFloatOr8Bit},
      {LowerPow, {"Pow"}},
      {LowerQuantize, {"QuantizeLinear"}, Types::kFloatOr8Bit},
      {LowerReduce, {"ReduceL2", "ReduceMax", "ReduceMean", "ReduceMin", "ReduceSum"}},
      {LowerResize, {"Resize", "Upsample"}},
      {LowerSoftmax, {"Softmax"}},
      {LowerSpaceToDepth, {"SpaceToDepth"}, Types::kFloatOr8Bit},
      {LowerTile, {"Tile"}, Types::kFloatOr8Bit},
      {LowerView,
       {"Expand", "Flatten", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"},
       Types::kFloatOr8Bit},
  };
  const auto found =
      std::ranges::find_if(kRules, [&](const Rule& rule) { return std::ranges::count(rule.ops, op) > 0; });
  return found == kRules.end() ? nullptr : &*found;
}

void Lower(Planner& planner, const Node& node) {
  WithContext(node.Describe(), [&] {
    const Rule* rule = RuleFor(node.op);
    if (rule == nullptr) ThrowUnsupported("there is no kernel for this operator");
    if (node.outputs[0] == kNoValue) ThrowUnsupported("its first output is omitted");
    planner.graph().ShapeOf(node.outputs[0]);
    const DataType type = planner.graph().values[node.outputs[0]].type;
    if (rule->types == Types::kFloat && type != DataType::kFloat32) {
      ThrowUnsupported("there is no {} kernel for this operator", NameOf(type));
    }
    planner.Begin(node.name, node.half);
    WithAdvice("export the model again", [&] { rule->lower(planner, node); });
  });
}

}  // namespace

double FlopsOf(const Step& step) {
  const auto count = [](const Shape& shape) { return static_cast<double>(ElementCount(shape)); };
  if (const auto* conv = std::get_if<ConvOp>(&step.operation)) {
    const Shape& swept = conv->transposed ? step.inputs[0].shape() : step.output.shape();
    return 2 * count(conv->weights.shape()) * count({swept[0], swept[2], swept[3]});
  }
  if (!std::holds_alternative<MatMulOp>(step.operation)) return 0;
  return 2 * count(step.output.shape()) * count({step.inputs[0].shape().back()});
}

Plan MakePlan(const Graph& graph) {
  Planner planner(graph);
  for (const Node& node : graph.nodes) Lower(planner, node);
  return std::move(planner).Finish();
}

std::vector<std::string> ListUnplannable(const Graph& graph, std::vector<const Node*>* nodes) {
  std::vector<std::string> reasons;
  const auto attempt = [&](const auto& action) {
    try {
      action();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported) throw;
      reasons.emplace_back(error.what());
    }
  };
  Planner planner(graph);
  for (const Node& node : graph.nodes) {
    const size_t before = reasons.size();
    attempt([&] { Lower(planner, node); });
    if (nodes != nullptr && reasons.size() > before) nodes->push_back(&node);
  }
  if (reasons.empty()) attempt([&] { std::move(planner).Finish(); });
  return reasons;
}

}  // namespace assay
