// Follows the weights of a MatMul back, through a softmax and whatever exporters put around it, to another
// MatMul.
//
// The node reads the queries, the transposed keys, the values, and then the masks. Its attributes are those
// of an AttentionOp, and:
//   "scores"                      the shape of the first product
//   "kind I", "fill I", "shape I" the ScoreMask for input I, and the scores' shape at that point
//   "transposed"                  the values and the result are transposed, as Ultralytics has them
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/editor.h"
#include "graph/operands.h"
#include "passes/passes.h"

namespace assay {
namespace {

struct MaskOperand {
  ValueId value = kNoValue;
  ScoreMask mask;
  Shape shape;
};

struct Scores {
  const Node* product = nullptr;
  float scale = 1;
  std::vector<MaskOperand> masks;
};

class AttentionMatcher {
 public:
  explicit AttentionMatcher(const Editor& editor) : editor_(editor), graph_(editor.graph()) {}

  // The weights are the product's left operand or, transposed, its right one.
  std::optional<Node> Match(const Node& product, bool is_transposed) const {
    if (!MultipliesMatrices(product)) return std::nullopt;
    ValueId weights = product.inputs[is_transposed ? 1 : 0];
    if (!IsStackLike(weights, product.outputs[0])) return std::nullopt;
    if (is_transposed) weights = Untransposed(weights);
    weights = Unreshaped(weights);
    const ValueId guarded = WithoutNanGuard(weights);
    const Node* softmax =
        guarded == kNoValue ? Private(weights, "Softmax") : editor_.Producer(guarded, "Softmax");
    if (softmax == nullptr || !IsAlongLastAxis(*softmax)) return std::nullopt;
    std::optional<Scores> scores = ScoresOf(softmax->inputs[0]);
    if (!scores || scores->masks.size() > kMostScoreMasks) return std::nullopt;

    Node node = {.name = softmax->name,
                 .op = std::string(kAttentionOp),
                 .inputs = {scores->product->inputs[0], scores->product->inputs[1],
                            product.inputs[is_transposed ? 0 : 1]},
                 .outputs = product.outputs};
    for (size_t i = 0; i < 2; ++i) {
      const std::optional<NodeId> producer = editor_.PrivateProducer(node.inputs[i]);
      if (const auto scaled = producer ? Unscaled(editor_.node(*producer)) : std::nullopt) {
        node.inputs[i] = scaled->first;
        scores->scale *= scaled->second;
      }
    }
    node.attributes = {{"scale", scores->scale},
                       {"scores", graph_.ShapeOf(scores->product->outputs[0])},
                       {"transposed", int64_t{is_transposed ? 1 : 0}},
                       {"zeroes_nan", int64_t{guarded == kNoValue ? 0 : 1}}};
    for (const auto& [value, mask, shape] : scores->masks) {
      node.attributes[Format("kind {}", node.inputs.size())] = int64_t{mask.kind};
      node.attributes[Format("fill {}", node.inputs.size())] = mask.fill;
      node.attributes[Format("shape {}", node.inputs.size())] = shape;
      node.inputs.push_back(value);
    }
    return node;
  }

 private:
  const Node* Private(ValueId value, std::string_view op) const {
    return editor_.PrivateProducer(value) ? editor_.Producer(value, op) : nullptr;
  }

  bool MultipliesMatrices(const Node& node) const {
    const auto is_matrix = [&](ValueId id) {
      const Value& value = graph_.values[id];
      return value.type == DataType::kFloat32 && value.HasFixedShape() && graph_.ShapeOf(id).size() >= 2 &&
             ElementCount(graph_.ShapeOf(id)) > 0;
    };
    return node.op == "MatMul" && std::ranges::all_of(node.inputs, is_matrix);
  }

  // Whether both hold equally many matrices.
  bool IsStackLike(ValueId one, ValueId other) const {
    const auto count = [&](ValueId id) {
      return ElementCount({graph_.ShapeOf(id).begin(), graph_.ShapeOf(id).end() - 2});
    };
    return count(one) == count(other);
  }

  bool IsAlongLastAxis(const Node& softmax) const {
    const int rank = static_cast<int>(graph_.ShapeOf(softmax.inputs[0]).size());
    return NormalizeAxis(softmax.Int("axis", graph_.opset() < 13 ? 1 : -1), rank) == rank - 1;
  }

  ValueId Untransposed(ValueId value) const {
    const Node* transpose = Private(value, "Transpose");
    if (transpose == nullptr) return kNoValue;
    const AxisOrder order = RowMajor(static_cast<int>(graph_.ShapeOf(value).size()));
    std::vector<int64_t> swapped(order.begin(), order.end());
    std::swap(swapped.end()[-2], swapped.end()[-1]);
    return transpose->Get<std::vector<int64_t>>("perm") == swapped ? transpose->inputs[0] : kNoValue;
  }

