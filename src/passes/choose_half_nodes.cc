#include <algorithm>

#include "base/difference.h"
#include "graph/operands.h"
#include "passes/half_precision.h"

namespace assay {
namespace {

constexpr double kLargestHalf = 65504;
// Leaves headroom, since real data will exceed the samples' peaks.
constexpr double kLargestPeak = kLargestHalf / 4;
// Below this, FP16 has fewer than its eleven bits.
constexpr double kLeastNormalHalf = 6.1e-5;

bool IsOneOf(const Node& node, std::initializer_list<std::string_view> ops) {
  return std::ranges::count(ops, node.op) > 0;
}

bool Reduces(const Node& node) {
  return node.op.starts_with("Reduce") || node.op.starts_with("Global") || node.op == "CumSum";
}

bool HasHalfForm(const Graph& graph, const Node& node) {
  return IsHeavy(node) || IsView(graph, node) ||
         IsOneOf(node, {"Abs",       "Add",       "AveragePool",  "BatchNormalization",
                        "Clip",      "Concat",    "DepthToSpace", "Div",
                        "Elu",       "Erf",       "Gelu",         "HardSigmoid",
                        "HardSwish", "LeakyRelu", "Max",          "MaxPool",
                        "Min",       "Mish",      "Mul",          "Neg",
                        "PRelu",     "Pad",       "Relu",         "Resize",
                        "Sigmoid",   "Softplus",  "SpaceToDepth", "Sub",
                        "Sum",       "Tanh",      "Tile",         "Upsample"});
}

class Audit {
 public:
  Audit(const Graph& graph, const std::map<std::string, double>& peaks)
      : graph_(graph), peaks_(peaks), reasons_(graph.nodes.size()) {
    FindOutputSteps();
    FindWrittenOutNorms();
  }

  // Returns why the node must stay in FP32, or an empty string if it may compute in FP16.
  std::string ReasonToKeep(size_t index) const {
    const Node& node = graph_.nodes[index];
    if (!reasons_[index].empty()) return reasons_[index];
    if (node.op.ends_with("Normalization") && node.op != "BatchNormalization") return "normalisation";
    if (node.op.ends_with("Softmax")) return "softmax";
    if (Reduces(node)) return "reduction";
    if (!HasHalfForm(graph_, node)) return "want of a safe FP16 form";
    std::vector<ValueId> touched = node.Reads();
    touched.insert(touched.end(), node.outputs.begin(), node.outputs.end());
    for (const ValueId id : touched) {
      const std::optional<double> peak = PeakFor(id);
      const bool is_constant = graph_.ConstantOf(id) != nullptr;
      // A bound beyond FP16's range just becomes no bound.
      if (peak > (is_constant ? kLargestHalf : kLargestPeak) && !(is_constant && node.op == "Clip"))
        return "overflow";
      const bool is_bias = IsHeavy(node)
                               ? id == node.Input(kBiasOperand)
                               : node.op == "Add" && is_constant && ElementCount(graph_.ShapeOf(id)) > 1;
      if (peak > 0 && peak < kLeastNormalHalf && !is_bias) return "underflow";
    }
    // An epsilon is there to guard a division, and would be rounded away again on the way into it.
    for (size_t earlier = 0; node.op == "Div" && earlier < index; ++earlier) {
      if (graph_.nodes[earlier].Output() == node.inputs[1] && ReasonToKeep(earlier) == "underflow")
        return "underflow";
    }
    return {};
  }

 private:
  std::optional<double> PeakFor(ValueId id) const {
    if (id == kNoValue || graph_.values[id].type != DataType::kFloat32) return std::nullopt;
    if (const Tensor* constant = graph_.ConstantOf(id)) return PeakOf(*constant);
    const auto found = peaks_.find(graph_.values[id].name);
    return found == peaks_.end() ? std::nullopt : std::optional(found->second);
  }

  // Marks the nodes after the last layers, since FP16 holds a coordinate of 1000 only to half a pixel. YOLO's
  // box decoding has a convolution with one output channel, which does not count as a layer here.
  void FindOutputSteps() {
    std::set<ValueId> from_softmax;
    for (const Node& node : graph_.nodes) {
      if (node.op == "Softmax" || (IsView(graph_, node) && from_softmax.contains(node.inputs[0])))
        from_softmax.insert(node.Output());
    }
    const auto is_layer = [&](const Node& node) {
      return IsHeavy(node) && !(node.op == "Conv" && from_softmax.contains(node.inputs[0]));
    };
    const std::vector<bool> feeds_layer = FindFeeders(graph_, is_layer);
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      if (!feeds_layer[i] && !is_layer(graph_.nodes[i])) reasons_[i] = kAfterTheLastLayers;
    }
  }

  // From a mean to the division by the deviation, or the product with its reciprocal.
  void FindWrittenOutNorms() {
    std::map<ValueId, std::set<size_t>> pending;  // The nodes that led to each value since a reduction.
    std::set<ValueId> deviations;
    for (size_t i = 0; i < graph_.nodes.size(); ++i) {
      const Node& node = graph_.nodes[i];
      if (!Reduces(node) &&
          !IsOneOf(node, {"Sub", "Add", "Mul", "Div", "Pow", "Sqrt", "Reciprocal", "Clip", "Expand"}))
        continue;
      std::set<size_t> path;
      bool reads_deviation = false;
      for (const ValueId read : node.Reads()) {
        if (pending.contains(read)) path.insert(pending[read].begin(), pending[read].end());
        reads_deviation = reads_deviation || deviations.contains(read);
      }
      if (path.empty() && !Reduces(node) && node.op != "Pow") continue;
      path.insert(i);
      const bool is_reciprocal = node.op == "Div" && graph_.ConstantOf(node.inputs[0]) != nullptr;
      if (reads_deviation && (node.op == "Mul" || node.op == "Div") && !is_reciprocal) {
        for (const size_t member : path) reasons_[member] = "a written-out norm";
        continue;
      }
      if (reads_deviation || node.op == "Sqrt" || node.op == "ReduceL2") deviations.insert(node.Output());
      pending[node.Output()] = path;
    }
  }

  const Graph& graph_;
  const std::map<std::string, double>& peaks_;
  std::vector<std::string> reasons_;
};

}  // namespace

HalfChoice ChooseHalfNodes(const Graph& fixed, const std::map<std::string, double>& peaks) {
  const Audit audit(fixed, peaks);
  HalfChoice choice;
  for (size_t i = 0; i < fixed.nodes.size(); ++i) {
    const Node& node = fixed.nodes[i];
    if (node.Output() == kNoValue || fixed.values[node.Output()].type != DataType::kFloat32) continue;
    if (const std::string reason = audit.ReasonToKeep(i); reason.empty()) {
      choice.half.insert(fixed.values[node.Output()].name);
    } else {
      choice.kept[reason].push_back(node.name);
    }
  }
  return choice;
}

}  // namespace assay
