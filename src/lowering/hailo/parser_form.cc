#include "lowering/hailo/objections.h"

#include <algorithm>
#include <numbers>
#include <utility>

#include "graph/operands.h"
#include "graph/schema.h"

namespace assay {
namespace {

constexpr int kNewestParsedOpset = 17;

using Ints = std::vector<int64_t>;

// An attribute that a later opset added can go if it says what the older operator does anyway.
template <typename T>
void DropDefault(Node& node, const std::string& attribute, const T& usual) {
  if (node.Get(attribute, usual) == usual) node.attributes.erase(attribute);
}

class ParserFormWriter {
 public:
  ParserFormWriter(Graph& graph, bool is_too_new) : graph_(graph), is_too_new_(is_too_new) {}

  void Add(Node node) {
    if (node.op == "Conv" || node.op == "ConvTranspose") StateKernelShape(node);
    if (node.op == "Reshape" && graph_.values[node.Output()].HasFixedShape()) {
      node.attributes.erase("allowzero");
      node.inputs[1] = AddInts(node, "shape", graph_.ShapeOf(node.Output()));
    }
    if (is_too_new_) LowerOpset(node);
    graph_.nodes.push_back(std::move(node));
  }

 private:
  void StateKernelShape(Node& node) const {
    const Value& weights = graph_.values[node.inputs[kWeightsOperand]];
    if (weights.HasFixedShape())
      node.attributes["kernel_shape"] = Ints(weights.shape->begin() + 2, weights.shape->end());
  }

  void LowerOpset(Node& node) {
    if (node.op.starts_with("Reduce") && node.op != "ReduceSum") LowerReduction(node);
    if (node.op == "Split" && node.attributes.erase("num_outputs") > 0) StateSplitSizes(node);
    if (node.op == "Resize") LowerResize(node);
    if (node.op == "Pad") LowerPad(node);
    if (node.op == "AveragePool")
      DropDefault(node, "dilations", Ints(node.Get<Ints>("kernel_shape").size(), 1));
    if (node.op == "Cast") {
      // Both concern only 8-bit floats.
      node.attributes.erase("saturate");
      node.attributes.erase("round_mode");
    }
    if (node.op == "Gelu") ExpandGelu(node);
    const ValueId x = node.Input(0);
    if (node.op == "Mish") EndWithProduct(node, x, Apply(node, "Tanh", {Apply(node, "Softplus", {x})}));
  }

  void LowerReduction(Node& node) const {
    const Ints axes = IntsOperand(graph_, node, 1, "axes");
    if (axes.empty() && node.Int("noop_with_empty_axes", 0) != 0) ThrowUnsupported("it reduces no axis");
    node.attributes.erase("noop_with_empty_axes");
    node.inputs.resize(1);
    if (!axes.empty()) node.attributes["axes"] = axes;
  }

  void StateSplitSizes(Node& node) {
    const int axis =
        NormalizeAxis(node.Int("axis", 0), static_cast<int>(graph_.ShapeOf(node.inputs[0]).size()));
    Ints sizes;
    for (const ValueId output : node.outputs) sizes.push_back(graph_.ShapeOf(output)[axis]);
    node.SetInput(1, AddInts(node, "sizes", sizes));
  }

  void LowerResize(Node& node) {
    constexpr size_t kScales = 2;
    constexpr size_t kSizes = 3;
    DropDefault(node, "antialias", int64_t{0});
    DropDefault(node, "keep_aspect_ratio_policy", std::string("stretch"));
    const std::string mode = node.Get<std::string>("coordinate_transformation_mode");
    if (mode == "half_pixel_symmetric" || (mode == "tf_crop_and_resize" && node.Has("axes")))
      ThrowUnsupported("its mode is '{}'", mode);
    const Ints axes = node.Get<Ints>("axes");
    if (node.attributes.erase("axes") == 0) return;
    const Shape shape = graph_.ShapeOf(node.Output());
    const std::vector<float> given = FloatsOperand(graph_, node, kScales, "scales");
    if (given.empty()) {
      node.SetInput(kSizes, AddInts(node, "sizes", shape));
      return;
    }
    std::vector<float> scales(shape.size(), 1);
    for (size_t i = 0; i < axes.size(); ++i)
      scales[NormalizeAxis(axes[i], static_cast<int>(shape.size()))] = given.at(i);
    node.inputs[kScales] =
        graph_.AddConstant(NewName(node, "scales"), Tensor::From({std::ssize(scales)}, scales));
  }

