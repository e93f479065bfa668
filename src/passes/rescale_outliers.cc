#include "passes/rescale_outliers.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/operands.h"

namespace assay {
namespace {

class Rescaler {
 public:
  Rescaler(Graph& graph, Quantization& quantization) : graph_(graph), quantization_(quantization) {}

  void Run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      const bool is_product = (node.op == "Gemm" || node.op == "MatMul") && CanQuantize(graph_, node) &&
                              quantization_.layers.contains(NameOf(node.Output()));
      if (is_product && quantization_.row_floors.contains(NameOf(node.inputs[0]))) {
        AddScaledByRow(node);
        continue;
      }
      if (is_product && quantization_.smoothing.contains(NameOf(node.inputs[0]))) Smooth(node);
      if (node.op == "Conv") Equalize(node);
      graph_.nodes.push_back(node);
    }
    RemoveDeadNodes(graph_);
  }

 private:
  std::string NameOf(ValueId id) const { return graph_.values[id].name; }

  ValueId Add(const std::string& name, std::string op, std::vector<ValueId> inputs) {
    graph_.nodes.push_back({name, std::move(op), std::move(inputs), {graph_.AddValue({name})}});
    return graph_.nodes.back().outputs[0];
  }

  ValueId Scalar(const std::string& name, float value) {
    return graph_.AddConstant(name, Tensor::From<float>({}, {value}));
  }

  void DivideMeans(const Node& layer, const std::vector<float>& divisors) {
    const auto found = quantization_.layers.find(NameOf(layer.Output()));
    if (found != quantization_.layers.end() && found->second.size() == divisors.size())
      std::ranges::transform(found->second, divisors, found->second.begin(), std::divides());
  }

  void Equalize(Node& conv) {
    const std::string name = NameOf(conv.Output());
    const std::vector<float>& divisors = quantization_.output_divisors[name];
    const std::vector<float>& factors = quantization_.input_factors[name];
    if (divisors.empty() && factors.empty()) return;
    Tensor weights = ConstantOperand(graph_, conv, kWeightsOperand).Clone();
    const Shape shape = weights.shape();
    const int64_t groups = conv.Int("group", 1);
    if ((!divisors.empty() && std::ssize(divisors) != shape[0]) ||
        (!factors.empty() && std::ssize(factors) != shape[1] * groups))
      ThrowInvalid("its calibration does not fit '{}'; build the engine again", name);
    const int64_t taps = weights.size() / (shape[0] * shape[1]);
    float* weight = weights.values<float>().data();
    for (int64_t output = 0; output < shape[0]; ++output) {
      for (int64_t input = 0; input < shape[1]; ++input) {
        const float factor = factors.empty() ? 1 : factors[(output / (shape[0] / groups) * shape[1]) + input];
        const float scale = divisors.empty() ? factor : factor / divisors[output];
        for (int64_t tap = 0; tap < taps; ++tap) *weight++ *= scale;
      }
    }
    conv.inputs[kWeightsOperand] = graph_.AddConstant(name + " (equalised weights)", weights);
    if (!factors.empty()) DivideMeans(conv, factors);
    if (divisors.empty() || conv.Input(kBiasOperand) == kNoValue) return;
    Tensor bias = ConstantOperand(graph_, conv, kBiasOperand).Clone();
    for (size_t i = 0; float& value : bias.values<float>()) value /= divisors.at(i++);
    conv.inputs[kBiasOperand] = graph_.AddConstant(name + " (equalised bias)", bias);
  }

