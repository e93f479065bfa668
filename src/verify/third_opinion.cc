#include "verify/third_opinion.h"

#include <algorithm>
#include <set>

#include "base/difference.h"
#include "base/error.h"
#include "verify/graph_slices.h"
#include "verify/specification.h"

namespace assay {
namespace {

bool Differ(const Tensor& plain, const Tensor& other, double allowed) {
  return !(LargestDifference(plain, other) <= allowed * PeakOf(plain));
}

bool HasUnusualWindow(const Node& node) {
  const bool pads_itself = node.Get<std::string>("auto_pad").starts_with("SAME");
  if (node.op == "Conv") return pads_itself;
  return node.op == "AveragePool" ||
         (node.op == "MaxPool" && (pads_itself || node.Has("dilations") || node.Int("ceil_mode", 0) != 0));
}

// Whether ONNX Runtime gets the node wrong, or cannot run it, on one channel of these spatial sizes.
bool IsWindowWrong(const Graph& fixed, Node node, Shape shape) {
  shape[0] = shape[1] = 1;
  std::vector<TensorInfo> operands = {{"input", DataType::kFloat32, shape}};
  if (node.op == "Conv") {
    Shape kernel = fixed.ShapeOf(node.inputs[kWeightsOperand]);
    kernel[0] = kernel[1] = 1;
    operands.push_back({"weights", DataType::kFloat32, kernel});
    node.attributes.erase("group");
  }
  Graph alone = {.opsets = {{"", fixed.opset()}}};
  std::vector<Tensor> inputs;
  for (const auto& [name, type, own] : operands) {
    alone.inputs.push_back(alone.AddValue({name, type, own}));
    // No two neighbours are alike, so a window that is out of place shows.
    for (int64_t i = 0; float& value : inputs.emplace_back(type, own).values<float>())
      value = static_cast<float>(1 + (i++ * 37 % 101));
  }
  node.inputs = alone.inputs;
  node.outputs = alone.outputs = {alone.AddValue({"output", DataType::kFloat32})};
  alone.nodes = {node};
  try {
    return Differ(ComputePlainly(node, inputs), Runtime(alone, {}).Run(inputs)[0], 1e-5);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid && error.kind() != ErrorKind::kUnsupported) throw;
    return true;
  }
}

// Returns nothing if the slice lacks one, as it does a weight that a node computes.
std::optional<std::vector<Tensor>> OperandsOf(const Graph& graph, const Node& node,
                                              const std::map<ValueId, Tensor>& known) {
  std::vector<Tensor> operands;
  for (const ValueId id : node.inputs) {
    const Tensor* constant = graph.ConstantOf(id);
    if (id != kNoValue && constant == nullptr && !known.contains(id)) return std::nullopt;
    operands.push_back(id == kNoValue ? Tensor() : constant != nullptr ? *constant : known.at(id));
  }
  return operands;
}

}  // namespace

Overruled AuditWindows(const Graph& fixed) {
  Overruled overruled;
  const auto is_fixed = [&](ValueId id) { return id == kNoValue || fixed.values[id].HasFixedShape(); };
  for (const Node& node : fixed.nodes) {
    if (!HasPlainForm(node) || !HasUnusualWindow(node) || !std::ranges::all_of(node.inputs, is_fixed))
      continue;
    // One more along each axis too, since an export's recorded answers may be of another size.
    Shape larger = fixed.ShapeOf(node.inputs[0]);
    for (int64_t& length : larger) ++length;
    if (IsWindowWrong(fixed, node, fixed.ShapeOf(node.inputs[0])) ||
        (node.op != "Conv" && IsWindowWrong(fixed, node, larger)))
      overruled[fixed.values[node.outputs[0]].name] = node.Describe();
  }
  return overruled;
}

