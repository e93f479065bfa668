#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "base/layout.h"
#include "graph/onnx.h"
#include "passes/quantization.h"
#include "passes/quantize_weights.h"
#include "passes/rescale_outliers.h"

namespace assay {
namespace {

float SymmetricScaleFor(std::array<float, 2> range) {
  return std::max(std::max(-range[0], range[1]) / INT8_MAX, 1e-12F);
}

// Folds Identity and Transpose nodes on weights, which exporters leave where weights are shared.
void FoldWeightViews(Graph& graph) {
  std::erase_if(graph.nodes, [&](const Node& node) {
    const Tensor* source = graph.ConstantOf(node.Input(0));
    if (source == nullptr || source->type() != DataType::kFloat32) return false;
    const bool swaps = node.op == "Transpose" && source->shape().size() == 2 &&
                       node.Get<std::vector<int64_t>>("perm", {1, 0})[0] == 1;
    if (!swaps && node.op != "Identity") return false;
    const Tensor value =
        swaps ? Materialize(*source, Layout::Dense(source->shape()).Transposed({1, 0})) : *source;
    graph.values[node.Output()] = {graph.values[node.Output()].name, value.type(), value.shape(), value};
    return true;
  });
}

class Inserter {
 public:
  Inserter(Graph& graph, const Quantization& quantization, WeightForm form)
      : graph_(graph), quantization_(quantization), form_(form) {}

  void Run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const auto layer = node.Output() == kNoValue ? quantization_.layers.end()
                                                   : quantization_.layers.find(NameOf(node.Output()));
      const bool is_layer = layer != quantization_.layers.end() && CanQuantize(graph_, node);
      for (size_t i = 0; i < node.inputs.size(); ++i) {
        const ValueId input = node.inputs[i];
        if (input == kNoValue || node.op == "Shape") continue;
        if ((is_layer && i == 0) || quantization_.tensors.contains(NameOf(input)))
          node.inputs[i] = Rounded(input);
      }
      if (is_layer) RoundWeights(node, layer->second);
      Add(node);
    }
    RemoveDeadNodes(graph_);
  }

 private:
  std::string NameOf(ValueId id) const { return graph_.values[id].name; }
  ValueId NewValue(ValueId like, std::string_view suffix) {
    return graph_.AddValue({.name = Format("{} ({})", NameOf(like), suffix)});
  }

  // A graph output must keep its name, so there the float value before quantising gets the new name.
  void Add(Node node) {
    const ValueId output = node.Output();
    const bool is_rounded =
        std::ranges::count(graph_.outputs, output) > 0 && quantization_.tensors.contains(NameOf(output));
    if (is_rounded) node.outputs[0] = NewValue(output, "float");
    graph_.nodes.push_back(node);
    if (is_rounded) AddPair(output, node.outputs[0], output);
  }

  void AddPair(ValueId tensor, ValueId from, ValueId to) {
    const std::string name = NameOf(tensor);
    const std::array<float, 2> range = quantization_.ranges.at(name);
    const QuantParams quant = QuantParamsFor(range);
    const bool is_signed = quantization_.is_symmetric;
    const ValueId scale = graph_.AddConstant(
        name + " (scale)", Tensor::From<float>({}, {is_signed ? SymmetricScaleFor(range) : quant.scale}));
    const ValueId zero = graph_.AddConstant(
        name + " (zero)", is_signed ? Tensor::From<int8_t>({}, {0})
                                    : Tensor::From<uint8_t>({}, {static_cast<uint8_t>(quant.zero)}));
    const ValueId integers = NewValue(tensor, "integers");
    graph_.nodes.push_back({name + " (quantise)", "QuantizeLinear", {from, scale, zero}, {integers}});
    graph_.nodes.push_back({name + " (dequantise)", "DequantizeLinear", {integers, scale, zero}, {to}});
    rounded_[tensor] = to;
  }

