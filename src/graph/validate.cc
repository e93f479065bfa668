#include "graph/validate.h"

#include <algorithm>

#include "base/error.h"
#include "base/layout.h"
#include "base/text.h"
#include "graph/operands.h"

namespace assay {
namespace {

// Window arithmetic is done in int.
constexpr int64_t kLargestWindowParameter = 1 << 15;

void RequireRange(const Node& node, std::string_view attribute, int64_t least) {
  for (const int64_t value : node.Get<std::vector<int64_t>>(attribute)) {
    if (value < least || value > kLargestWindowParameter) {
      ThrowInvalid("its {} has {}, outside {} to {}", attribute, value, least, kLargestWindowParameter);
    }
  }
}

void RequireShape(const Graph& graph, const Node& node, size_t index, std::string_view role,
                  const Shape& needed) {
  const ValueId value = node.Input(index);
  if (value == kNoValue || graph.ShapeOf(value) == needed) return;
  ThrowFailedCheck("its {} '{}' has shape {}, but {} is needed", role, graph.values[value].name,
                   ToString(graph.ShapeOf(value)), ToString(needed));
}

void RequireBroadcast(const Graph& graph, const Node& node, size_t index, const Shape& target) {
  const ValueId value = node.Input(index);
  if (value == kNoValue) return;
  WithContext(Format("its input '{}'", graph.values[value].name),
              [&] { return Layout::Dense(graph.ShapeOf(value)).BroadcastTo(target); });
}

void ValidateConv(const Graph& graph, const Node& node) {
  const Shape& input = graph.ShapeOf(node.inputs[0]);
  const Shape& weights = graph.ShapeOf(node.inputs[kWeightsOperand]);
  const int64_t groups = node.Int("group", 1);
  if (input.size() < 3 || weights.size() != input.size() || ElementCount(weights) == 0) {
    ThrowInvalid("its weights do not fit its input: {}", DescribeOperands(graph, node));
  }
  if (groups < 1 || weights[0] % groups != 0) {
    ThrowFailedCheck("its weights {} do not divide into {} groups", ToString(weights), groups);
  }
  const bool transposed = node.op == "ConvTranspose";
  const int64_t taken = transposed ? weights[0] : weights[1] * groups;
  if (taken != input[1]) {
    ThrowInvalid("its weights take {} channels, but its input has {}: {}", taken, input[1],
                 DescribeOperands(graph, node));
  }
  const Shape sizes(weights.begin() + 2, weights.end());
  if (node.Get("kernel_shape", sizes) != sizes) {
    ThrowFailedCheck("its kernel_shape {} is not that of its weights {}",
                     ToString(node.Get("kernel_shape", sizes)), ToString(weights));
  }
  RequireShape(graph, node, kBiasOperand, "bias", {transposed ? weights[1] * groups : weights[0]});
}

void ValidateChannelNorm(const Graph& graph, const Node& node) {
  const Shape& input = graph.ShapeOf(node.inputs[0]);
  if (input.size() < 2 || node.Int("spatial", 1) == 0) return;
  for (size_t i = 1; i < node.inputs.size(); ++i) RequireShape(graph, node, i, "parameter", {input[1]});
}

void ValidateGemm(const Graph& graph, const Node& node) {
  const Shape& a = graph.ShapeOf(node.inputs[0]);
  const Shape& b = graph.ShapeOf(node.inputs[1]);
  const size_t a_depth = node.Int("transA", 0) != 0 ? 0 : 1;
  const size_t b_depth = node.Int("transB", 0) != 0 ? 1 : 0;
  if (a.size() != 2 || b.size() != 2 || a[a_depth] != b[b_depth]) {
    ThrowInvalid("its matrices cannot be multiplied: {}", DescribeOperands(graph, node));
  }
  RequireBroadcast(graph, node, 2, {a[1 - a_depth], b[1 - b_depth]});
}

void ValidateGather(const Graph& graph, const Node& node) {
  if (graph.ConstantOf(node.inputs[1]) == nullptr) return;
  const Shape& input = graph.ShapeOf(node.inputs[0]);
  const int64_t length = input[NormalizeAxis(node.Int("axis", 0), static_cast<int>(input.size()))];
  for (const int64_t index : IntsOperand(graph, node, 1, "indices")) {
    if (index < -length || index >= length)
      ThrowInvalid("its index {} is out of range for an axis of length {}", index, length);
  }
}

void ValidateTranspose(const Graph& graph, const Node& node) {
  const AxisOrder axes = RowMajor(static_cast<int>(graph.ShapeOf(node.inputs[0]).size()));
  const auto permutation = node.Get<std::vector<int64_t>>("perm");
  if (!permutation.empty() && !std::ranges::is_permutation(permutation, axes)) {
    ThrowInvalid("its perm {} does not fit {}", ToString(permutation), DescribeOperands(graph, node));
  }
}

bool AreFixed(const Graph& graph, const std::vector<ValueId>& values) {
  return std::ranges::all_of(values,
                             [&](ValueId id) { return id == kNoValue || graph.values[id].HasFixedShape(); });
}

}  // namespace

void ValidateOperands(const Graph& graph, const Node& node) {
  if (node.op.starts_with("Conv") || node.op.ends_with("Pool")) {
    for (const char* attribute : {"kernel_shape", "strides", "dilations"}) RequireRange(node, attribute, 1);
    for (const char* attribute : {"pads", "output_padding"}) RequireRange(node, attribute, 0);
  }
  if (!AreFixed(graph, node.inputs)) return;
  if (node.op == "Conv" || node.op == "ConvTranspose") ValidateConv(graph, node);
  if (node.op == "BatchNormalization" || node.op == "InstanceNormalization") ValidateChannelNorm(graph, node);
  if (node.op == "Gemm") ValidateGemm(graph, node);
  if (node.op == "Gather") ValidateGather(graph, node);
  if (node.op == "Transpose") ValidateTranspose(graph, node);
  if (node.op == "PRelu" || node.op == "LayerNormalization") {
    for (size_t i = 1; i < node.inputs.size(); ++i)
      RequireBroadcast(graph, node, i, graph.ShapeOf(node.inputs[0]));
  }
}

void ValidateOutputs(const Graph& graph, const Node& node) {
  if (!AreFixed(graph, node.inputs) || !AreFixed(graph, node.outputs)) return;
  const Shape& output = graph.ShapeOf(node.outputs[0]);
  if (IsReshape(node) || node.op == "Split") {
    int64_t count = 0;
    for (const ValueId id : node.outputs) count += id == kNoValue ? 0 : ElementCount(graph.ShapeOf(id));
    if (count != ElementCount(graph.ShapeOf(node.inputs[0]))) {
      ThrowInvalid("'{}' {} does not fit the shape {}", graph.values[node.inputs[0]].name,
                   ToString(graph.ShapeOf(node.inputs[0])), ToString(output));
    }
  }
  if ((node.op == "Conv" || node.op.ends_with("Pool")) && ElementCount(output) == 0 && output[0] != 0) {
    ThrowInvalid("its input is too small to give any output (inputs: {})", DescribeOperands(graph, node));
  }
}

std::string DescribeOperands(const Graph& graph, const Node& node) {
  std::vector<std::string> parts;
  for (const TensorInfo& info : graph.Describe(node.Reads())) {
    parts.push_back(Format("'{}' {}", info.name, ToString(info.shape)));
  }
  return Join(parts, ", ");
}

}  // namespace assay
