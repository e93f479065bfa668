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

// Whether the node is a Conv, a Gemm or a MatMul whose weights, given as these integers, have one scale for
// each output channel or one in all. Passes and kernels can then do without their floats.
bool NeedsNoFloats(const Node& node, const QuantizedTensor& weights);

// Returns the layer that writes `value`, if `reader` can be fused into it: nothing else reads the value, the
// graph's caller included, and `reader` keeps its shape.
inline std::optional<NodeId> LayerFeeding(const Editor& editor, const Node& reader, ValueId value) {
  const Graph& graph = editor.graph();
  const std::optional<NodeId> producer = editor.PrivateProducer(value);
  if (!producer || !IsLayer(graph, editor.node(*producer))) return std::nullopt;
  return graph.values[value].shape == graph.values[reader.outputs[0]].shape ? producer : std::nullopt;
}

// A node whose output reaches a value through transposes and reshapes that nothing else reads.
struct Source {
  NodeId id = 0;
  std::optional<int> channel_axis;  // Where the value has that output's channels, if they are still one axis.
};

// Returns the layer or the norm behind `value`, if `reader` can be fused into it, as for LayerFeeding.
std::optional<Source> SourceFeeding(const Editor& editor, const Node& reader, ValueId value);

// Replaces the source by `fused`, which also does the work of `reader` on `value`.
void FuseIntoSource(Editor& editor, NodeId source, NodeId reader, ValueId value, Node fused);

}  // namespace assay
