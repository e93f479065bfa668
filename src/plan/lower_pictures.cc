#include "base/error.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

Shape WithHeight(Shape shape) {
  if (shape.size() == 3) shape.insert(shape.begin() + 2, 1);
  return shape;
}

// A copy, if one is needed, then serves the value's other readers too.
View PictureOperand(Planner& planner, ValueId value) {
  const View original = planner.Read(value);
  View picture = AsPicture(planner, original);
  if (picture.buffer != original.buffer) planner.Define(value, planner.Reshaped(picture, original.shape()));
  return picture;
}

View PictureResult(Planner& planner, const Node& node) {
  const ValueId result = node.outputs[0];
  const Shape& shape = planner.graph().ShapeOf(result);
  const AxisOrder order = ChannelsLast(static_cast<int>(shape.size()));
  // A single channel is contiguous in any layout.
  const View view = shape[1] == 1 ? planner.Home(result, order) : planner.Destination(result, order);
  planner.Define(result, view);
  return AsPicture(planner, view);
}

bool SeesWholeAxis(const WindowAxis& axis, int64_t length) {
  return axis.size == length && axis.dilation == 1 && axis.pad_before == 0 && axis.pad_after == 0;
}

}  // namespace

View AsPicture(Planner& planner, const View& view) {
  const View picture = planner.Reshaped(view, WithHeight(view.shape()));
  return picture.layout.IsContiguousAlong(1) ? picture : planner.Rearranged(picture, ChannelsLast(4));
}

void LowerConv(Planner& planner, const Node& node) {
  const Graph& graph = planner.graph();
  const Tensor& weights = ConstantOperand(graph, node, kWeightsOperand);
  ConvOp conv{.window = WindowOf(graph, node),
              .groups = static_cast<int>(node.Int("group", 1)),
              .transposed = node.op == "ConvTranspose",
              .weights = weights.Reshaped(WithHeight(weights.shape())),
              .bias = ConstantOperand(graph, node, kBiasOperand),
              .epilogue = node.epilogue,
              .quantized_weights = graph.values[node.inputs[kWeightsOperand]].quantized,
              .quantizes_input = node.quantizes_input};
  std::vector<View> inputs = {PictureOperand(planner, node.inputs[0])};
  if (node.epilogue.residual != Residual::kNone)
    inputs.push_back(PictureOperand(planner, node.inputs[kResidualOperand]));
  planner.Emit(std::move(conv), std::move(inputs), PictureResult(planner, node));
}

void LowerPool(Planner& planner, const Node& node) {
  if (node.outputs.size() > 1 && node.outputs[1] != kNoValue) ThrowUnsupported("it also returns indices");
  const Window window = WindowOf(planner.graph(), node);
  const Shape shape = WithHeight(planner.graph().ShapeOf(node.inputs[0]));
  if (SeesWholeAxis(window.y, shape[2]) && SeesWholeAxis(window.x, shape[3])) {
    LowerGlobalPool(planner, node);
    return;
  }
  const PoolKind average =
      node.Int("count_include_pad", 0) != 0 ? PoolKind::kAverageWithPadding : PoolKind::kAverage;
  const View input = PictureOperand(planner, node.inputs[0]);
  planner.Emit(PoolOp{node.op == "MaxPool" ? PoolKind::kMax : average, window}, {input},
               PictureResult(planner, node));
}

void LowerGridSample(Planner& planner, const Node& node) {
  static const std::map<std::string, Sampling::Padding> kPaddings = {
      {"zeros", Sampling::kZeros}, {"border", Sampling::kBorder}, {"reflection", Sampling::kReflection}};
  const auto mode = node.Get<std::string>("mode", "linear");
  const auto padding = node.Get<std::string>("padding_mode", "zeros");
  if (mode != "linear" && mode != "bilinear" && mode != "nearest") ThrowUnsupported("its mode is '{}'", mode);
  if (!kPaddings.contains(padding)) ThrowUnsupported("its padding mode is '{}'", padding);
  const Shape& shape = planner.graph().ShapeOf(node.inputs[0]);
  const View grid = planner.Read(node.inputs[1]);
  if (shape.size() != 4 || grid.layout.rank() != 4) ThrowUnsupported("only 2-D grids are supported");
  if (grid.shape()[0] != shape[0] || grid.shape()[3] != 2)
    ThrowInvalid("a grid of shape {} does not fit pictures of shape {}", ToString(grid.shape()),
                 ToString(shape));
  const View input = PictureOperand(planner, node.inputs[0]);
  planner.Emit(GridSampleOp{{mode == "nearest", kPaddings.at(padding), node.Int("align_corners", 0) != 0}},
               {input, grid}, PictureResult(planner, node));
}

}  // namespace assay
