// FindBatchedEncoder: the frames are folded into the batch. A value keeps its frames separate as long as its
// first axis longer than 1 counts whole frames, and no node has mixed elements along that axis.
#include <algorithm>
#include <set>

#include "graph/operands.h"
#include "passes/split_frames.h"

namespace assay {
namespace {

int FrameAxis(const Shape& shape) {
  return static_cast<int>(std::ranges::find_if(shape, [](int64_t length) { return length != 1; }) -
                          shape.begin());
}

bool IsAnyOf(const Node& node, std::initializer_list<std::string_view> operators) {
  return std::ranges::find(operators, node.op) != operators.end();
}

class Tracer {
 public:
  Tracer(const Graph& graph, ValueId input, int64_t frames) : graph_(graph), frames_(frames), apart_{input} {}

  bool IsApart(ValueId id) const { return apart_.contains(id); }

  // Returns whether the node belongs to the encoder.
  bool Visit(const Node& node) {
    const auto is_known = [&](ValueId id) {
      return id == kNoValue || IsApart(id) || graph_.ConstantOf(id) != nullptr;
    };
    const auto is_apart = [&](ValueId id) { return IsApart(id); };
    const auto counts_frames = [&](ValueId id) { return CountsFrames(id); };
    if (std::ranges::none_of(node.inputs, is_apart) || !std::ranges::all_of(node.Reads(), is_known) ||
        !std::ranges::all_of(node.outputs, counts_frames) || !KeepsApart(node)) {
      return false;
    }
    apart_.insert(node.outputs.begin(), node.outputs.end());
    return true;
  }

  bool CountsFrames(ValueId id) const {
    if (id == kNoValue || !graph_.values[id].HasFixedShape()) return false;
    const Shape& shape = graph_.ShapeOf(id);
    return FrameAxis(shape) < std::ssize(shape) && shape[FrameAxis(shape)] % frames_ == 0;
  }

  Shape ForOneFrame(ValueId id) const {
    Shape shape = graph_.ShapeOf(id);
    shape[FrameAxis(shape)] /= frames_;
    return shape;
  }

 private:
  // Counted from the end, as broadcasting does.
  int64_t AxesAfterFrames(ValueId id) const {
    return std::ssize(graph_.ShapeOf(id)) - 1 - FrameAxis(graph_.ShapeOf(id));
  }

  // Each operand has its frames where the result has, or is the same for all of them.
  bool Broadcasts(const Node& node) const {
    const int64_t after = AxesAfterFrames(node.outputs[0]);
    return std::ranges::all_of(node.inputs, [&](ValueId id) {
      if (id == kNoValue) return true;
      return IsApart(id) ? AxesAfterFrames(id) == after : AxesAfterFrames(id) < after;
    });
  }

  bool WorksAfterFrames(const Node& node, const std::vector<int64_t>& axes) const {
    const Shape& shape = graph_.ShapeOf(node.inputs[0]);
    return !axes.empty() && std::ranges::all_of(axes, [&](int64_t axis) {
      return NormalizeAxis(axis, static_cast<int>(shape.size())) > FrameAxis(shape);
    });
  }

