// Portable rewrites of a graph. Each is in the file of its name, and keeps the graph's answers.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace assay {

// Runs a graph that has no inputs, and returns its outputs.
using Evaluator = std::function<std::vector<Tensor>(const Graph&)>;

// Gives the inputs these shapes, infers every other shape that does not depend on data, and replaces
// what can be computed from constants and shapes by a constant of the same name. An If on a constant is
// replaced by its branch. Shape arithmetic is done here; other constant nodes go to `evaluator`. Throws,
// naming the node, if operands do not fit.
void FixShapes(Graph& graph, std::span<const Shape> input_shapes, const Evaluator& evaluator);

// The passes below need fixed shapes, and leave a graph for a planner, not for ONNX.

// Runs the passes from here to FuseElementwise, in the right order.
void Simplify(Graph& graph);

// Widens FP16 tensors to FP32, and marks the nodes that made them as `half`.
void ComputeInFloat(Graph& graph);
// Leaves out a layer norm's statistics and a pool's indices where nothing reads them.
void DropUnreadOutputs(Graph& graph);
// Spells Einsum, Attention, LSTM and GRU out as matrix products, which the later passes know.
void ExpandOperators(Graph& graph);
// Removes nodes whose output equals their input.
void RemoveNoOps(Graph& graph);
// Makes a Concat that adds one input to those of an earlier Concat read that one's output.
void NestConcats(Graph& graph);
// Turns Gemm and MatMul with constant weights into Linear, and gives every layer a bias.
void CanonicalizeLayers(Graph& graph);
// Turns functions of one element into Activation nodes, also where an exporter spelled one out.
void RecognizeActivations(Graph& graph);
// Turns the layer, RMS and group norms that an exporter spelled out into single nodes.
void RecognizeNorms(Graph& graph);
// Moves a Pad with zeros into the convolution that reads it.
void FoldPadding(Graph& graph);
// Fuses each Q/DQ pair into an Activation.
void FuseQuantization(Graph& graph);
// Moves batch norm, and other constant scaling and shifting by channel, into the layer or norm before it.
void FoldAffine(Graph& graph);
// Moves an activation and a residual Add into the layer that feeds them.
void FuseEpilogues(Graph& graph);
// Joins a product, a sum and an activation that no layer has taken in into one node.
void FuseElementwise(Graph& graph);

// The passes below are the cpu back end's.

// Before FixShapes: folds the DequantizeLinear of each layer's weights, without computing the floats.
void KeepWeightsAsIntegers(Graph& graph);
// Before Simplify: spells the QLinear operators out as float operators between Q/DQ pairs.
void ExpandQLinear(Graph& graph);
// Before Simplify: makes one layer of a DynamicQuantizeLinear, an integer product and the scaling after it.
void RecognizeDynamicLayers(Graph& graph);

// The last two run after Simplify.

// Moves the share of a 1x1 convolution that reads an upsampled picture to before the upsampling.
void ConvolveBeforeUpsampling(Graph& graph);
// Makes one node of attention's two products and all between them.
void FuseAttention(Graph& graph);

}  // namespace assay
