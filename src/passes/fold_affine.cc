#include <algorithm>
#include <cmath>

#include "base/layout.h"
#include "graph/affine.h"
#include "graph/quantized_constants.h"
#include "passes/layers.h"
#include "passes/passes.h"

namespace assay {
namespace {

// The constant's value for each channel, if it varies along no other axis of `shape`.
std::optional<std::vector<float>> ByChannel(const Tensor& constant, const Shape& shape, int channel_axis) {
  const Layout layout = Layout::Dense(constant.shape()).BroadcastTo(shape);
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (axis != channel_axis && layout.strides[axis] != 0) return std::nullopt;
  }
  const Tensor values =
      Materialize(constant, {.shape = {shape[channel_axis]}, .strides = {layout.strides[channel_axis]}});
  return std::vector(values.values<float>().begin(), values.values<float>().end());
}

// What `node` does to its input number `operand`, which a layer wrote.
std::optional<Affine> AffineOf(const Graph& graph, const Node& node, size_t operand, int channel_axis) {
  if (node.op == "BatchNormalization")
    return operand == 0 && channel_axis == 1 ? BatchNormAffine(graph, node) : std::nullopt;
  const Tensor* constant = graph.ConstantOf(node.inputs[1 - operand]);
  const bool commutes = node.op == "Add" || node.op == "Mul";
  if (constant == nullptr || (operand == 1 && !commutes)) return std::nullopt;
  std::optional<std::vector<float>> values =
      ByChannel(*constant, graph.ShapeOf(node.outputs[0]), channel_axis);
  if (!values) return std::nullopt;
  for (float& value : *values) {
    if (node.op == "Sub") value = -value;
    if (node.op == "Div") value = 1 / value;
    if (!std::isfinite(value)) return std::nullopt;
  }
  if (node.op == "Add" || node.op == "Sub") return Affine{std::vector(values->size(), 1.0F), *values};
  return Affine{*values, std::vector(values->size(), 0.0F)};
}

Tensor ScaleWeights(const Node& layer, const Tensor& original, const std::vector<float>& scale) {
  if (!HasElements(original) || std::ranges::all_of(scale, [](float factor) { return factor == 1; }))
    return original;
  Tensor weights = original.Clone();
  const Shape& shape = weights.shape();
  const int64_t columns = shape.size() > 1 ? shape[1] : 1;  // A norm's scale is a list.
  const int64_t taps = weights.size() / (shape[0] * columns);
  const int64_t rows_per_group = shape[0] / layer.Int("group", 1);
  const bool transposed = layer.op == "ConvTranspose";
  float* weight = weights.values<float>().data();
  for (int64_t row = 0; row < shape[0]; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const float factor = scale[transposed ? (row / rows_per_group * columns) + column : row];
      for (int64_t tap = 0; tap < taps; ++tap) *weight++ *= factor;
    }
  }
  return weights;
}

// Returns the layer's quantised weights, with the factors folded into their scales.
std::optional<QuantizedTensor> ScaleQuantized(const Graph& graph, const Node& layer,
                                              std::vector<float> factors) {
  const std::optional<QuantizedTensor>& weights = graph.values[layer.inputs[kWeightsOperand]].quantized;
  if (!weights || !weights->IsScaledByRow() || layer.op == "ConvTranspose") return std::nullopt;
  for (int64_t row = 0; float& factor : factors) factor *= weights->RowScale(row++);
  Shape shape(weights->scales.shape().size(), 1);
  shape[0] = std::ssize(factors);
  return QuantizedTensor{weights->integers, Tensor::From(shape, factors)};
}

// A norm has its scale and its shift where a layer has its weights and its bias.
Node Folded(Graph& graph, Node layer, const Affine& affine) {
  Tensor bias = graph.ConstantOf(layer.inputs[kBiasOperand])->Clone();
  for (size_t channel = 0; float& value : bias.values<float>()) {
    value = (value * affine.scale[channel]) + affine.shift[channel];
    ++channel;
  }
  const Tensor weights = ScaleWeights(layer, *graph.ConstantOf(layer.inputs[kWeightsOperand]), affine.scale);
  layer.inputs[kWeightsOperand] =
      graph.AddConstant(layer.name + " weights", weights, ScaleQuantized(graph, layer, affine.scale));
  layer.inputs[kBiasOperand] = graph.AddConstant(layer.name + " bias", bias);
  return layer;
}

}  // namespace

void FoldAffine(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Node& node = editor.node(id);
    if (node.op != "BatchNormalization" && node.op != "Add" && node.op != "Sub" && node.op != "Mul" &&
        node.op != "Div") {
      return;
    }
    for (size_t operand = 0; operand < 2; ++operand) {
      const ValueId value = node.inputs[operand];
      const std::optional<Source> source = SourceFeeding(editor, node, value);
      if (!source || !source->channel_axis || editor.node(source->id).epilogue != Epilogue{}) continue;
      if (const std::optional<Affine> affine = AffineOf(graph, node, operand, *source->channel_axis))
        return FuseIntoSource(editor, source->id, id, value, Folded(graph, editor.node(source->id), *affine));
    }
  });
}

}  // namespace assay
