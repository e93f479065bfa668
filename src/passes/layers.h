// What the passes share about layers: Conv, ConvTranspose and Linear with constant weights.
#pragma once

#include <optional>

#include "graph/editor.h"

namespace assay {

// True once CanonicalizeLayers has given the node a constant bias.
inline bool IsLayer(const Graph& graph, const Node& node) {
  return (node.op == "Conv" || node.op == "ConvTranspose" || node.op == kLinearOp) &&
         graph.ConstantOf(node.Input(kWeightsOperand)) != nullptr &&
         graph.ConstantOf(node.Input(kBiasOperand)) != nullptr &&
         graph.values[node.outputs[0]].type == DataType::kFloat32 &&
         graph.values[node.outputs[0]].HasFixedShape();
}

// Returns the layer that writes `value`, if `reader` can be fused into it: nothing else reads the value, the
// graph's caller included, and `reader` keeps its shape.
inline std::optional<NodeId> LayerFeeding(const Editor& editor, const Node& reader, ValueId value) {
  const Graph& graph = editor.graph();
  const std::optional<NodeId> producer = editor.PrivateProducer(value);
  if (!producer || !IsLayer(graph, editor.node(*producer))) return std::nullopt;
  return graph.values[value].shape == graph.values[reader.outputs[0]].shape ? producer : std::nullopt;
}

}  // namespace assay
