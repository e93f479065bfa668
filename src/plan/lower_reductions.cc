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

View ReduceLines(Planner& planner, ReduceKind kind, const View& lines) {
  Shape shape = lines.shape();
  shape.back() = 1;
  View result = planner.Temporary(shape, lines.layout.Order());
  planner.Emit(ReduceOp{kind}, {lines}, result);
  return result;
}

// A picture's many pixels are first reduced in equal runs, which threads can share, and read in order.
View Shortened(Planner& planner, ReduceKind kind, const View& lines) {
  constexpr int64_t kLongLine = 512;
  constexpr int64_t kLongestRun = 128;
  constexpr int64_t kShortestRun = 16;
  Shape shape = lines.shape();
  if (kind == ReduceKind::kVariance || shape.back() < kLongLine ||
      lines.layout.IsContiguousAlong(lines.layout.rank() - 1))
    return lines;
  int64_t run = kLongestRun;
  while (shape.back() % run != 0) --run;
  if (run < kShortestRun) return lines;
  shape.back() /= run;
  Shape runs = shape;
  runs.push_back(run);
  return planner.Reshaped(ReduceLines(planner, kind, planner.Reshaped(lines, runs)), shape);
}

// The reduced axes stay, with length 1.
View Reduce(Planner& planner, ReduceKind kind, const View& input, const AxisOrder& axes) {
  const View result = ReduceLines(planner, kind, Shortened(planner, kind, Gather(planner, input, axes).view));
  Shape shape = input.shape();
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

void DefineNorm(Planner& planner, const Node& node, const AxisOrder& axes, NormalizeOp normalize) {
  const Gathered gathered = Gather(planner, planner.Read(node.inputs[0]), axes);
  View rows = gathered.view;
  const int last = rows.layout.rank() - 1;
  if (!rows.layout.IsContiguousAlong(last)) rows = planner.Rearranged(rows, RowMajor(last + 1));
  const View result = planner.Temporary(rows.shape(), RowMajor(last + 1));
  planner.Emit(std::move(normalize), {rows}, result);
  planner.Define(node.outputs[0], gathered.Scatter(planner, result));
}

}  // namespace

void LowerReduce(Planner& planner, const Node& node) {
  static const std::map<std::string_view, ReduceKind> kKinds = {{"ReduceSum", ReduceKind::kSum},
                                                                {"ReduceMean", ReduceKind::kMean},
                                                                {"ReduceMax", ReduceKind::kMax},
                                                                {"ReduceMin", ReduceKind::kMin}};
  const AxisOrder axes = ReducedAxes(planner.graph(), node);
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
  DefineNorm(planner, node, AxesFrom(axis, rank),
             {.epsilon = node.Get("epsilon", 1e-5F),
              .scale = NormParameter(planner.graph(), node, 1, normalized),
              .shift = NormParameter(planner.graph(), node, 2, normalized),
              .centres = node.op == "LayerNormalization"});
}

void LowerAxisNorm(Planner& planner, const Node& node) {
  DefineNorm(planner, node, {static_cast<int>(node.Int("axis", 0))},
             {.epsilon = node.Get("epsilon", 0.0F),
              .scale = ConstantOperand(planner.graph(), node, 1),
              .shift = ConstantOperand(planner.graph(), node, 2),
              .centres = node.Int("centres", 1) != 0});
}

// A group's statistics are put together from its channels', which can be taken in any layout.
void LowerGroupNorm(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const int rank = input.layout.rank();
  if (rank < 2) ThrowUnsupported("its input has no channels");
  const int64_t channels = input.shape()[1];
  const int64_t groups = node.Int("num_groups", channels);
  if (groups < 1 || channels % groups != 0)
    ThrowInvalid("{} channels do not make {} groups", channels, groups);
  const auto parameter = [&](size_t index) {
    const View list = planner.Read(node.inputs[index]);
    const int64_t count = ElementCount(list.shape());
    if (count != channels && count != groups)
      ThrowInvalid("it has {} parameters for {} channels in {} groups", count, channels, groups);
    return planner.Reshaped(list, {groups, count / groups});
  };
  const auto by_channel = [&](ReduceKind kind) {
    return planner.Reshaped(Reduce(planner, kind, input, AxesFrom(2, rank)),
                            {input.shape()[0], groups, channels / groups});
  };
  const auto by_group = [&](ReduceKind kind, const View& statistics) {
    return groups == channels && kind == ReduceKind::kMean ? statistics
                                                           : Reduce(planner, kind, statistics, {2});
  };

  planner.Begin(node.name, false);  // A variance can overflow FP16 even if the result does not.
  const View means = by_channel(ReduceKind::kMean);
  View variance = by_group(ReduceKind::kMean, by_channel(ReduceKind::kVariance));
  if (groups < channels)
    variance = planner.Binary(BinaryKind::kAdd, variance, by_group(ReduceKind::kVariance, means));
  const View padded = planner.Binary(BinaryKind::kAdd, variance, planner.Scalar(node.Get("epsilon", 1e-5F)));
  const View factor =
      planner.Binary(BinaryKind::kDiv, parameter(1), planner.Unary({Activation::kSqrt}, padded));
  const View shift =
      planner.Binary(BinaryKind::kSub, parameter(2),
                     planner.Binary(BinaryKind::kMul, by_group(ReduceKind::kMean, means), factor));

  Shape along_channels(rank, 1);
  std::copy_n(input.shape().begin(), 2, along_channels.begin());
  const auto spread = [&](const View& view) {
    return planner.Reshaped(view.With(view.layout.BroadcastTo(means.shape())), along_channels);
  };
  planner.Ternary({TernaryKind::kMulAdd, node.epilogue.activation}, input, spread(factor), spread(shift),
                  node.outputs[0]);
}

}  // namespace assay
