#include <algorithm>

#include "base/error.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

View Slice(const View& view, int axis, int64_t start, int64_t count, int64_t step = 1) {
  return view.With(view.layout.Sliced(axis, start, count, step));
}

// Splits axes, reorders them, and merges them into the node's result.
void Shuffle(Planner& planner, const Node& node, const Shape& split, const AxisOrder& order) {
  const View parts = planner.Reshaped(planner.Read(node.inputs[0]), split);
  const View reordered = parts.With(parts.layout.Transposed(order));
  planner.Define(node.outputs[0], planner.Reshaped(reordered, planner.graph().ShapeOf(node.outputs[0])));
}

// What fills `count` places before or after `inner` along the axis.
View BorderSource(const std::string& mode, const View& inner, int axis, int64_t count, bool after) {
  const int64_t length = inner.shape()[axis];
  if (mode == "edge") return Slice(inner, axis, after ? length - 1 : 0, count, 0);
  if (mode == "reflect" && count < length) return Slice(inner, axis, after ? length - 2 : count, count, -1);
  if (mode == "wrap" && count <= length) return Slice(inner, axis, after ? 0 : length - count, count);
  ThrowUnsupported("an axis of length {} cannot be padded by {} in mode '{}'", length, count, mode);
}

}  // namespace

void LowerView(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId output = node.outputs[i];
    if (output == kNoValue) ThrowUnsupported("one of its outputs is omitted");
    const std::optional<Layout> layout = ViewOf(planner.graph(), node, i, input.layout);
    planner.Define(output,
                   layout ? input.With(*layout) : planner.Reshaped(input, planner.graph().ShapeOf(output)));
  }
}

void LowerConcat(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  std::vector<ValueId> parts = node.inputs;
  const auto size_of = [&](ValueId id) { return ElementCount(graph.ShapeOf(id)); };
  const View largest = planner.Read(*std::ranges::max_element(parts, {}, size_of));
  std::erase_if(parts, [&](ValueId id) { return size_of(id) == 0; });

  const View whole = planner.Home(node.outputs[0], largest.layout.Order());
  const int axis = NormalizeAxis(node.Int("axis", 0), whole.layout.rank());
  int64_t start = 0;
  for (const ValueId id : parts) {
    const View part = planner.Read(id);
    planner.Copy(part, Slice(whole, axis, start, part.shape()[axis]));
    start += part.shape()[axis];
  }
  planner.Define(node.outputs[0], whole);
}

// The input goes in the middle. Then the filled part grows along one axis after another.
void LowerPad(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  const auto mode = node.Get<std::string>("mode", "constant");
  const std::vector<Padding> padding = PaddingOf(graph, node);
  if (std::ranges::any_of(padding, [](const Padding& axis) { return axis.before < 0 || axis.after < 0; })) {
    ThrowUnsupported("negative padding is not supported");
  }
  const View input = planner.Read(node.inputs[0]);
  const View fill = planner.Scalar(FloatOperand(graph, node, 2, "value", 0));
  const View whole = planner.Home(node.outputs[0], input.layout.Order());
  View inner = whole;
  for (int axis = 0; axis < whole.layout.rank(); ++axis)
    inner = Slice(inner, axis, padding[axis].before, input.shape()[axis]);
  planner.Copy(input, inner);

  for (int axis = 0; axis < whole.layout.rank(); ++axis) {
    // A stride along an axis of length 1 is still that of the whole.
    const View grown = Slice(inner, axis, -padding[axis].before, whole.shape()[axis]);
    for (const bool after : {false, true}) {
      const int64_t count = after ? padding[axis].after : padding[axis].before;
      if (count == 0) continue;
      const View border = Slice(grown, axis, after ? whole.shape()[axis] - count : 0, count);
      planner.Copy(mode == "constant" ? fill.With(fill.layout.BroadcastTo(border.shape()))
                                      : BorderSource(mode, inner, axis, count, after),
                   border);
    }
    inner = grown;
  }
  planner.Define(node.outputs[0], whole);
}

void LowerTile(Planner& planner, const Node& node) {
  const View input = planner.Read(node.inputs[0]);
  const Shape& shape = planner.graph().ShapeOf(node.outputs[0]);
  Layout repeated{.offset = input.layout.offset};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    repeated.shape.insert(repeated.shape.end(), {shape[axis] / input.shape()[axis], input.shape()[axis]});
    repeated.strides.insert(repeated.strides.end(), {0, input.layout.strides[axis]});
  }
  planner.Define(node.outputs[0], planner.Reshaped(input.With(repeated), shape));
}

void LowerDepthToSpace(Planner& planner, const Node& node) {
  const Shape shape = planner.Read(node.inputs[0]).shape();
  const int64_t block = node.Int("blocksize", 1);
  if (shape[1] % (block * block) != 0)
    ThrowInvalid("{} channels do not make {}x{} blocks", shape[1], block, block);
  const int64_t channels = shape[1] / (block * block);
  if (node.Get<std::string>("mode", "DCR") == "DCR") {
    Shuffle(planner, node, {shape[0], block, block, channels, shape[2], shape[3]}, {0, 3, 4, 1, 5, 2});
  } else {
    Shuffle(planner, node, {shape[0], channels, block, block, shape[2], shape[3]}, {0, 1, 4, 2, 5, 3});
  }
}

void LowerSpaceToDepth(Planner& planner, const Node& node) {
  const Shape shape = planner.Read(node.inputs[0]).shape();
  const int64_t block = node.Int("blocksize", 1);
  if (node.Get<std::string>("mode", "DCR") != "DCR") ThrowUnsupported("its mode is not DCR");
  if (shape[2] % block != 0 || shape[3] % block != 0) {
    ThrowInvalid("{} does not divide into {}x{} blocks", ToString(shape), block, block);
  }
  Shuffle(planner, node, {shape[0], shape[1], shape[2] / block, block, shape[3] / block, block},
          {0, 3, 5, 1, 2, 4});
}

}  // namespace assay
