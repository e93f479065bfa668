#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/affine.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

bool HoldsFloats(const Planner& planner, ValueId value) {
  return planner.graph().values[value].type == DataType::kFloat32;
}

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

void LowerTable(Planner& planner, const Node& node) {
  planner.Elementwise(TableOp{node.Get<Tensor>("table")}, planner.Read(node.inputs[0]), node.outputs[0]);
}

// For floats these are activations. Subtracting from 0 never gives -0, as negating would.
void LowerIntegerUnary(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  if (node.op == "Abs") {
    planner.Unary({Activation::kAbs}, input, node.outputs[0]);
  } else {
    planner.Binary(BinaryKind::kSub, planner.Scalar(0), input, node.outputs[0]);
  }
}

void LowerPredicate(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const auto equals = [&](float value, ValueId result) {
    return planner.Binary(BinaryKind::kEqual, input, planner.Scalar(value), result);
  };
  // Nothing equals NaN.
  const auto infinity = [&](std::string_view attribute, float value) {
    return equals(node.Int(attribute, 1) != 0 ? value : NAN, kNoValue);
  };
  if (node.op == "Not") {
    equals(0, node.outputs[0]);
  } else if (node.op == "IsNaN") {
    planner.Binary(BinaryKind::kNotEqual, input, input, node.outputs[0]);
  } else {
    const View above = infinity("detect_positive", kInfinity);
    planner.Binary(BinaryKind::kMax, above, infinity("detect_negative", -kInfinity), node.outputs[0]);
  }
}

void LowerBinary(Planner& planner, const Node& node) {
  using enum BinaryKind;
  static const std::map<std::string_view, BinaryKind> kKinds = {{"Add", kAdd},
                                                                {"Sum", kAdd},
                                                                {"Sub", kSub},
                                                                {"Mul", kMul},
                                                                {"Div", kDiv},
                                                                {"Min", kMin},
                                                                {"Max", kMax},
                                                                {"PRelu", kPRelu},
                                                                {"And", kMin},
                                                                {"Or", kMax},
                                                                {"Xor", kNotEqual},
                                                                {"Equal", kEqual},
                                                                {"Less", kLess},
                                                                {"Greater", kLess},
                                                                {"LessOrEqual", kLessOrEqual},
                                                                {"GreaterOrEqual", kLessOrEqual}};
  std::vector<ValueId> operands = node.inputs;
  if (node.op.starts_with("Greater")) std::ranges::reverse(operands);
  // An integer product is whole already, but could be -0.
  const bool truncates = (node.op == "Div" || node.op == "Mul") && !HoldsFloats(planner, node.outputs[0]);
  View result = planner.Read(operands[0]);
  for (size_t i = 1; i < operands.size(); ++i) {
    const ValueId target = i + 1 == operands.size() && !truncates ? node.outputs[0] : kNoValue;
    result = planner.Binary(kKinds.at(node.op), result, planner.Read(operands[i]), target);
  }
  planner.Define(node.outputs[0], truncates ? planner.Unary({Activation::kTruncate}, result) : result);
}

void LowerMod(Planner& planner, const Node& node) {
  if (HoldsFloats(planner, node.outputs[0])) ThrowUnsupported("there is no float32 kernel for this operator");
  const View dividend = planner.Read(node.inputs[0]);
  const View divisor = planner.Read(node.inputs[1]);
  const View quotient = planner.Unary({node.Int("fmod", 0) != 0 ? Activation::kTruncate : Activation::kFloor},
                                      planner.Binary(BinaryKind::kDiv, dividend, divisor));
  planner.Binary(BinaryKind::kSub, dividend, planner.Binary(BinaryKind::kMul, quotient, divisor),
                 node.outputs[0]);
}

// For integers, and for computed bounds. Any other Clip is an activation.
void LowerClip(Planner& planner, const Node& node) {
  View result = planner.Read(node.inputs[0]);
  if (node.Input(1) != kNoValue)
    result = planner.Binary(BinaryKind::kMax, result, planner.Read(node.inputs[1]));
  if (node.Input(2) != kNoValue)
    result = planner.Binary(BinaryKind::kMin, result, planner.Read(node.inputs[2]));
  const Shape& shape = planner.graph().ShapeOf(node.outputs[0]);
  if (ElementCount(result.shape()) != ElementCount(shape)) ThrowInvalid("its bounds are not single numbers");
  planner.Define(node.outputs[0], planner.Reshaped(result, shape));
}

void LowerTernary(Planner& planner, const Node& node) {
  const TernaryKind kind = node.op == "Where" ? TernaryKind::kSelect : TernaryKind::kMulAdd;
  planner.Ternary({kind, node.epilogue.activation}, planner.Read(node.inputs[0]),
                  planner.Read(node.inputs[1]), planner.Read(node.inputs[2]), node.outputs[0]);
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
  planner.Ternary({TernaryKind::kMulAdd, node.epilogue.activation}, input, by_channel(affine->scale),
                  by_channel(affine->shift), node.outputs[0]);
}

// Most casts need no step, because the plan holds every type as floats.
void LowerCast(Planner& planner, const Node& node) {
  if (node.Has(kNeedsHalfRounding))
    ThrowUnsupported("a cast between float16 and integers depends on float16's own rounding");
  const View input = planner.Read(node.inputs[0]);
  if (planner.graph().values[node.outputs[0]].type == DataType::kBool) {
    planner.Binary(BinaryKind::kNotEqual, input, planner.Scalar(0), node.outputs[0]);
  } else if (HoldsFloats(planner, node.inputs[0]) && !HoldsFloats(planner, node.outputs[0])) {
    planner.Unary({Activation::kTruncate}, input, node.outputs[0]);
  } else {
    planner.Define(node.outputs[0], input);
  }
}

void LowerQuantize(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const DataType type = planner.graph().values[node.outputs[0]].type;
  if (SizeOf(type) != 1) ThrowUnsupported("there is no {} kernel for this operator", NameOf(type));
  const float lowest = type == DataType::kInt8 ? -128 : 0;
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
