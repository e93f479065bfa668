// Operators that read or make indices, and running sums.
#include <algorithm>

#include "base/error.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

void RequireIndexable(int64_t length) {
  if (length > kLargestExactInteger)
    ThrowUnsupported("it indexes an axis of length {}, and the limit is {}", length, kLargestExactInteger);
}

IndexedAxis AxisOf(const View& data, int axis) {
  RequireIndexable(data.shape()[axis]);
  return {data.shape()[axis], data.layout.strides[axis]};
}

// Replaces `count` axes from `first` on by axes of the given lengths, along which the view repeats.
View WithRepeatingAxes(View view, int first, int count, const Shape& lengths) {
  auto& [shape, strides, offset] = view.layout;
  shape.insert(shape.erase(shape.begin() + first, shape.begin() + first + count), lengths.begin(),
               lengths.end());
  strides.insert(strides.erase(strides.begin() + first, strides.begin() + first + count), lengths.size(), 0);
  return view;
}

// The operands are as for GatherOp. If the data is contiguous along one of its own axes, so is the result.
View EmitGather(Planner& planner, std::vector<IndexedAxis> axes, std::vector<View> operands) {
  const Layout& data = operands[0].layout;
  AxisOrder order = RowMajor(data.rank());
  std::ranges::stable_partition(order,
                                [&](int axis) { return data.shape[axis] == 1 || data.strides[axis] != 1; });
  View result = planner.Temporary(data.shape, order);
  planner.Emit(GatherOp{std::move(axes)}, std::move(operands), result);
  return result;
}

View TakeAlongAxis(Planner& planner, const View& stored, int axis, const View& indices) {
  const View data = planner.InFloats(stored);
  View start = WithRepeatingAxes(data, axis, 1, {indices.shape()[axis]});
  for (int other = 0; other < data.layout.rank(); ++other) {
    if (indices.shape()[other] > start.shape()[other])
      ThrowInvalid("indices of shape {} do not fit data of shape {}", ToString(indices.shape()),
                   ToString(data.shape()));
  }
  start.layout.shape = indices.shape();
  return EmitGather(planner, {AxisOf(data, axis)}, {start, indices});
}

// Returns the slice that constant indices select, if they are evenly spaced and within the axis.
std::optional<Layout> EvenSlice(const Layout& data, int axis, std::vector<int64_t> indices) {
  for (int64_t& index : indices) index += index < 0 ? data.shape[axis] : 0;
  const auto is_inside = [&](int64_t index) { return index >= 0 && index < data.shape[axis]; };
  if (!std::ranges::all_of(indices, is_inside)) return std::nullopt;
  const int64_t step = indices.size() > 1 ? indices[1] - indices[0] : 1;
  const auto is_uneven = [&](int64_t one, int64_t next) { return next - one != step; };
  if (std::ranges::adjacent_find(indices, is_uneven) != indices.end()) return std::nullopt;
  return data.Sliced(axis, indices[0], std::ssize(indices), step);
}

View WithAxisLast(const View& view, int axis) {
  AxisOrder order = RowMajor(view.layout.rank());
  std::rotate(order.begin() + axis, order.begin() + axis + 1, order.end());
  return view.With(view.layout.Transposed(order));
}

// Returns the indices of the first `count` elements along the axis.
View Rank(Planner& planner, const Node& node, int axis, int64_t count, Ranking ranking) {
  const View input = planner.Read(node.inputs[0]);
  RequireIndexable(input.shape()[axis]);
  Shape shape = input.shape();
  shape[axis] = count;
  View indices = planner.Temporary(shape, RowMajor(input.layout.rank()));
  planner.Begin(node.name, false);  // FP16 cannot count beyond 2048.
  planner.Emit(TopKOp{ranking}, {WithAxisLast(input, axis)}, WithAxisLast(indices, axis));
  return indices;
}

}  // namespace

View Take(Planner& planner, const View& stored, int axis, const View& indices) {
  const View data = planner.InFloats(stored);
  const Shape before(data.shape().begin(), data.shape().begin() + axis);
  const Shape after(data.shape().begin() + axis + 1, data.shape().end());
  const View spread =
      WithRepeatingAxes(WithRepeatingAxes(indices, indices.layout.rank(), 0, after), 0, 0, before);
  return EmitGather(planner, {AxisOf(data, axis)},
                    {WithRepeatingAxes(data, axis, 1, indices.shape()), spread});
}