  void LowerPad(Node& node) {
    constexpr size_t kAxes = 3;
    if (node.Get<std::string>("mode") == "wrap") ThrowUnsupported("its mode is 'wrap'");
    if (node.Input(kAxes) != kNoValue) {
      const std::vector<Padding> padding = PaddingOf(graph_, node);
      Ints pads;
      for (const Padding& one : padding) pads.push_back(one.before);
      for (const Padding& one : padding) pads.push_back(one.after);
      node.inputs[1] = AddInts(node, "pads", pads);
    }
    node.inputs.resize(std::min(node.inputs.size(), kAxes));
  }

  // In the order in which PyTorch writes it for older opsets, which is what a parser looks for.
  void ExpandGelu(Node& node) {
    const ValueId x = node.inputs[0];
    ValueId curve = kNoValue;
    if (node.Get<std::string>("approximate") == "tanh") {
      const ValueId cube = Apply(node, "Mul", {x, Apply(node, "Mul", {x, x})});
      const ValueId sum = Apply(node, "Add", {x, Apply(node, "Mul", {AddFloat(node, 0.044715F), cube})});
      const ValueId factor = AddFloat(node, std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>);
      curve = Apply(node, "Tanh", {Apply(node, "Mul", {factor, sum})});
    } else {
      curve = Apply(node, "Erf", {Apply(node, "Div", {x, AddFloat(node, std::numbers::sqrt2_v<float>)})});
    }
    const ValueId doubled = Apply(node, "Mul", {x, Apply(node, "Add", {curve, AddFloat(node, 1)})});
    EndWithProduct(node, doubled, AddFloat(node, 0.5F));
  }

  static void EndWithProduct(Node& node, ValueId left, ValueId right) {
    node = {node.name, "Mul", {left, right}, node.outputs};
  }

  // Adds an elementwise node that is part of `whole`, and returns its result.
  ValueId Apply(const Node& whole, const std::string& op, std::vector<ValueId> inputs) {
    Value value = graph_.values[whole.Output()];
    value.name = NewName(whole, op);
    const ValueId result = graph_.AddValue(value);
    graph_.nodes.push_back({value.name, op, std::move(inputs), {result}});
    return result;
  }

  std::string NewName(const Node& node, std::string_view part) const {
    return Format("{}_{}{}", node.name, part, graph_.values.size());
  }
  ValueId AddInts(const Node& node, std::string_view part, const Ints& values) {
    return graph_.AddConstant(NewName(node, part), Tensor::From({std::ssize(values)}, values));
  }
  ValueId AddFloat(const Node& node, float value) {
    return graph_.AddConstant(NewName(node, "constant"), Tensor::From<float>({}, {value}));
  }

  Graph& graph_;
  bool is_too_new_;
};

}  // namespace

Graph InParserForm(Graph graph) {
  const std::vector<Node> nodes = std::exchange(graph.nodes, {});
  // Exporters import domains that no node uses.
  std::erase_if(graph.opsets, [&](const auto& opset) {
    return !opset.first.empty() && std::ranges::none_of(nodes, [&](const Node& node) {
      return node.op.starts_with(opset.first + "::");
    });
  });
  const bool is_too_new = graph.opset() > kNewestParsedOpset;
  graph.opsets[""] = std::min(graph.opset(), kNewestParsedOpset);
  ParserFormWriter writer(graph, is_too_new);
  for (const Node& node : nodes) {
    try {
      writer.Add(node);
      if (is_too_new) CheckAgainstSchema(graph, graph.nodes.back());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kInternal) throw;
      ThrowUnsupported(
          "it reads opset {0} at most, which cannot express {1} ({2}): export the model with opset {0}",
          kNewestParsedOpset, node.Describe(), std::string_view(error.what()));
    }
  }
  RemoveDeadNodes(graph);
  return graph;
}

Findings OpsetObjections(const Graph& graph) {
  try {
    InParserForm(graph);
    return {};
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
    return {Fail("{}", error.what())};
  }
}

}  // namespace assay
