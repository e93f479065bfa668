#include <algorithm>

#include "base/error.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

AxisOrder AxesFrom(int first, int rank) {
  const AxisOrder all = RowMajor(rank);
  return {all.begin() + std::min(first, rank), all.end()};
}

// A tensor with some of its axes moved to the end and merged into one.
struct Gathered {
  View view;
  AxisOrder order;  // The transposition that came before the merge.
  Shape unmerged;

  // From a result with the gathered shape, back to the original axes.
  View Scatter(Planner& planner, const View& result) const {
    const View split = planner.Reshaped(result, unmerged);
    return split.With(split.layout.Transposed(Inverse(order)));
  }
};

Gathered Gather(Planner& planner, const View& input, const AxisOrder& axes) {
  AxisOrder order = RowMajor(input.layout.rank());
  const auto moved =
      std::ranges::stable_partition(order, [&](int axis) { return std::ranges::count(axes, axis) == 0; });
  const View transposed = input.With(input.layout.Transposed(order));
  Shape shape(transposed.shape().begin(), transposed.shape().end() - std::ssize(moved));
  shape.push_back(ElementCount(input.shape()) / ElementCount(shape));

  View view = planner.Reshaped(transposed, shape);
  const std::optional<int> fastest = FastestAxis(shape, view.layout.Order());
  if (fastest && !view.layout.IsContiguousAlong(*fastest))
    view = planner.Rearranged(view, RowMajor(view.layout.rank()));
  return {view, order, transposed.shape()};
}

// The reduced axes stay, with length 1.
View Reduce(Planner& planner, ReduceKind kind, const View& input, const AxisOrder& axes) {
  const View gathered = Gather(planner, input, axes).view;
  Shape shape = gathered.shape();
  shape.back() = 1;
  const View result = planner.Temporary(shape, gathered.layout.Order());
  planner.Emit(ReduceOp{kind}, {gathered}, result);
  shape = input.shape();
  for (const int axis : axes) shape[axis] = 1;
  return planner.Reshaped(result, shape);
}

void DefineReduction(Planner& planner, const Node& node, ReduceKind kind, const AxisOrder& axes) {
  const View result = Reduce(planner, kind, planner.Read(node.inputs[0]), axes);
  planner.Define(node.outputs[0], planner.Reshaped(result, planner.graph().ShapeOf(node.outputs[0])));
}

// A layer norm's scale or shift, with a value for each element that is normalised together.
Tensor NormParameter(const Graph& graph, const Node& node, size_t index, const Shape& normalized) {
  if (node.Input(index) == kNoValue) return {DataType::kFloat32, normalized};
  const Tensor& values = ConstantOperand(graph, node, index);
  if (values.shape().size() > normalized.size()) ThrowUnsupported("its parameters vary from row to row");
  return Materialize(values, Layout::Dense(values.shape()).BroadcastTo(normalized));
}

}  // namespace

void LowerReduce(Planner& planner, const Node& node) {
  static const std::map<std::string_view, ReduceKind> kKinds = {{"ReduceSum", ReduceKind::kSum},
                                                                {"ReduceMean", ReduceKind::kMean},
                                                                {"ReduceMax", ReduceKind::kMax},
                                                                {"ReduceMin", ReduceKind::kMin}};
  const int rank = planner.Read(node.inputs[0]).layout.rank();
  AxisOrder axes;
  for (const int64_t axis : IntsOperand(planner.graph(), node, 1, "axes"))
    axes.push_back(NormalizeAxis(axis, rank));
  if (axes.empty() && node.Int("noop_with_empty_axes", 0) == 0) axes = RowMajor(rank);
  if (node.op != "ReduceL2") {
    DefineReduction(planner, node, kKinds.at(node.op), axes);
    return;
  }
  const View input = planner.Read(node.inputs[0]);
  const View squares =
      Reduce(planner, ReduceKind::kSum, planner.Binary(BinaryKind::kMul, input, input), axes);
  planner.Unary({Activation::kSqrt}, planner.Reshaped(squares, planner.graph().ShapeOf(node.outputs[0])),
                node.outputs[0]);
}

void LowerGlobalPool(Planner& planner, const Node& node) {
  const ReduceKind kind = node.op.ends_with("MaxPool") ? ReduceKind::kMax : ReduceKind::kMean;
  DefineReduction(planner, node, kind, AxesFrom(2, planner.Read(node.inputs[0]).layout.rank()));
}

void LowerSoftmax(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const int rank = input.layout.rank();
  // Before opset 13 it flattened all the axes from `axis` on.
  const AxisOrder axes = planner.graph().opset() < 13
                             ? AxesFrom(NormalizeAxis(node.Int("axis", 1), rank), rank)
                             : AxisOrder{NormalizeAxis(node.Int("axis", -1), rank)};
  const Gathered gathered = Gather(planner, input, axes);
  const View result = planner.Temporary(gathered.view.shape(), gathered.view.layout.Order());
  planner.Emit(SoftmaxOp{}, {gathered.view}, result);
  planner.Define(node.outputs[0], gathered.Scatter(planner, result));
}

void LowerLayerNorm(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const int rank = input.layout.rank();
  const int axis = NormalizeAxis(node.Int("axis", -1), rank);
  const Shape normalized(input.shape().begin() + axis, input.shape().end());
  if (std::any_of(node.outputs.begin() + 1, node.outputs.end(), [](ValueId id) { return id != kNoValue; })) {
    ThrowUnsupported("it also returns its statistics");
  }
  NormalizeOp normalize{.epsilon = node.Get("epsilon", 1e-5F),
                        .scale = NormParameter(planner.graph(), node, 1, normalized),
                        .shift = NormParameter(planner.graph(), node, 2, normalized)};

  const Gathered gathered = Gather(planner, input, AxesFrom(axis, rank));
  View rows = gathered.view;
  if (!rows.layout.IsContiguousAlong(axis)) rows = planner.Rearranged(rows, RowMajor(axis + 1));
  const View result = planner.Temporary(rows.shape(), RowMajor(axis + 1));
  planner.Emit(std::move(normalize), {rows}, result);
  planner.Define(node.outputs[0], gathered.Scatter(planner, result));
}

void LowerInstanceNorm(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  if (input.layout.rank() < 3) ThrowUnsupported("its input has no spatial axes");
  const AxisOrder spatial = AxesFrom(2, input.layout.rank());
  Shape by_channel(input.layout.rank(), 1);
  by_channel[1] = input.shape()[1];
  const auto parameter = [&](size_t index) {
    return planner.Reshaped(planner.Read(node.inputs[index]), by_channel);
  };

  const View centred =
      planner.Binary(BinaryKind::kSub, input, Reduce(planner, ReduceKind::kMean, input, spatial));
  const View variance =
      Reduce(planner, ReduceKind::kMean, planner.Binary(BinaryKind::kMul, centred, centred), spatial);
  const View padded = planner.Binary(BinaryKind::kAdd, variance, planner.Scalar(node.Get("epsilon", 1e-5F)));
  const View factor =
      planner.Binary(BinaryKind::kDiv, parameter(1), planner.Unary({Activation::kSqrt}, padded));
  planner.Binary(BinaryKind::kAdd, planner.Binary(BinaryKind::kMul, centred, factor), parameter(2),
                 node.outputs[0]);
}

}  // namespace assay