  bool KeepsApart(const Node& node) const {
    if (IsAnyOf(node, {"Abs",
                       "Add",
                       "Cast",
                       "Clip",
                       "Div",
                       "Elu",
                       "Erf",
                       "Exp",
                       "Gelu",
                       "HardSigmoid",
                       "HardSwish",
                       "Identity",
                       "LeakyRelu",
                       "Max",
                       "Min",
                       "Mish",
                       "Mul",
                       "Neg",
                       "PRelu",
                       "Pow",
                       "Reciprocal",
                       "Relu",
                       "Sigmoid",
                       "Softplus",
                       "Sqrt",
                       "Sub",
                       "Swish",
                       "Tanh",
                       "QuantizeLinear",
                       "DequantizeLinear"})) {
      return Broadcasts(node);
    }
    const auto is_apart = [&](ValueId id) { return IsApart(id); };
    if (node.op == "Concat")
      return std::ranges::all_of(node.inputs, is_apart) && WorksAfterFrames(node, {node.Int("axis", 0)});
    if (node.op == "MatMul" && IsApart(node.inputs[1]))
      return IsApart(node.inputs[0]) && AxesAfterFrames(node.inputs[1]) >= 2 && Broadcasts(node);
    if (!IsApart(node.inputs[0]) || std::ranges::count_if(node.inputs, is_apart) > 1) return false;

    const Shape& input = graph_.ShapeOf(node.inputs[0]);
    const Shape& output = graph_.ShapeOf(node.outputs[0]);
    const int axis = FrameAxis(input);
    if (IsReshape(node)) return true;
    if (output[FrameAxis(output)] != input[axis]) return false;
    if (node.op == "MatMul")
      return AxesAfterFrames(node.inputs[0]) >= 1 && graph_.ShapeOf(node.inputs[1]).size() == 2;
    if (node.op == "Transpose") {
      const auto order = node.Get<std::vector<int64_t>>("perm");
      return !order.empty() && order[FrameAxis(output)] == axis;
    }
    if (IsAnyOf(node, {"Softmax", "LayerNormalization"}))
      return WorksAfterFrames(node, {node.Int("axis", -1)});
    if (IsAnyOf(node, {"Split", "Gather"})) return WorksAfterFrames(node, {node.Int("axis", 0)});
    if (node.op == "Slice") return WorksAfterFrames(node, IntsOperand(graph_, node, 3, "axes"));
    if (node.op.starts_with("Reduce")) return WorksAfterFrames(node, IntsOperand(graph_, node, 1, "axes"));
    if (node.op == "Gemm") {
      const bool has_rows = node.Input(2) != kNoValue && AxesAfterFrames(node.inputs[2]) > 0;
      return axis == 0 && node.Int("transA", 0) == 0 && !has_rows;
    }
    if (node.op == "Pad") return PaddingOf(graph_, node)[axis] == Padding{};
    if (node.op == "Resize") return axis == 0 && node.Input(3) == kNoValue;
    return axis == 0 &&
           IsAnyOf(node, {"AveragePool", "BatchNormalization", "Conv", "ConvTranspose", "GlobalAveragePool",
                          "GlobalMaxPool", "GroupNormalization", "InstanceNormalization", "MaxPool"});
  }

  const Graph& graph_;
  int64_t frames_;
  std::set<ValueId> apart_;
};

}  // namespace

std::optional<FrameEncoder> FindBatchedEncoder(const Graph& graph, ValueId input, int64_t frames) {
  Tracer tracer(graph, input, frames);
  if (!tracer.CountsFrames(input)) return std::nullopt;
  std::set<ValueId> features;
  for (const Node& node : graph.nodes) {
    if (tracer.Visit(node)) continue;
    for (const ValueId id : node.Reads()) {
      if (tracer.IsApart(id)) features.insert(id);
    }
  }
  FrameEncoder encoder = {ExtractSubgraph(graph, {input}, {features.begin(), features.end()})};
  for (const ValueId id : features) encoder.features.push_back({id});

  Graph& own = encoder.graph;
  own.values[input].shape = tracer.ForOneFrame(input);
  for (Node& node : own.nodes) {
    for (const ValueId id : node.outputs) own.values[id].shape = tracer.ForOneFrame(id);
    if (!IsReshape(node)) continue;
    const Shape shape = tracer.ForOneFrame(node.outputs[0]);
    const ValueId target = own.AddConstant(own.values[node.outputs[0]].name + " (one frame)",
                                           Tensor::From({std::ssize(shape)}, shape));
    node = {.name = node.name, .op = "Reshape", .inputs = {node.inputs[0], target}, .outputs = node.outputs};
  }
  return encoder;
}

}  // namespace assay