  ValueId Rounded(ValueId tensor) {
    if (!quantization_.ranges.contains(NameOf(tensor))) return tensor;
    if (!rounded_.contains(tensor)) AddPair(tensor, tensor, NewValue(tensor, "8-bit"));
    return rounded_.at(tensor);
  }

  void RoundWeights(Node& layer, const std::vector<float>& means) {
    const std::string name = NameOf(layer.Output());
    const QuantizedWeights weights = QuantizeWeights(layer, *graph_.ConstantOf(layer.inputs[kWeightsOperand]),
                                                     means, quantization_.is_narrow);
    if (form_ == WeightForm::kRounded) {
      Shape scales_shape(weights.integers.shape().size(), 1);
      scales_shape[weights.axis] = weights.scales.size();
      layer.inputs[kWeightsOperand] =
          graph_.AddConstant(name + " (weights)", weights.rounded,
                             QuantizedTensor{weights.integers, weights.scales.Reshaped(scales_shape)});
    } else {
      layer.inputs[kWeightsOperand] = NewValue(layer.Output(), "weights");
      graph_.nodes.push_back({.name = name + " (dequantise weights)",
                              .op = "DequantizeLinear",
                              .inputs = {graph_.AddConstant(name + " (weight integers)", weights.integers),
                                         graph_.AddConstant(name + " (weight scales)", weights.scales),
                                         graph_.AddConstant(name + " (weight zeros)",
                                                            Tensor(DataType::kInt8, weights.scales.shape()))},
                              .outputs = {layer.inputs[kWeightsOperand]},
                              .attributes = {{"axis", int64_t{weights.axis}}}});
    }
    CorrectBias(layer, weights.drift);
  }

  void CorrectBias(Node& layer, const std::vector<float>& drift) {
    const Tensor* old = graph_.ConstantOf(layer.Input(kBiasOperand));
    const bool has_other =
        layer.Input(kBiasOperand) != kNoValue && (old == nullptr || old->size() != std::ssize(drift));
    if (drift.empty() || has_other || layer.op == "MatMul" || layer.Get("alpha", 1.0F) != 1 ||
        layer.Get("beta", 1.0F) != 1)
      return;
    Tensor bias = old != nullptr ? old->Clone() : Tensor(DataType::kFloat32, {std::ssize(drift)});
    for (size_t i = 0; i < drift.size(); ++i) bias.values<float>()[i] -= drift[i];
    layer.SetInput(kBiasOperand, graph_.AddConstant(NameOf(layer.Output()) + " (bias)", bias));
  }

  Graph& graph_;
  const Quantization& quantization_;
  WeightForm form_;
  std::map<ValueId, ValueId> rounded_;
};

}  // namespace

QuantParams QuantParamsFor(std::array<float, 2> range) {
  const float low = std::min(range[0], 0.0F);
  const float scale = std::max((std::max(range[1], 0.0F) - low) / 255, 1e-12F);
  return {scale, static_cast<int>(std::lrint(-low / scale))};
}

bool CanQuantize(const Graph& graph, const Node& node) {
  const Tensor* weights = graph.ConstantOf(node.Input(kWeightsOperand));
  if (weights == nullptr || weights->type() != DataType::kFloat32 || weights->size() == 0) return false;
  if (node.op == "Gemm" || node.op == "MatMul")
    return weights->shape().size() == 2 && node.Int("transA", 0) == 0;
  return node.op == "Conv" || (node.op == "ConvTranspose" && node.Int("group", 1) == 1);
}

Graph InsertQuantization(Graph graph, const Quantization& quantization, WeightForm form) {
  constexpr int kFirstWithQuantization = 10;
  constexpr int kFirstWithChannelScales = 13;
  if (quantization.empty()) return graph;
  if (graph.opset() < (form == WeightForm::kStored ? kFirstWithChannelScales : kFirstWithQuantization))
    graph = WithOpset(graph, kFirstWithChannelScales);
  FoldWeightViews(graph);
  Inserter(graph, RescaleOutliers(graph, quantization), form).Run();
  return graph;
}

}  // namespace assay
