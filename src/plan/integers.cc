#include "plan/integers.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/element_type.h"
#include "base/error.h"
#include "graph/operands.h"

namespace assay {
namespace {

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

double Magnitude(const Range& range) { return std::max(-range.low, range.high); }
bool IsSmall(const Range& range) { return Magnitude(range) <= kLargestExactInteger; }
bool IsWithin(const Range& inner, const Range& outer) {
  return inner.low >= outer.low && inner.high <= outer.high;
}

Range RangeOfType(DataType type) {
  if (type == DataType::kFloat32 || SizeOf(type) == 0) return {};
  return VisitType(type, []<typename T>(T) {
    return Range{static_cast<double>(std::numeric_limits<T>::lowest()),
                 static_cast<double>(std::numeric_limits<T>::max()), sizeof(T) <= 2};
  });
}

Range Product(const Range& a, const Range& b) {
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return {low, high};
}

Range Larger(const Range& a, const Range& b) {
  return {std::max(a.low, b.low), std::max(a.high, b.high), a.is_exact && b.is_exact};
}

Range Smaller(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::min(a.high, b.high), a.is_exact && b.is_exact};
}

Range Either(const Range& a, const Range& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), a.is_exact && b.is_exact};
}

}  // namespace

Range IntegerRanges::Of(ValueId value) const {
  if (const auto found = ranges_.find(value); found != ranges_.end()) return found->second;
  const Tensor* constant = graph_.ConstantOf(value);
  if (constant == nullptr || constant->type() == DataType::kFloat32)
    return RangeOfType(graph_.values[value].type);
  if (constant->size() == 0) return {0, 0};
  const Tensor numbers = constant->As(DataType::kFloat64);
  const auto [low, high] = std::ranges::minmax(numbers.values<double>());
  return {low, high, IsSmall({low, high})};
}

Range IntegerRanges::Small(ValueId value) const {
  const Range range = Of(value);
  if (!IsSmall(range)) {
    ThrowUnsupported(
        "the integers in '{}' could be beyond {}, the limit for exact arithmetic: clamp them in the model "
        "first, or make a mask a bool or a float",
        graph_.values[value].name, kLargestExactInteger);
  }
  return range;
}

void IntegerRanges::RequireExact(ValueId value) const {
  if (!Of(value).is_exact) Small(value);
}

// For an operator whose every result is one of its operands' elements.
Range IntegerRanges::Selected(const Node& node) const {
  if (node.op == "Where") return Either(Of(node.inputs[1]), Of(node.inputs[2]));
  Range range = Of(node.inputs[0]);
  if (node.op == "Pad") return Either(range, node.Input(2) == kNoValue ? Range{0, 0} : Of(node.inputs[2]));
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue) continue;
    if (node.op == "Concat") range = Either(range, Of(node.inputs[i]));
    if (node.op == "Max" || (node.op == "Clip" && i == 1)) range = Larger(range, Of(node.inputs[i]));
    if (node.op == "Min" || (node.op == "Clip" && i == 2)) range = Smaller(range, Of(node.inputs[i]));
  }
  return range;
}

Range IntegerRanges::Computed(const Node& node) const {
  const Range a = Small(node.inputs[0]);
  if (node.op == "Neg") return {-a.high, -a.low};
  if (node.op == "Abs") return {0, Magnitude(a)};
  if (node.op == "ReduceSum" || node.op == "CumSum") {
    const Shape& shape = graph_.ShapeOf(node.inputs[0]);
    const int64_t terms = node.op == "CumSum"
                              ? std::ranges::max(shape)
                              : ElementCount(shape) / ElementCount(graph_.ShapeOf(node.outputs[0]));
    return Product(a, {0, static_cast<double>(terms)});
  }
  const Range b = Small(node.inputs[1]);
  if (node.op == "Add") return {a.low + b.low, a.high + b.high};
  if (node.op == "Sub") return {a.low - b.high, a.high - b.low};
  if (node.op == "Mul") return Product(a, b);
  if (b.low <= 0 && b.high >= 0) ThrowUnsupported("its integer divisor could be 0");
  if (node.op == "Mod") return {a.low >= 0 && b.low > 0 ? 0 : 1 - Magnitude(b), Magnitude(b) - 1};
  const Range quotient = Product(a, {1 / b.high, 1 / b.low});
  return {std::floor(quotient.low), std::ceil(quotient.high)};
}

Range IntegerRanges::Cast(const Node& node) const {
  const Range from = Of(node.inputs[0]);
  if (graph_.values[node.inputs[0]].type != DataType::kFloat32) return from;
  const Range whole = {std::trunc(from.low), std::trunc(from.high)};
  // Runtimes wrap a float that is too large for 8 or 16 bits. What they do for wider types is undefined.
  const DataType type = graph_.values[node.outputs[0]].type;
  if (type != DataType::kInt32 && type != DataType::kInt64) return whole;
  return {std::max(whole.low, RangeOfType(type).low), std::min(whole.high, RangeOfType(type).high)};
}

// Only a float that is clipped, and perhaps rounded and moved, has a known range.
void IntegerRanges::FollowFloats(const Node& node) {
  const auto [kind, alpha, beta] = node.epilogue.activation;
  const bool rounds = node.op == kActivationOp &&
                      (kind == Activation::kRound || kind == Activation::kFloor || kind == Activation::kCeil);
  if (kind == Activation::kClamp && node.epilogue.residual != Residual::kAfterActivation) {
    ranges_[node.outputs[0]] = {std::min(alpha, beta), beta};
  } else if (ranges_.contains(node.inputs[0]) && (rounds || IsView(graph_, node))) {
    const Range range = Of(node.inputs[0]);
    ranges_[node.outputs[0]] = {std::floor(range.low), std::ceil(range.high)};
  }
}

void IntegerRanges::Follow(const Node& node) {
  const ValueId output = node.outputs[0];
  const DataType type = graph_.values[output].type;
  if (IsAnyOf(node, {"ArgMax", "ArgMin", "TopK"})) {
    const Shape& shape = graph_.ShapeOf(node.inputs[0]);
    const int axis =
        NormalizeAxis(node.Int("axis", node.op == "TopK" ? -1 : 0), static_cast<int>(shape.size()));
    if (node.op == "TopK") ranges_[output] = Of(node.inputs[0]);
    if (node.outputs.back() != kNoValue)
      ranges_[node.outputs.back()] = {0, static_cast<double>(shape[axis] - 1)};
    RequireExact(node.inputs[0]);
    return;
  }
  if (IsAnyOf(node, {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}) &&
      !IsSmall(Of(node.inputs[0])) && !IsSmall(Of(node.inputs[1]))) {
    RequireExact(node.inputs[0]);
    RequireExact(node.inputs[1]);
  }
  if (type == DataType::kFloat32) FollowFloats(node);
  if (type == DataType::kFloat32 || type == DataType::kBool || node.op == "QuantizeLinear") return;

  const bool computes =
      IsAnyOf(node, {"Abs", "Add", "CumSum", "Div", "Mod", "Mul", "Neg", "ReduceSum", "Sub"});
  Range range = computes ? Computed(node) : node.op.starts_with("Cast") ? Cast(node) : Selected(node);
  if (!IsWithin(range, RangeOfType(type))) ThrowUnsupported("its result could overflow {}", NameOf(type));
  if (computes && !IsSmall(range))
    ThrowUnsupported("its result could be beyond {}, the limit for exact arithmetic", kLargestExactInteger);
  range.is_exact = range.is_exact || IsSmall(range);
  for (const ValueId each : node.outputs) ranges_[each] = range;
}

}  // namespace assay
