#include "lowering/hailo/objections.h"

#include <algorithm>

#include "backends/onnxruntime/runtime.h"
#include "base/text.h"
#include "lowering/hailo/cut.h"
#include "passes/passes.h"
#include "verify/tracing.h"

namespace assay {
namespace {

constexpr size_t kMostDimensions = 4;

// The compiler is closed, so this list has not been tried against it. It errs towards accepting.
bool HasOperator(const Graph& graph, const Node& node) {
  constexpr std::string_view kKnown =
      " Abs Add ArgMax AveragePool BatchNormalization Cast Clip Concat Conv ConvTranspose DepthToSpace Div"
      " Dropout Einsum Elu Equal Erf Exp Expand Flatten GRU Gelu Gemm GlobalAveragePool GlobalMaxPool Greater"
      " HardSigmoid HardSwish Identity InstanceNormalization LSTM LayerNormalization LeakyRelu Log LogSoftmax"
      " MatMul Max MaxPool Mean Min Mish Mul Neg PRelu Pad Pow RNN Reciprocal ReduceL2 ReduceMax ReduceMean"
      " ReduceMin ReduceSum ReduceSumSquare Relu Reshape Resize Shape Sigmoid Slice Softmax Softplus Softsign"
      " SpaceToDepth Split Sqrt Squeeze Sub Sum Tanh Tile Transpose Unsqueeze Upsample ";
  if (node.op == "Gather") return graph.ConstantOf(node.Input(1)) != nullptr;
  return kKnown.find(Format(" {} ", node.op)) != std::string_view::npos;
}

size_t RankOf(const Graph& graph, ValueId id) {
  return id == kNoValue || !graph.values[id].shape ? 0 : graph.values[id].shape->size();
}

// Channel and pixel shuffles pass through more dimensions, and the compiler has a layer for each.
bool IsShuffle(const Graph& graph, const Node& node) {
  const std::vector<const Node*> readers = ReadersOf(graph, node.Output());
  if (readers.size() != 1) return false;
  if (node.op == "Reshape") return readers[0]->op == "Transpose" && IsShuffle(graph, *readers[0]);
  const Node* before = ProducerOf(graph, node.Input(0));
  return node.op == "Transpose" && before != nullptr && before->op == "Reshape" &&
         RankOf(graph, before->inputs[0]) == kMostDimensions && readers[0]->op == "Reshape" &&
         RankOf(graph, readers[0]->Output()) == kMostDimensions;
}

std::string Some(const std::vector<std::string>& names) { return Join(FirstFew(names, 3), ", "); }

Findings Objections(const Graph& graph, const std::set<ValueId>& left_to_host, bool knows_shapes) {
  std::map<std::string, std::vector<std::string>> lacking;
  std::vector<std::string> deep;
  std::vector<std::string> dynamic;
  const auto describe = [&](ValueId id) {
    const Value& value = graph.values[id];
    return Format("'{}'{}", value.name, value.shape && knows_shapes ? " " + ToString(*value.shape) : "");
  };
  std::set<ValueId> varying;
  for (const ValueId id : graph.inputs) {
    varying.merge(ReachedByValue(graph, id));
    if (RankOf(graph, id) > kMostDimensions) deep.push_back("input " + describe(id));
  }
  for (const Node& node : graph.nodes) {
    const auto first = std::ranges::find_if(node.outputs, [](ValueId id) { return id != kNoValue; });
    if (first == node.outputs.end()) continue;
    const ValueId result = *first;
    if (!varying.contains(result) || left_to_host.contains(result)) continue;
    if (!HasOperator(graph, node)) lacking[node.op].push_back(Format("'{}'", node.name));
    if (RankOf(graph, result) > kMostDimensions && !IsShuffle(graph, node)) deep.push_back(describe(result));
    if (knows_shapes && !graph.values[result].HasFixedShape()) dynamic.push_back(describe(result));
  }

  Findings findings;
  if (!dynamic.empty())
    findings.push_back(
        Fail("it needs fixed shapes, but these are dynamic: {}", Some(dynamic)).About("shapes"));
  if (!deep.empty()) {
    findings.push_back(Fail("it takes at most 4 dimensions, but these have more: {}.\nGive each frame an "
                            "input of its own, and unroll attention by head, as examples/actpred_hailo does.",
                            Some(deep))
                           .About("dimensions"));
  }
  for (const auto& [op, nodes] : lacking) {
    findings.push_back(
        Fail("it has no {}{}, for {}", op, op == "Gather" ? " with computed indices" : "", Some(nodes))
            .About(op));
  }
  return findings;
}

}  // namespace

Findings CompilerObjections(const Graph& graph, const std::set<ValueId>& left_to_host) {
  return Objections(graph, left_to_host, true);
}

// Most ranks only show once there are shapes, and any that the model takes will do.
std::string ObjectionsToDynamicModel(Graph graph) {
  constexpr int64_t kUsualSide = 64;
  BoundModel model = {.fixed = graph};
  try {
    std::vector<Shape> shapes;
    for (const TensorInfo& input : graph.Describe(graph.inputs)) {
      Shape& shape = shapes.emplace_back(input.shape);
      if (!shape.empty() && shape[0] == kOpen) shape[0] = 1;
      std::ranges::replace(shape, kOpen, kUsualSide);
    }
    FixShapes(model.fixed, shapes, EvaluateConstants);
  } catch (const Error&) {
    model.fixed = std::move(graph);
  }
  std::string text;
  for (const Finding& finding : Objections(model.fixed, LeftToHost(model), false))
    text += Format("\nHailo's compiler would refuse it too: {}", finding.message);
  return text;
}

Findings StreamObjections(const Graph& part) {
  Findings findings;
  for (const Node& node : part.nodes) {
    const auto leaves = [&](ValueId id) { return std::ranges::count(part.outputs, id) > 0; };
    if (std::ranges::count_if(node.outputs, leaves) < 2) continue;
    findings.push_back(
        Fail("several outputs come from {}, and a HEF could not tell them apart by name: export the model "
             "without it",
             node.Describe()));
  }
  for (const std::vector<ValueId>* ids : {&part.inputs, &part.outputs}) {
    for (const TensorInfo& tensor : part.Describe(*ids)) {
      if (tensor.type != DataType::kFloat32) {
        findings.push_back(Fail("'{}' is {}, where the NPU's tensors must be float32: export it so",
                                tensor.name, NameOf(tensor.type)));
        return findings;
      } else if (tensor.shape.size() < 2 || tensor.shape[0] != 1) {
        findings.push_back(Fail("'{}' {} must start with a batch of 1: export it so, or with a dynamic batch",
                                tensor.name, ToString(tensor.shape)));
      }
    }
  }
  return findings;
}

}  // namespace assay
