// The norms are recognised without their scale and shift, which FoldAffine then moves into them.
#include <algorithm>

#include "graph/editor.h"
#include "graph/operands.h"
#include "passes/passes.h"

namespace assay {
namespace {

struct Mean {
  ValueId input = kNoValue;
  int axis = 0;

  bool operator==(const Mean&) const = default;
};

class NormMatcher {
 public:
  explicit NormMatcher(Editor& editor) : editor_(editor), graph_(editor.graph()) {}

  // x / sqrt(mean(x^2) + epsilon), where x may be a difference from a mean.
  std::optional<Node> AxisNorm(ValueId numerator, ValueId deviation) {
    const Node* sum = editor_.Producer(Unapplied(deviation, Activation::kSqrt), "Add");
    for (size_t i = 0; sum != nullptr && i < 2; ++i) {
      const std::optional<float> epsilon = ScalarOf(graph_, sum->inputs[i]);
      const std::optional<Mean> mean = MeanOf(sum->inputs[1 - i]);
      const ValueId base = mean ? SquareRootOf(mean->input) : kNoValue;
      if (!epsilon || base == kNoValue) continue;
      const std::optional<Mean> centre = CentreOf(numerator);
      const bool centres = centre && centre->axis == mean->axis && centre == CentreOf(base);
      if (!centres && base != numerator) continue;
      Node norm = Norm(kAxisNormOp, centres ? centre->input : numerator, mean->axis, *epsilon);
      norm.attributes["centres"] = int64_t{centres ? 1 : 0};
      return norm;
    }
    return std::nullopt;
  }

  // Returns x if the value is 1 / x.
  ValueId Inverted(ValueId value) const {
    const Node* quotient = editor_.Producer(value, "Div");
    if (quotient != nullptr && ScalarOf(graph_, quotient->inputs[0]) == 1) return quotient->inputs[1];
    return Unapplied(value, Activation::kReciprocal);
  }

  // PyTorch writes a group norm as an instance norm of [N, groups, the rest], between two reshapes.
  std::optional<Node> GroupNorm(const Node& reshape) {
    const Node* norm = editor_.Producer(reshape.inputs[0], "InstanceNormalization");
    const Node* grouping = norm == nullptr ? nullptr : editor_.Producer(norm->inputs[0], "Reshape");
    if (grouping == nullptr || !IsFilledWith(norm->inputs[1], 1) || !IsFilledWith(norm->inputs[2], 0) ||
        graph_.values[grouping->inputs[0]].shape != graph_.values[reshape.outputs[0]].shape ||
        !graph_.values[norm->inputs[0]].HasFixedShape()) {
      return std::nullopt;
    }
    const Shape& shape = graph_.ShapeOf(reshape.outputs[0]);
    const Shape& grouped = graph_.ShapeOf(norm->inputs[0]);
    if (shape.size() < 2 || grouped.size() < 3 || shape[0] != grouped[0] || shape[1] % grouped[1] != 0)
      return std::nullopt;
    const int64_t groups = grouped[1];
    Node node = Norm(kGroupNormOp, grouping->inputs[0], 1, norm->Get("epsilon", 1e-5F));
    node.attributes["num_groups"] = groups;
    return node;
  }

 private:
  Node Norm(std::string_view op, ValueId input, int axis, float epsilon) {
    const std::string name = graph_.values[input].name;
    const int64_t length = graph_.ShapeOf(input)[axis];
    return {.op = std::string(op),
            .inputs = {input,
                       graph_.AddConstant(name + " scale", Tensor::From({length}, std::vector(length, 1.0F))),
                       graph_.AddConstant(name + " shift", Tensor(DataType::kFloat32, {length}))},
            .attributes = {{"axis", int64_t{axis}}, {"epsilon", epsilon}}};
  }

  bool IsFilledWith(ValueId value, float fill) const {
    const Tensor* constant = graph_.ConstantOf(value);
    return constant != nullptr && std::ranges::count(constant->values<float>(), fill) == constant->size();
  }

  // Returns x if the value is that function of x.
  ValueId Unapplied(ValueId value, Activation::Kind kind) const {
    const Node* node = editor_.Producer(value, kActivationOp);
    return node != nullptr && node->epilogue.activation.kind == kind ? node->inputs[0] : kNoValue;
  }

  // Returns x if the value is x^2.
  ValueId SquareRootOf(ValueId value) const {
    const Node* power = editor_.Producer(value, "Pow");
    if (power != nullptr && ScalarOf(graph_, power->inputs[1]) == 2 &&
        graph_.values[power->inputs[0]].shape == graph_.values[value].shape) {
      return power->inputs[0];
    }
    const Node* product = editor_.Producer(value, "Mul");
    return product != nullptr && product->inputs[0] == product->inputs[1] ? product->inputs[0] : kNoValue;
  }

  std::optional<Mean> MeanOf(ValueId value) const {
    const Node* node = editor_.Producer(value, "ReduceMean");
    if (node == nullptr || node->Int("keepdims", 1) == 0 || !HasConstantParameters(graph_, *node) ||
        !graph_.values[node->inputs[0]].HasFixedShape()) {
      return std::nullopt;
    }
    const AxisOrder axes = ReducedAxes(graph_, *node);
    return axes.size() == 1 ? std::optional(Mean{node->inputs[0], axes[0]}) : std::nullopt;
  }

  // Returns the mean if the value is x - mean(x).
  std::optional<Mean> CentreOf(ValueId value) const {
    const Node* difference = editor_.Producer(value, "Sub");
    const std::optional<Mean> mean = difference == nullptr ? std::nullopt : MeanOf(difference->inputs[1]);
    return mean && mean->input == difference->inputs[0] ? mean : std::nullopt;
  }

  const Editor& editor_;
  Graph& graph_;
};

}  // namespace

void RecognizeNorms(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Node& node = editor.node(id);
    const ValueId output = node.outputs[0];
    if (output == kNoValue || graph.values[output].type != DataType::kFloat32 ||
        !graph.values[output].HasFixedShape() || ElementCount(graph.ShapeOf(output)) == 0) {
      return;
    }
    NormMatcher matcher(editor);
    std::optional<Node> norm;
    if (node.op == "Reshape") norm = matcher.GroupNorm(node);
    if (node.op == "Div") norm = matcher.AxisNorm(node.inputs[0], node.inputs[1]);
    for (size_t i = 0; node.op == "Mul" && !norm && i < 2; ++i)
      norm = matcher.AxisNorm(node.inputs[i], matcher.Inverted(node.inputs[1 - i]));
    if (!norm || graph.values[norm->inputs[0]].shape != graph.values[output].shape) return;
    norm->name = node.name;
    norm->outputs = {output};
    editor.Replace(id, *norm);
  });
}

}  // namespace assay
