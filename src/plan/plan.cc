#include "plan/plan.h"

#include "base/error.h"
#include "plan/lowering.h"

namespace assay {
namespace {

// Integer arithmetic wraps and truncates, which floats would not. So only some operators take 8 bits.
enum class Types : uint8_t { kFloat, kFloatOr8Bit };

struct Rule {
  Lowering* lower;
  Types types = Types::kFloat;
};

const std::map<std::string_view, Rule>& Rules() {
  static const std::map<std::string_view, Rule> kRules = {
      {kActivationOp, {LowerActivation}},
      {kLinearOp, {LowerLinear}},
      {"Add", {LowerBinary}},
      {"AveragePool", {LowerPool}},
      {"BatchNormalization", {LowerBatchNorm}},
      {"Cast", {LowerCast}},
      {"Concat", {LowerConcat, Types::kFloatOr8Bit}},
      {"Conv", {LowerConv}},
      {"ConvTranspose", {LowerConv}},
      {"DepthToSpace", {LowerDepthToSpace, Types::kFloatOr8Bit}},
      {"DequantizeLinear", {LowerDequantize}},
      {"Div", {LowerBinary}},
      {"Expand", {LowerView, Types::kFloatOr8Bit}},
      {"Flatten", {LowerView, Types::kFloatOr8Bit}},
      {"Gather", {LowerGather, Types::kFloatOr8Bit}},
      {"Gemm", {LowerGemm}},
      {"GlobalAveragePool", {LowerGlobalPool}},
      {"GlobalMaxPool", {LowerGlobalPool}},
      {"Identity", {LowerView, Types::kFloatOr8Bit}},
      {"InstanceNormalization", {LowerInstanceNorm}},
      {"LayerNormalization", {LowerLayerNorm}},
      {"MatMul", {LowerMatMul}},
      {"Max", {LowerBinary}},
      {"MaxPool", {LowerPool, Types::kFloatOr8Bit}},
      {"Min", {LowerBinary}},
      {"Mul", {LowerBinary}},
      {"PRelu", {LowerBinary}},
      {"Pad", {LowerPad, Types::kFloatOr8Bit}},
      {"Pow", {LowerPow}},
      {"QuantizeLinear", {LowerQuantize, Types::kFloatOr8Bit}},
      {"ReduceL2", {LowerReduce}},
      {"ReduceMax", {LowerReduce}},
      {"ReduceMean", {LowerReduce}},
      {"ReduceMin", {LowerReduce}},
      {"ReduceSum", {LowerReduce}},
      {"Reshape", {LowerView, Types::kFloatOr8Bit}},
      {"Resize", {LowerResize}},
      {"Slice", {LowerView, Types::kFloatOr8Bit}},
      {"Softmax", {LowerSoftmax}},
      {"SpaceToDepth", {LowerSpaceToDepth, Types::kFloatOr8Bit}},
      {"Split", {LowerView, Types::kFloatOr8Bit}},
      {"Squeeze", {LowerView, Types::kFloatOr8Bit}},
      {"Sub", {LowerBinary}},
      {"Sum", {LowerBinary}},
      {"Tile", {LowerTile, Types::kFloatOr8Bit}},
      {"Transpose", {LowerView, Types::kFloatOr8Bit}},
      {"Unsqueeze", {LowerView, Types::kFloatOr8Bit}},
      {"Upsample", {LowerResize}},
  };
  return kRules;
}

void Lower(Planner& planner, const Node& node) {
  WithContext(node.Describe(), [&] {
    const auto rule = Rules().find(node.op);
    if (rule == Rules().end()) ThrowUnsupported("there is no kernel for it");
    if (node.outputs[0] == kNoValue) ThrowUnsupported("its first output is left out");
    planner.graph().ShapeOf(node.outputs[0]);
    const DataType type = planner.graph().values[node.outputs[0]].type;
    if (rule->second.types == Types::kFloat && type != DataType::kFloat32) {
      ThrowUnsupported("it computes in {}", NameOf(type));
    }
    planner.Begin(node.name, node.half);
    WithAdvice("export the model again", [&] { rule->second.lower(planner, node); });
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
