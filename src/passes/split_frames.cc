#include "passes/split_frames.h"

#include <algorithm>

#include "graph/operands.h"

namespace assay {
namespace {

// The views that each pick one whole frame out of a stack, oldest first. Empty unless there is one for each.
std::vector<ValueId> PickedFrames(const Graph& graph, ValueId input, int64_t frames) {
  const Layout whole = Layout::Dense(graph.ShapeOf(input));
  const int64_t size = ElementCount(whole.shape) / frames;
  std::vector<ValueId> picked(frames, kNoValue);
  for (const Node& node : graph.nodes) {
    const bool is_known = std::ranges::all_of(
        node.inputs, [&](ValueId id) { return id == input || id == kNoValue || graph.ConstantOf(id); });
    if (node.Input(0) != input || !is_known || !IsView(graph, node)) continue;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      const std::optional<Layout> view = ViewOf(graph, node, i, whole);
      if (view && ElementCount(view->shape) == size && view->IsDense(RowMajor(view->rank())) &&
          view->offset % size == 0)
        picked[view->offset / size] = node.outputs[i];
    }
  }
  return std::ranges::count(picked, kNoValue) == 0 ? picked : std::vector<ValueId>();
}

bool NeedsOnlyFeatures(const Graph& graph, const std::vector<ValueId>& inputs, const FrameEncoder& encoder) {
  std::vector<bool> is_raw(graph.values.size());
  std::vector<bool> is_feature(graph.values.size());
  for (const std::vector<ValueId>& holders : encoder.features) {
    for (const ValueId id : holders) is_feature[id] = true;
  }
  for (const ValueId id : inputs) {
    if (is_feature[id]) return false;
    is_raw[id] = true;
  }
  for (const Node& node : graph.nodes) {
    const bool reads_raw = std::ranges::any_of(node.Reads(), [&](ValueId id) { return bool{is_raw[id]}; });
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) is_raw[id] = reads_raw && !is_feature[id];
    }
  }
  return std::ranges::none_of(graph.outputs, [&](ValueId id) { return is_raw[id] || is_feature[id]; });
}

// Features are kept between steps as floats.
bool HasFloatFeatures(const Graph& graph) {
  return std::ranges::all_of(graph.Describe(graph.outputs), [](const TensorInfo& output) {
    return output.type == DataType::kFloat32 || SizeOf(output.type) <= 2;
  });
}

}  // namespace

std::optional<FrameEncoder> FindFrameEncoder(const Graph& graph, const std::vector<ValueId>& inputs,
                                             int64_t frames) {
  if (frames < 2) return std::nullopt;
  const std::vector<ValueId> each = inputs.size() == 1 ? PickedFrames(graph, inputs[0], frames) : inputs;
  std::optional<FrameEncoder> encoder;
  if (std::ssize(each) == frames) {
    encoder = FindRepeatedEncoder(graph, each);
  } else if (inputs.size() == 1) {
    encoder = FindBatchedEncoder(graph, inputs[0], frames);
  }
  const bool is_useful = encoder && std::ranges::any_of(encoder->graph.nodes, IsHeavy) &&
                         HasFloatFeatures(encoder->graph) && NeedsOnlyFeatures(graph, inputs, *encoder);
  return is_useful ? encoder : std::nullopt;
}

}  // namespace assay
