// A feature pyramid enlarges a picture, joins it to another, and mixes their channels with a 1x1 convolution.
// Resizing and mixing commute, so the enlarged part's share of the convolution can be done first, on a
// quarter of the pixels.
#include <algorithm>

#include "graph/operands.h"
#include "passes/layers.h"
#include "passes/node_writer.h"
#include "passes/passes.h"

namespace assay {
namespace {

bool IsPointwise(const Graph& graph, const Node& node) {
  return node.op == "Conv" && IsLayer(graph, node) && graph.ShapeOf(node.outputs[0]).size() == 4 &&
         node.Int("group", 1) == 1 && WindowOf(graph, node) == Window{} &&
         node.epilogue.residual == Residual::kNone && !graph.values[node.inputs[kWeightsOperand]].quantized;
}

// Whether the Resize makes at least four times the pixels, with parameters that serve for any number of
// channels.
bool Upsamples(const Graph& graph, const Node& node) {
  if (node.Input(3) != kNoValue || !HasConstantParameters(graph, node) ||
      node.Get<std::string>("coordinate_transformation_mode") == "tf_crop_and_resize") {
    return false;
  }
  const Shape& from = graph.ShapeOf(node.inputs[0]);
  const Shape& to = graph.ShapeOf(node.outputs[0]);
  return from[0] == to[0] && from[1] == to[1] && ElementCount(to) >= 4 * ElementCount(from);
}

// `part` is the input of `concat` that `resize` writes.
ValueId Rewritten(NodeWriter& writer, const Node& conv, const Node& concat, size_t part, const Node& resize) {
  const Tensor weights = ConstantOperand(writer.graph(), conv, kWeightsOperand);
  const Shape shape = writer.ShapeOf(conv.outputs[0]);
  const auto convolve = [&](size_t index, ValueId input, ValueId bias) {
    Shape size = writer.ShapeOf(input);
    const int64_t first = index == 0 ? 0 : weights.shape()[1] - size[1];
    const ValueId share =
        writer.Constant(Materialize(weights, Layout::Dense(weights.shape()).Sliced(1, first, size[1])));
    size[1] = shape[1];
    return writer.Add("Conv", {input, share, bias}, size);
  };
  std::vector<ValueId> operands = resize.inputs;
  operands[0] = convolve(part, resize.inputs[0], writer.Constant(Tensor(DataType::kFloat32, {shape[1]})));
  const ValueId enlarged = writer.Add("Resize", operands, shape, resize.attributes);
  const ValueId result = convolve(1 - part, concat.inputs[1 - part], conv.inputs[kBiasOperand]);
  writer.last().SetInput(kResidualOperand, enlarged);
  writer.last().epilogue = {conv.epilogue.activation, Residual::kBeforeActivation};
  return result;
}

}  // namespace

void ConvolveBeforeUpsampling(Graph& graph) {
  std::map<ValueId, const Node*> producers;
  ExpandNodes(graph, [&](NodeWriter& writer, const Node& node) {
    for (const ValueId output : node.outputs) producers[output] = &node;
    const Node* concat = IsPointwise(graph, node) ? producers[node.inputs[0]] : nullptr;
    const auto has_elements = [&](ValueId id) {
      return graph.values[id].HasFixedShape() && ElementCount(graph.ShapeOf(id)) > 0;
    };
    if (concat == nullptr || concat->op != "Concat" || concat->inputs.size() != 2 ||
        !std::ranges::all_of(concat->inputs, has_elements) || NormalizeAxis(concat->Int("axis", 0), 4) != 1) {
      return kNoValue;
    }
    for (size_t part = 0; part < 2; ++part) {
      const Node* resize = producers[concat->inputs[part]];
      if (resize != nullptr && resize->op == "Resize" && has_elements(resize->inputs[0]) &&
          Upsamples(graph, *resize) &&
          graph.ShapeOf(node.outputs[0])[1] <= graph.ShapeOf(resize->inputs[0])[1]) {
        return Rewritten(writer, node, *concat, part, *resize);
      }
    }
    return kNoValue;
  });
}

}  // namespace assay