void LowerGather(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  const View data = planner.Read(node.inputs[0]);
  const View indices = planner.Read(node.inputs[1]);
  const int axis = NormalizeAxis(node.Int("axis", 0), data.layout.rank());
  const std::optional<Layout> slice =
      graph.ConstantOf(node.inputs[1]) != nullptr
          ? EvenSlice(data.layout, axis, IntsOperand(graph, node, 1, "indices"))
          : std::nullopt;
  planner.Define(node.outputs[0], slice ? planner.Reshaped(data.With(*slice), graph.ShapeOf(node.outputs[0]))
                                        : Take(planner, data, axis, indices));
}

void LowerGatherElements(Planner& planner, const Node& node) {
  const View data = planner.Read(node.inputs[0]);
  const View indices = planner.Read(node.inputs[1]);
  if (indices.layout.rank() != data.layout.rank()) ThrowInvalid("its data and its indices differ in rank");
  const int axis = NormalizeAxis(node.Int("axis", 0), data.layout.rank());
  planner.Define(node.outputs[0], TakeAlongAxis(planner, data, axis, indices));
}

void LowerGatherNd(Planner& planner, const Node& node) {
  const View data = planner.InFloats(planner.Read(node.inputs[0]));
  const View indices = planner.Read(node.inputs[1]);
  const int last = indices.layout.rank() - 1;
  const int64_t batch_axes = node.Int("batch_dims", 0);
  if (batch_axes < 0 || batch_axes > last || batch_axes + indices.shape()[last] > data.layout.rank() ||
      !std::equal(data.shape().begin(), data.shape().begin() + batch_axes, indices.shape().begin())) {
    ThrowUnsupported("indices of shape {} do not fit data of shape {}", ToString(indices.shape()),
                     ToString(data.shape()));
  }
  const auto first = static_cast<int>(batch_axes);
  const auto count = static_cast<int>(indices.shape()[last]);
  if (count > 2) ThrowUnsupported("it indexes {} axes at once, and the limit is 2", count);

  const Shape chosen(indices.shape().begin() + first, indices.shape().end() - 1);
  const Shape after(data.shape().begin() + first + count, data.shape().end());
  std::vector<IndexedAxis> axes;
  std::vector<View> operands = {WithRepeatingAxes(data, first, count, chosen)};
  for (int i = 0; i < count; ++i) {
    axes.push_back(AxisOf(data, first + i));
    operands.push_back(WithRepeatingAxes(indices.With(indices.layout.Sliced(last, i, 1)), last, 1, after));
  }
  planner.Define(node.outputs[0], EmitGather(planner, axes, operands));
}

void LowerTopK(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const int axis = NormalizeAxis(node.Int("axis", -1), input.layout.rank());
  const int64_t count = planner.graph().ShapeOf(node.outputs[0])[axis];
  if (count < 1 || count > input.shape()[axis])
    ThrowUnsupported("it takes {} elements of {}", count, input.shape()[axis]);
  const bool largest = node.Int("largest", 1) != 0;
  const View indices = Rank(planner, node, axis, count, {.largest_first = largest, .nan_first = largest});
  if (node.Output(1) != kNoValue) planner.Define(node.outputs[1], indices);
  planner.Define(node.outputs[0], TakeAlongAxis(planner, input, axis, indices));
}

void LowerArgMax(Planner& planner, const Node& node) {
  const int axis = NormalizeAxis(node.Int("axis", 0), planner.Read(node.inputs[0]).layout.rank());
  const View indices =
      Rank(planner, node, axis, 1, {node.op == "ArgMax", node.Int("select_last_index", 0) != 0});
  planner.Define(node.outputs[0], planner.Reshaped(indices, planner.graph().ShapeOf(node.outputs[0])));
}

void LowerCumSum(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const std::vector<int64_t> axes = IntsOperand(planner.graph(), node, 1, "axis");
  if (axes.size() != 1) ThrowInvalid("it names {} axes, not one", axes.size());
  const int axis = NormalizeAxis(axes[0], input.layout.rank());
  const int64_t length = input.shape()[axis];
  const auto lines = [&](const View& view) {
    const bool is_reversed = node.Int("reverse", 0) != 0;
    return WithAxisLast(is_reversed ? view.With(view.layout.Sliced(axis, length - 1, length, -1)) : view,
                        axis);
  };
  planner.Emit(CumSumOp{node.Int("exclusive", 0) != 0}, {lines(input)},
               lines(planner.Destination(node.outputs[0], input.layout.Order())));
}

}  // namespace assay
