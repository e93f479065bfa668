// Exporters spell SiLU, hard-swish, GELU and Mish as several nodes, grouped in many ways. So a product
// is flattened into its factors and one constant, and matched as a whole.
#include <cmath>
#include <numbers>

#include "graph/editor.h"
#include "graph/operands.h"
#include "passes/passes.h"

namespace assay {
namespace {

bool IsNear(float value, double target) { return std::abs(value - target) <= 1e-6 * std::abs(target); }

std::optional<Activation> ClipOf(const Graph& graph, const Node& node) {
  for (size_t i = 1; i < node.inputs.size(); ++i) {
    if (node.inputs[i] != kNoValue && !ScalarOf(graph, node.inputs[i])) return std::nullopt;
  }
  return Activation{Activation::kClamp, FloatOperand(graph, node, 1, "min", -kInfinity),
                    FloatOperand(graph, node, 2, "max", kInfinity)};
}

std::optional<Activation> SingleNodeActivation(const Graph& graph, const Node& node) {
  static const std::map<std::string_view, Activation> kPlain = {
      {"Relu", kRelu},
      {"Sigmoid", {Activation::kSigmoid}},
      {"Tanh", {Activation::kTanh}},
      {"Erf", {Activation::kErf}},
      {"Softplus", {Activation::kSoftplus}},
      {"Mish", {Activation::kMish}},
      {"Exp", {Activation::kExp}},
      {"Sqrt", {Activation::kSqrt}},
      {"Reciprocal", {Activation::kReciprocal}},
      {"Abs", {Activation::kAbs}},
      {"Neg", {Activation::kNegate}},
      {"Log", {Activation::kLog}},
      {"Sin", {Activation::kSin}},
      {"Cos", {Activation::kCos}},
      {"Floor", {Activation::kFloor}},
      {"Ceil", {Activation::kCeil}},
      {"Round", {Activation::kRound, -kInfinity, kInfinity}},
      {"HardSwish", {Activation::kHardSwish, 1.0F / 6, 0.5F}},
  };
  if (const auto found = kPlain.find(node.op); found != kPlain.end()) return found->second;
  if (node.op == "Clip") return ClipOf(graph, node);
  if (node.op == "LeakyRelu") return Activation{Activation::kLeakyRelu, node.Get("alpha", 0.01F)};
  if (node.op == "Elu") return Activation{Activation::kElu, node.Get("alpha", 1.0F)};
  if (node.op == "HardSigmoid") {
    return Activation{Activation::kHardSigmoid, node.Get("alpha", 0.2F), node.Get("beta", 0.5F)};
  }
  if (node.op == "Swish" && node.Get("alpha", 1.0F) == 1) return Activation{Activation::kSilu};
  if (node.op == "Gelu") {
    return Activation{node.Get<std::string>("approximate") == "tanh" ? Activation::kGeluTanh
                                                                     : Activation::kGelu};
  }
  return std::nullopt;
}

struct Product {
  std::vector<ValueId> factors;
  float constant = 1;
};

class Matcher {
 public:
  explicit Matcher(const Editor& editor) : editor_(editor), graph_(editor.graph()) {}

  struct Match {
    ValueId input;
    Activation activation;
  };

  std::optional<Match> MatchProduct(const Node& node) const {
    Product product;
    if (!Flatten(node, product)) return std::nullopt;
    if (product.factors.size() == 1) {
      const std::optional<Match> gate = MatchGate(product.factors[0], product.constant);
      return gate && gate->activation.kind == Activation::kHardSwish
                 ? std::optional(
                       Match{gate->input,
                             {Activation::kHardSigmoid, gate->activation.alpha, gate->activation.beta}})
                 : std::nullopt;
    }
    for (size_t i = 0; product.factors.size() == 2 && i < 2; ++i) {
      const std::optional<Match> gate = MatchGate(product.factors[i], product.constant);
      if (gate && gate->input == product.factors[1 - i]) return gate;
    }
    return std::nullopt;
  }

