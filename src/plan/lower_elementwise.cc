
#include "base/error.h"
#include "graph/affine.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

// A list as a constant that varies along one axis of `like`. A single value is the same everywhere.
View AlongAxis(Planner& planner, const Tensor& list, const View& like, int64_t axis) {
  if (list.size() == 1) return planner.Constant(list.Reshaped({}));
  const int index = NormalizeAxis(axis, like.layout.rank());
  if (list.shape() != Shape{like.shape()[index]}) {
    ThrowInvalid("it has {} parameters for an axis of length {}", ToString(list.shape()),
                 like.shape()[index]);
  }
  Shape shape(like.layout.rank(), 1);
  shape[index] = list.size();
  return planner.Constant(list.Reshaped(shape));
}

View QuantizationParameter(Planner& planner, const Node& node, size_t index, const View& like) {
  if (node.Int("block_size", 0) != 0) ThrowUnsupported("blocked quantisation is not supported");
  return AlongAxis(planner, ConstantOperand(planner.graph(), node, index), like, node.Int("axis", 1));
}

// Returns nullopt if the zero point differs by channel.
std::optional<float> SharedZeroPoint(const Graph& graph, const Node& node) {
  return node.Input(2) == kNoValue ? 0.0F : ScalarOf(graph, node.inputs[2]);
}

}  // namespace

void LowerActivation(Planner& planner, const Node& node) {
  planner.Unary(node.epilogue.activation, planner.Read(node.inputs[0]), node.outputs[0]);
}

void LowerBinary(Planner& planner, const Node& node) {
  static const std::map<std::string_view, BinaryKind> kKinds = {
      {"Add", BinaryKind::kAdd}, {"Sum", BinaryKind::kAdd},    {"Sub", BinaryKind::kSub},
      {"Mul", BinaryKind::kMul}, {"Div", BinaryKind::kDiv},    {"Min", BinaryKind::kMin},
      {"Max", BinaryKind::kMax}, {"PRelu", BinaryKind::kPRelu}};
  View result = planner.Read(node.inputs[0]);
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    const ValueId target = i + 1 == node.inputs.size() ? node.outputs[0] : kNoValue;
    result = planner.Binary(kKinds.at(node.op), result, planner.Read(node.inputs[i]), target);
  }
  planner.Define(node.outputs[0], result);
}

void LowerPow(Planner& planner, const Node& node) {
  const View base = planner.Read(node.inputs[0]);
  const std::optional<float> exponent = ScalarOf(planner.graph(), node.inputs[1]);
  View result;
  if (exponent == 2 || exponent == 3) {
    result = planner.Binary(BinaryKind::kMul, base, base);
    if (exponent == 3) result = planner.Binary(BinaryKind::kMul, result, base);
  } else if (exponent == 0.5F) {
    result = planner.Unary({Activation::kSqrt}, base);
  } else {
    ThrowUnsupported("its exponent is not 0.5, 2 or 3");
  }
  planner.Define(node.outputs[0], planner.Reshaped(result, planner.graph().ShapeOf(node.outputs[0])));
}

void LowerBatchNorm(Planner& planner, const Node& node) {
  const std::optional<Affine> affine = BatchNormAffine(planner.graph(), node);
  if (!affine) ThrowUnsupported("training mode and non-constant statistics are not supported");
  const View input = planner.Read(node.inputs[0]);
  const auto by_channel = [&](const std::vector<float>& values) {
    return AlongAxis(planner, Tensor::From({std::ssize(values)}, values), input, 1);
  };
  const View scaled = planner.Binary(BinaryKind::kMul, input, by_channel(affine->scale));
  planner.Binary(BinaryKind::kAdd, scaled, by_channel(affine->shift), node.outputs[0]);
}

// A cast to float needs no step, because the plan already holds 8-bit integers as floats.
void LowerCast(Planner& planner, const Node& node) {
  planner.Define(node.outputs[0], planner.Read(node.inputs[0]));
}

void LowerQuantize(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const float lowest = planner.graph().values[node.outputs[0]].type == DataType::kInt8 ? -128 : 0;
  const View steps = planner.Binary(BinaryKind::kDiv, input, QuantizationParameter(planner, node, 1, input));
  const std::optional<float> zero = SharedZeroPoint(planner.graph(), node);
  const Activation round = zero ? Activation{Activation::kRound, lowest - *zero, lowest + 255 - *zero}
                                : Activation{Activation::kRound, -kInfinity, kInfinity};
  View result = planner.Unary(round, steps);
  if (zero != 0)
    result = planner.Binary(BinaryKind::kAdd, result, QuantizationParameter(planner, node, 2, input));
  if (!zero) result = planner.Unary({Activation::kClamp, lowest, lowest + 255}, result);
  planner.Define(node.outputs[0], result);
}

void LowerDequantize(Planner& planner, const Node& node) {
  View steps = planner.Read(node.inputs[0]);
  if (SharedZeroPoint(planner.graph(), node) != 0) {
    steps = planner.Binary(BinaryKind::kSub, steps, QuantizationParameter(planner, node, 2, steps));
  }
  planner.Binary(BinaryKind::kMul, steps, QuantizationParameter(planner, node, 1, steps), node.outputs[0]);
}

}  // namespace assay