Overruled AuditNodes(const BoundModel& model, const NamedTensors& inputs, const Overruled& known,
                     int threads) {
  constexpr double kRounding = 3e-6;
  double multiplies_left = 2e9;  // A few seconds of plain convolution.
  Overruled overruled;
  WalkGraphSlices(model, inputs, Granularity::kNodes, threads, known, [&](const GraphSlice& slice) {
    for (const Node& node : slice.graph.nodes) {
      const auto output = slice.values.find(node.Output());
      if (!HasPlainForm(node) || output == slice.values.end() || output->second.type() != DataType::kFloat32)
        continue;
      const std::optional<std::vector<Tensor>> operands = OperandsOf(slice.graph, node, slice.values);
      if (!operands) continue;
      if (node.op == "Conv") {
        const Tensor& weights = (*operands)[kWeightsOperand];
        const double multiplies = static_cast<double>(output->second.size()) *
                                  static_cast<double>(weights.size()) /
                                  static_cast<double>(weights.shape()[0]);
        if (multiplies > multiplies_left) continue;
        multiplies_left -= multiplies;
      }
      // A convolution is too slow to overrule for its rounding alone.
      if (Differ(ComputePlainly(node, *operands), output->second, node.op == "Conv" ? 1e-4 : kRounding))
        overruled[slice.graph.values[node.outputs[0]].name] = node.Describe();
    }
    return true;
  });
  return overruled;
}

bool CorrectedRuntime::IsOverruled(const Node& node) const {
  return HasPlainForm(node) && node.Output() != kNoValue &&
         overruled_.contains(graph_.values[node.outputs[0]].name);
}

CorrectedRuntime::Piece CorrectedRuntime::MakePiece(size_t first, size_t end,
                                                    const std::map<ValueId, Tensor>& known) const {
  if (first == 0 && end == graph_.nodes.size())
    return {graph_.inputs, graph_.outputs, Runtime(graph_, {.threads = threads_})};
  std::set<ValueId> needed(graph_.outputs.begin(), graph_.outputs.end());
  for (const Node& later : std::span(graph_.nodes).subspan(end)) {
    for (const ValueId id : later.Reads()) needed.insert(id);
  }
  Graph part = {.values = graph_.values, .opsets = graph_.opsets};
  for (const Node& node : std::span(graph_.nodes).subspan(first, end - first)) {
    part.nodes.push_back(node);
    std::ranges::copy_if(node.outputs, std::back_inserter(part.outputs),
                         [&](ValueId id) { return needed.contains(id); });
    for (const ValueId id : node.Reads()) {
      if (!known.contains(id) || std::ranges::count(part.inputs, id) > 0) continue;
      part.inputs.push_back(id);
      part.values[id] = {graph_.values[id].name, known.at(id).type()};
    }
  }
  if (part.outputs.empty()) return {};
  RemoveDeadNodes(part);
  return {part.inputs, part.outputs, Runtime(part, {.threads = threads_})};
}

std::vector<Tensor> CorrectedRuntime::Run(std::span<const Tensor> inputs) {
  std::map<ValueId, Tensor> known;
  for (size_t i = 0; i < inputs.size(); ++i) known[graph_.inputs[i]] = inputs[i];
  const auto values_of = [&](const std::vector<ValueId>& ids) {
    return OperandsOf(graph_, {.inputs = ids}, known).value();
  };
  for (size_t first = 0, end = 0; end <= graph_.nodes.size(); ++end) {
    if (end < graph_.nodes.size() && !IsOverruled(graph_.nodes[end])) continue;
    if (!pieces_.contains(first)) pieces_[first] = MakePiece(first, end, known);
    if (const Piece& piece = pieces_[first]; piece.runtime) {
      for (size_t i = 0; const Tensor& output : piece.runtime->Run(values_of(piece.inputs)))
        known[piece.outputs[i++]] = output;
    }
    if (end < graph_.nodes.size())
      known[graph_.nodes[end].outputs[0]] =
          ComputePlainly(graph_.nodes[end], values_of(graph_.nodes[end].inputs));
    first = end + 1;
  }
  return values_of(graph_.outputs);
}

NamedTensors CorrectedRuntime::Run(const NamedTensors& inputs) {
  std::vector<Tensor> ordered;
  ordered.reserve(inputs.size());
  for (const ValueId id : graph_.inputs) ordered.push_back(inputs.at(graph_.values[id].name));
  NamedTensors outputs;
  for (size_t i = 0; const Tensor& output : Run(ordered))
    outputs[graph_.values[graph_.outputs[i++]].name] = output;
  return outputs;
}

}  // namespace assay
