#include "plan/planner.h"

#include <algorithm>

#include "base/error.h"
#include "graph/quantized_constants.h"
#include "plan/memory.h"

namespace assay {
namespace {

bool Repeats(const Layout& layout) {
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (layout.shape[axis] > 1 && layout.strides[axis] == 0) return true;
  }
  return false;
}

}  // namespace

std::optional<int> FastestAxis(const Shape& shape, const AxisOrder& order) {
  const auto found = std::find_if(order.rbegin(), order.rend(), [&](int axis) { return shape[axis] > 1; });
  return found == order.rend() ? std::nullopt : std::optional(*found);
}

Planner::Planner(const Graph& graph) : graph_(graph), integers_(graph), placements_(FindPlacements(graph)) {
  const auto add = [&](Buffer::Kind kind, int64_t index, ValueId id) {
    const Value& value = graph.values[id];
    // A dynamic shape is refused later, at its first read, where the error can name the node.
    const Shape shape = value.HasFixedShape() ? graph.ShapeOf(id) : Shape{};
    return AddBuffer({.kind = kind, .position = index}, Layout::Dense(shape));
  };
  for (int64_t index = 0; const ValueId input : graph.inputs)
    views_[input] = add(Buffer::kInput, index++, input);
  for (const ValueId output : graph.outputs) {
    outputs_.push_back(add(Buffer::kOutput, std::ssize(outputs_), output));
    if (!graph.values[output].stored_as) homes_.try_emplace(output, outputs_.back());
  }
}

void Planner::Emit(Operation operation, std::vector<View> inputs, View output) {
  plan_.steps.push_back({name_, std::move(operation), std::move(inputs), std::move(output), half_});
}

Plan Planner::Finish() && {
  for (size_t i = 0; i < outputs_.size(); ++i) {
    Begin(graph_.values[graph_.outputs[i]].name, false);
    Copy(Read(graph_.outputs[i]), outputs_[i]);
    integers_.RequireExact(graph_.outputs[i]);
    plan_.output_shapes.push_back(outputs_[i].shape());
  }
  LayOutArena(plan_);
  return std::move(plan_);
}

const Shape& Planner::CheckedShape(ValueId value) const {
  if (value == kNoValue) ThrowUnsupported("one of its inputs is omitted");
  const Value& found = graph_.values[value];
  const Shape& shape = graph_.ShapeOf(value);
  if (found.type == DataType::kFloat64 || SizeOf(found.type) == 0) {
    ThrowUnsupported("'{}' is of type {}", found.name, NameOf(found.type));
  }
  if (ElementCount(shape) == 0) ThrowUnsupported("'{}' has no elements", found.name);
  return shape;
}

View Planner::Read(ValueId value) {
  CheckedShape(value);
  if (const auto found = views_.find(value); found != views_.end()) return found->second;
  const Tensor* constant = graph_.ConstantOf(value);
  // Under ListUnplannable, a value with no view and no constant is the output of a declined node.
  if (constant == nullptr) return Home(value, Layout::Dense(graph_.ShapeOf(value)).Order());
  return views_[value] = Constant(
             HasElements(*constant) ? *constant : Dequantized(graph_.values[value].quantized.value()));
}

View Planner::InFloats(const View& view) {
  if (!view.quant) return view;
  View floats = Temporary(view.shape(), view.layout.Order());
  Copy(view, floats);
  return floats;
}

void Planner::Define(ValueId value, const View& view) {
  Expect(CheckedShape(value) == view.shape(), "a view to have its value's shape");
  const std::optional<QuantParams>& stored_as = graph_.values[value].stored_as;
  views_[value] = !stored_as || view.quant == stored_as ? view : Home(value, view.layout.Order());
  Copy(view, views_[value]);
}

View Planner::AddBuffer(Buffer buffer, const Layout& layout) {
  buffer.size = ElementCount(layout.shape);
  plan_.buffers.push_back(std::move(buffer));
  return {static_cast<int>(plan_.buffers.size() - 1), layout};
}

View Planner::Constant(const Tensor& tensor) {
  return AddBuffer({.kind = Buffer::kConstant, .constant = tensor.As(DataType::kFloat32)},
                   Layout::Dense(tensor.shape()));
}

View Planner::Scalar(float value) { return Constant(Tensor::From<float>({}, {value})); }

View Planner::Temporary(const Shape& shape, const AxisOrder& order, std::optional<QuantParams> quant) {
  View view = AddBuffer({.type = quant ? DataType::kUint8 : DataType::kFloat32}, Layout::Dense(shape, order));
  view.quant = quant;
  return view;
}

