#include "plan/plan.h"

#include <algorithm>

#include "base/error.h"
#include "graph/recurrence.h"
#include "plan/lowering.h"

namespace assay {
namespace {

// The types that an operator's first output may have.
enum class Types : uint8_t { kFloat, kAny };

struct Rule {
  LowerFunction* lower;
  std::vector<std::string_view> ops;
  Types types = Types::kFloat;
};

// Returns null for an operator that has no lowering.
const Rule* RuleFor(std::string_view op) {
  static const std::vector<Rule> kRules = {
      {LowerActivation, {kActivationOp}},
      {LowerArgMax, {"ArgMax", "ArgMin"}, Types::kAny},
      {LowerAttention, {kAttentionOp}},
      {LowerAxisNorm, {kAxisNormOp}},
      {LowerBatchNorm, {"BatchNormalization"}},
      {LowerBinary,
       {"Add", "And", "Div", "Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual", "Max", "Min", "Mul",
        "Or", "Sub", "Xor"},
       Types::kAny},
      {LowerBinary, {"PRelu", "Sum"}},
      {LowerCast, {"Cast", "CastLike"}, Types::kAny},
      {LowerClip, {"Clip"}, Types::kAny},
      {LowerConcat, {"Concat"}, Types::kAny},
      {LowerConv, {"Conv", "ConvTranspose"}},
      {LowerCumSum, {"CumSum"}, Types::kAny},
      {LowerDepthToSpace, {"DepthToSpace"}, Types::kAny},
      {LowerDequantize, {"DequantizeLinear"}},
      {LowerGather, {"Gather"}, Types::kAny},
      {LowerGatherElements, {"GatherElements"}, Types::kAny},
      {LowerGatherNd, {"GatherND"}, Types::kAny},
      {LowerGemm, {"Gemm"}},
      {LowerGlobalPool, {"GlobalAveragePool", "GlobalMaxPool"}},
      {LowerGridSample, {"GridSample"}},
      {LowerGroupNorm, {kGroupNormOp, "GroupNormalization", "InstanceNormalization"}},
      {LowerIntegerUnary, {"Abs", "Neg"}, Types::kAny},
      {LowerLayerNorm, {"LayerNormalization", "RMSNormalization"}},
      {LowerLinear, {kLinearOp}},
      {LowerMatMul, {"MatMul"}},
      {LowerMod, {"Mod"}, Types::kAny},
      {LowerPad, {"Pad"}, Types::kAny},
      {LowerPool, {"AveragePool"}},
      {LowerPool, {"MaxPool"}, Types::kAny},
      {LowerPow, {"Pow"}},
      {LowerPredicate, {"IsInf", "IsNaN", "Not"}, Types::kAny},
      {LowerQuantize, {"QuantizeLinear"}, Types::kAny},
      {LowerReduce, {"ReduceL2", "ReduceMean"}},
      {LowerReduce, {"ReduceMax", "ReduceMin", "ReduceSum"}, Types::kAny},
      {LowerResize, {"Resize", "Upsample"}, Types::kAny},
      {LowerSoftmax, {"Softmax"}},
      {LowerSpaceToDepth, {"SpaceToDepth"}, Types::kAny},
      {LowerTable, {kTableOp}},
      {LowerTernary, {kMulAddOp, "Where"}, Types::kAny},
      {LowerTile, {"Tile"}, Types::kAny},
      {LowerTopK, {"TopK"}, Types::kAny},
      {LowerView,
       {"Expand", "Flatten", "Identity", "Reshape", "Slice", "Split", "Squeeze", "Transpose", "Unsqueeze"},
       Types::kAny},
  };
  const auto found =
      std::ranges::find_if(kRules, [&](const Rule& rule) { return std::ranges::count(rule.ops, op) > 0; });
  return found == kRules.end() ? nullptr : &*found;
}

void Lower(Planner& planner, const Node& node) {
  WithContext(node.Describe(), [&] {
    // ExpandOperators leaves only the forms that are not supported, and this throws the reason.
    if (IsRecurrent(node)) ReadRecurrence(planner.graph(), node);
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
    planner.integers().Follow(node);
  });
}

}  // namespace

double FlopsOf(const Step& step) {
  const auto count = [](const Shape& shape) { return static_cast<double>(ElementCount(shape)); };
  if (const auto* conv = std::get_if<ConvOp>(&step.operation)) {
    const Shape& swept = conv->transposed ? step.inputs[0].shape() : step.output.shape();
    return 2 * count(conv->weights.shape()) * count({swept[0], swept[2], swept[3]});
  }
  if (std::holds_alternative<AttentionOp>(step.operation)) {
    const int64_t keys = step.inputs[1].shape().end()[-2];
    return 2 * (count(step.inputs[0].shape()) + count(step.output.shape())) * count({keys});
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