  void Smooth(Node& layer) {
    const std::string name = NameOf(layer.inputs[0]);
    const std::vector<float>& divisors = quantization_.smoothing.at(name);
    Tensor weights = graph_.ConstantOf(layer.inputs[kWeightsOperand])->Clone();
    const bool is_by_row = layer.Int("transB", 0) == 0;
    const Shape shape = weights.shape();
    if (shape[is_by_row ? 0 : 1] != std::ssize(divisors))
      ThrowInvalid("its calibration does not fit '{}'; build the engine again", name);
    float* weight = weights.values<float>().data();
    for (int64_t row = 0; row < shape[0]; ++row) {
      for (int64_t column = 0; column < shape[1]; ++column) *weight++ *= divisors[is_by_row ? row : column];
    }
    layer.inputs[kWeightsOperand] =
        graph_.AddConstant(NameOf(layer.Output()) + " (smoothed weights)", weights);
    DivideMeans(layer, divisors);

    const auto [smoothed, is_new] = rescaled_.try_emplace(layer.inputs[0]);
    if (is_new) {
      std::vector<float> factors = divisors;
      for (float& factor : factors) factor = 1 / factor;
      const ValueId list =
          graph_.AddConstant(name + " (smoothing)", Tensor::From({std::ssize(factors)}, factors));
      smoothed->second = Add(SmoothedName(name), "Mul", {layer.inputs[0], list});
    }
    layer.inputs[0] = smoothed->second;
  }

  // After a GELU the floor covers all that is negative, and the signs need not be taken off.
  ValueId RowPeaksOf(ValueId input) {
    constexpr int kFirstWithAxesAsInput = 18;
    const std::string name = NameOf(input);
    const auto range = quantization_.ranges.find(RowScaledName(name));
    if (range == quantization_.ranges.end())
      ThrowInvalid("it has no range for '{}'; build the engine again", name);
    const ValueId magnitudes = range->second[0] > -1 ? input : Add(name + " (magnitudes)", "Abs", {input});
    const ValueId peaks = Add(name + " (row peaks)", "ReduceMax", {magnitudes});
    if (graph_.opset() < kFirstWithAxesAsInput) {
      graph_.nodes.back().attributes["axes"] = std::vector<int64_t>{-1};
    } else {
      graph_.nodes.back().inputs.push_back(
          graph_.AddConstant(name + " (axis)", Tensor::From<int64_t>({1}, {-1})));
    }
    return Add(name + " (row divisors)", "Max",
               {peaks, Scalar(name + " (floor)", quantization_.row_floors.at(name))});
  }

  // The rounding error of the weights is no longer the same for each row, so the bias cannot take it up.
  void AddScaledByRow(const Node& layer) {
    const ValueId input = layer.inputs[0];
    if (!divisors_.contains(input)) {
      divisors_[input] = RowPeaksOf(input);
      rescaled_[input] = Add(RowScaledName(NameOf(input)), "Div", {input, divisors_[input]});
    }
    const std::string name = NameOf(layer.Output());
    Node product = layer;
    product.inputs = {rescaled_.at(input), layer.inputs[kWeightsOperand]};
    product.outputs = {graph_.AddValue({name + " (of scaled rows)"})};
    graph_.nodes.push_back(product);
    quantization_.layers.erase(name);
    quantization_.layers[NameOf(product.Output())] = {};
    const ValueId result = Add(name + " (rows restored)", "Mul", {product.Output(), divisors_.at(input)});
    if (ValueId bias = layer.Input(kBiasOperand); bias != kNoValue) {
      if (const float beta = layer.Get("beta", 1.0F); beta != 1)
        bias = Add(name + " (scaled bias)", "Mul", {bias, Scalar(name + " (beta)", beta)});
      Add(name + " (with bias)", "Add", {result, bias});
    }
    graph_.nodes.back().outputs = layer.outputs;
  }

  Graph& graph_;
  Quantization& quantization_;
  std::map<ValueId, ValueId> rescaled_;
  std::map<ValueId, ValueId> divisors_;
};

}  // namespace

Quantization RescaleOutliers(Graph& graph, Quantization quantization) {
  if (quantization.RescalesOutliers()) Rescaler(graph, quantization).Run();
  return quantization;
}

}  // namespace assay