View Planner::Home(ValueId value, const AxisOrder& order) {
  const Shape& shape = CheckedShape(value);
  if (const auto found = homes_.find(value); found != homes_.end()) return found->second;
  const auto placed = placements_.find(value);
  if (placed == placements_.end())
    return homes_[value] = Temporary(shape, order, graph_.values[value].stored_as);
  const auto [whole, axis, start] = placed->second;
  const View all = Home(whole, order);
  return homes_[value] = all.With(all.layout.Sliced(axis, start, shape[axis]));
}

View Planner::Destination(ValueId value, const AxisOrder& order) {
  View view = Home(value, order);
  const std::optional<int> fastest = FastestAxis(view.shape(), order);
  if (fastest && !view.layout.IsContiguousAlong(*fastest)) view = Temporary(view.shape(), order, view.quant);
  Define(value, view);
  return view;
}

void Planner::Copy(const View& from, const View& to) {
  if (from != to) Emit(CopyOp{}, {from}, to);
}

View Planner::Rearranged(const View& view, const AxisOrder& order) {
  if (view.layout.IsDense(order)) return view;
  if (IsConstant(view)) {
    const View copy =
        Constant(Materialize(plan_.buffers[view.buffer].constant, view.layout.Transposed(order)));
    return copy.With(copy.layout.Transposed(Inverse(order)));
  }
  View copy = Temporary(view.shape(), order, view.quant);
  Copy(view, copy);
  return copy;
}

View Planner::Reshaped(const View& view, const Shape& shape) {
  if (const std::optional<Layout> layout = view.layout.Reshaped(shape)) return view.With(*layout);
  // A shuffle of a picture's channels or pixels should leave it NHWC, as the next layer will want it. If the
  // last axis is contiguous and stays whole, as when windows of tokens are joined, then that axis is the
  // channels.
  if (shape.size() == 4 && view.layout.rank() > 4 &&
      (view.layout.strides.back() != 1 || view.shape().back() != shape.back())) {
    if (const std::optional<Layout> before = Layout::Dense(shape, ChannelsLast(4)).Reshaped(view.shape())) {
      View copy = Temporary(shape, ChannelsLast(4), view.quant);
      Copy(view, copy.With(*before));
      return copy;
    }
  }
  const View dense = Rearranged(view, RowMajor(view.layout.rank()));
  return dense.With({shape, Layout::Dense(shape).strides, dense.layout.offset});
}

View Planner::ElementwiseResult(const Shape& shape, const AxisOrder& order, ValueId result) {
  return result == kNoValue ? Temporary(shape, order) : Destination(result, order);
}

View Planner::Elementwise(Operation operation, const View& input, ValueId result) {
  const AxisOrder order = input.layout.Order();
  const std::optional<int> fastest = FastestAxis(input.shape(), order);
  const View operand =
      !fastest || input.layout.IsContiguousAlong(*fastest) ? input : Rearranged(input, order);
  View output = ElementwiseResult(input.shape(), order, result);
  Emit(std::move(operation), {operand}, output);
  return output;
}

View Planner::Binary(BinaryKind kind, const View& a, const View& b, ValueId result) {
  return Broadcasting(BinaryOp{kind}, {a, b}, result);
}

View Planner::Ternary(const TernaryOp& ternary, const View& a, const View& b, const View& c, ValueId result) {
  return Broadcasting(ternary, {a, b, c}, result);
}

// The result takes the memory order of the first computed operand that has its shape.
View Planner::Broadcasting(Operation operation, std::vector<View> operands, ValueId result) {
  Shape shape;
  for (const View& operand : operands) shape = Broadcast(shape, operand.shape());
  const auto leader = std::ranges::find_if(operands, [&](const View& view) {
    return !Repeats(view.layout.BroadcastTo(shape)) && !IsConstant(view);
  });
  const AxisOrder order = leader != operands.end() ? leader->layout.BroadcastTo(shape).Order()
                                                   : RowMajor(static_cast<int>(shape.size()));
  const std::optional<int> fastest = FastestAxis(shape, order);
  for (View& operand : operands) {
    Shape aligned = operand.shape();
    aligned.insert(aligned.begin(), shape.size() - aligned.size(), 1);
    operand.layout = operand.layout.BroadcastTo(aligned);
    const int64_t stride = fastest ? operand.layout.strides[*fastest] : 0;
    if (stride != 0 && stride != 1) operand = Rearranged(operand, order);
    operand.layout = operand.layout.BroadcastTo(shape);
  }
  View output = ElementwiseResult(shape, order, result);
  Emit(std::move(operation), std::move(operands), output);
  return output;
}

}  // namespace assay