 private:
  // The input of the node that makes `value`, if that applies such an activation.
  std::optional<Match> Activated(ValueId value, Activation::Kind kind) const {
    const Node* node = editor_.Producer(value, kActivationOp);
    if (node == nullptr || node->epilogue.activation.kind != kind) return std::nullopt;
    return Match{node->inputs[0], node->epilogue.activation};
  }

  // x, if `value` is x + addend.
  ValueId Shifted(ValueId value, double addend) const {
    const Node* add = editor_.Producer(value, "Add");
    for (size_t i = 0; add != nullptr && i < 2; ++i) {
      if (IsNear(ScalarOf(graph_, add->inputs[i]).value_or(0), addend)) return add->inputs[1 - i];
    }
    return kNoValue;
  }

  // False if the node is no product.
  bool Flatten(const Node& node, Product& product, int depth = 2) const {
    const std::optional<float> divisor = node.op == "Div" ? ScalarOf(graph_, node.inputs[1]) : std::nullopt;
    if (node.op != "Mul" && !divisor) return false;
    product.constant /= divisor.value_or(1);
    for (size_t i = 0; i < (divisor ? 1 : 2); ++i) {
      const ValueId factor = node.inputs[i];
      const std::optional<NodeId> inner = depth > 0 ? editor_.PrivateProducer(factor) : std::nullopt;
      if (const std::optional<float> scalar = ScalarOf(graph_, factor)) {
        product.constant *= *scalar;
      } else if (!inner || !Flatten(editor_.node(*inner), product, depth - 1)) {
        product.factors.push_back(factor);
      }
    }
    return true;
  }

  // The activation of x that equals x * gate * constant.
  std::optional<Match> MatchGate(ValueId gate, float constant) const {
    if (IsNear(constant, 1)) {
      if (const auto inner = Activated(gate, Activation::kSigmoid))
        return Match{inner->input, {Activation::kSilu}};
      if (const auto inner = Activated(gate, Activation::kHardSigmoid)) {
        return Match{inner->input, {Activation::kHardSwish, inner->activation.alpha, inner->activation.beta}};
      }
      const auto tanh = Activated(gate, Activation::kTanh);
      if (const auto inner = tanh ? Activated(tanh->input, Activation::kSoftplus) : std::nullopt) {
        return Match{inner->input, {Activation::kMish}};
      }
    }
    const auto clamp = Activated(gate, Activation::kClamp);
    if (clamp && clamp->activation == Activation{Activation::kClamp, 0, 6} && IsNear(constant, 1.0 / 6)) {
      const ValueId input = Shifted(clamp->input, 3);
      if (input != kNoValue) return Match{input, {Activation::kHardSwish, 1.0F / 6, 0.5F}};
    }
    const auto erf = IsNear(constant, 0.5) ? Activated(Shifted(gate, 1), Activation::kErf) : std::nullopt;
    const std::optional<NodeId> scaling = erf ? editor_.Producer(erf->input) : std::nullopt;
    Product argument;
    if (scaling && Flatten(editor_.node(*scaling), argument, 0) && argument.factors.size() == 1 &&
        IsNear(argument.constant, 1 / std::numbers::sqrt2)) {
      return Match{argument.factors[0], {Activation::kGelu}};
    }
    return std::nullopt;
  }

  const Editor& editor_;
  const Graph& graph_;
};

}  // namespace

void RecognizeActivations(Graph& graph) {
  Editor::Rewrite(graph, [&](Editor& editor, NodeId id) {
    const Node& node = editor.node(id);
    const ValueId output = node.outputs[0];
    if (output == kNoValue || graph.values[output].type != DataType::kFloat32) return;

    const std::optional<Activation> single = SingleNodeActivation(graph, node);
    const auto match = single ? Matcher::Match{node.inputs[0], *single} : Matcher(editor).MatchProduct(node);
    // A constant of one element may still have raised the rank.
    if (!match || graph.values[match->input].shape != graph.values[output].shape) return;
    editor.Replace(id, {.name = node.name,
                        .op = std::string(kActivationOp),
                        .inputs = {match->input},
                        .outputs = {output},
                        .epilogue = {.activation = match->activation}});
  });
}

}  // namespace assay