  // Skips the reshapes that only regroup the matrices.
  ValueId Unreshaped(ValueId value) const {
    const std::optional<NodeId> producer = editor_.PrivateProducer(value);
    if (!producer || !IsReshape(editor_.node(*producer))) return value;
    const ValueId input = editor_.node(*producer).inputs[0];
    if (!graph_.values[input].HasFixedShape()) return value;
    const Shape& before = graph_.ShapeOf(input);
    const bool keeps_matrices =
        before.size() >= 2 && std::equal(before.end() - 2, before.end(), graph_.ShapeOf(value).end() - 2);
    return keeps_matrices ? Unreshaped(input) : value;
  }

  // Returns x if the value is Where(IsNaN(x), 0, x), and nothing else reads x.
  ValueId WithoutNanGuard(ValueId value) const {
    const Node* where = Private(value, "Where");
    const Node* test = where == nullptr ? nullptr : Private(where->inputs[0], "IsNaN");
    const bool guards = test != nullptr && test->inputs[0] == where->inputs[2] &&
                        ScalarOf(graph_, where->inputs[1]) == 0 && editor_.ReadCount(where->inputs[2]) == 2 &&
                        HasShapeOf(where->inputs[2], *where);
    return guards ? where->inputs[2] : kNoValue;
  }

  bool HasShapeOf(ValueId input, const Node& node) const {
    return graph_.values[input].shape == graph_.values[node.outputs[0]].shape;
  }

  // Returns x and the factor, if the node multiplies or divides x by one finite number.
  std::optional<std::pair<ValueId, float>> Unscaled(const Node& node) const {
    for (size_t i = 0; (node.op == "Mul" && i < 2) || (node.op == "Div" && i < 1); ++i) {
      const float number = ScalarOf(graph_, node.inputs[1 - i]).value_or(0);
      if (std::isnormal(number) && HasShapeOf(node.inputs[i], node))
        return std::pair(node.inputs[i], node.op == "Div" ? 1 / number : number);
    }
    return std::nullopt;
  }

  // Returns the scores in the node's input `index`, with `mask` applied to them.
  std::optional<Scores> MaskedScores(const Node& node, size_t index, ValueId operand, ScoreMask mask) const {
    std::optional<Scores> scores =
        HasShapeOf(node.inputs[index], node) ? ScoresOf(node.inputs[index]) : std::nullopt;
    if (scores) scores->masks.push_back({operand, mask, graph_.ShapeOf(node.outputs[0])});
    return scores;
  }

  // A mask that is added cannot be scaled.
  std::optional<Scores> ScaledScores(ValueId input, float factor) const {
    std::optional<Scores> scores = ScoresOf(input);
    if (!scores) return std::nullopt;
    for (MaskOperand& operand : scores->masks) {
      if (operand.mask.kind == ScoreMask::kAdd) return std::nullopt;
      operand.mask.fill *= factor;
    }
    scores->scale *= factor;
    return scores;
  }

  std::optional<Scores> ScoresOf(ValueId value) const {
    const std::optional<NodeId> producer = editor_.PrivateProducer(Unreshaped(value));
    if (!producer) return std::nullopt;
    const Node& node = editor_.node(*producer);
    if (MultipliesMatrices(node)) return Scores{&node};
    if (const auto scaled = Unscaled(node)) return ScaledScores(scaled->first, scaled->second);
    for (size_t i = 0; i < 2 && node.epilogue == Epilogue{}; ++i) {
      std::optional<Scores> scores;
      if (node.op == "Add") scores = MaskedScores(node, i, node.inputs[1 - i], {ScoreMask::kAdd});
      if (const auto fill = node.op == "Where" ? ScalarOf(graph_, node.inputs[2 - i]) : std::nullopt)
        scores = MaskedScores(node, 1 + i, node.inputs[0],
                              {i == 0 ? ScoreMask::kFillWhereFalse : ScoreMask::kFillWhereTrue, *fill});
      if (const auto factor = node.op == kMulAddOp ? ScalarOf(graph_, node.inputs[1 - i]) : std::nullopt) {
        scores = HasShapeOf(node.inputs[i], node) ? ScaledScores(node.inputs[i], *factor) : std::nullopt;
        if (scores)
          scores->masks.push_back({node.inputs[2], {ScoreMask::kAdd}, graph_.ShapeOf(node.outputs[0])});
      }
      if (scores) return scores;
    }
    return std::nullopt;
  }

  const Editor& editor_;
  const Graph& graph_;
};

}  // namespace

void FuseAttention(Graph& graph) {
  Editor::Rewrite(graph, [](Editor& editor, NodeId id) {
    const AttentionMatcher matcher(editor);
    std::optional<Node> node = matcher.Match(editor.node(id), false);
    if (!node) node = matcher.Match(editor.node(id), true);
    if (node) editor.Replace(id, *node);
  });
}

}  // namespace assay
