// Positions are worked out in single precision, as ONNX Runtime does: a nearest neighbour can depend on
// the last bit.
#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "graph/operands.h"
#include "plan/lowering.h"

namespace assay {
namespace {

struct ResizedAxis {
  float input = 1;
  float output = 1;
  float scale = 1;

  bool IsUnchanged() const { return input == output && scale == 1; }
};

struct ResizeModes {
  bool linear = false;
  bool cubic = false;
  std::string coordinates = "asymmetric";
  std::string rounding = "legacy";
};

ResizeModes ModesOf(const Graph& graph, const Node& node) {
  const auto mode = node.Get<std::string>("mode", "nearest");
  if (mode != "nearest" && mode != "linear" && (mode != "cubic" || graph.opset() < 11))
    ThrowUnsupported("its mode is '{}'", mode);
  if (node.Int("antialias", 0) != 0) ThrowUnsupported("antialiasing is not supported");
  if (node.Get<std::string>("keep_aspect_ratio_policy", "stretch") != "stretch") {
    ThrowUnsupported("keep_aspect_ratio_policy is not supported");
  }
  if (graph.opset() < 11) return {.linear = mode == "linear"};
  return {.linear = mode == "linear",
          .cubic = mode == "cubic",
          .coordinates = node.Get<std::string>("coordinate_transformation_mode", "half_pixel"),
          .rounding = node.Get<std::string>("nearest_mode", "round_prefer_floor")};
}

std::vector<ResizedAxis> AxesOf(const Graph& graph, const Node& node) {
  const Shape& input = graph.ShapeOf(node.inputs[0]);
  const Shape& output = graph.ShapeOf(node.outputs[0]);
  std::vector<ResizedAxis> axes;
  for (size_t i = 0; i < input.size(); ++i) {
    const auto from = static_cast<float>(input[i]);
    const auto to = static_cast<float>(output[i]);
    axes.push_back({from, to, to / from});
  }
  // Runtimes pass a picture through when no scale is enough to change its size.
  if (input == output) return axes;

  const std::vector<float> scales = FloatsOperand(graph, node, graph.opset() < 11 ? 1 : 2, "scales");
  const auto listed = node.Get<std::vector<int64_t>>("axes");
  for (size_t i = 0; i < scales.size(); ++i) {
    axes.at(listed.empty() ? i : NormalizeAxis(listed.at(i), static_cast<int>(axes.size()))).scale =
        scales[i];
  }
  return axes;
}

float SourcePosition(const std::string& mode, const ResizedAxis& axis, float position) {
  const float centred = ((position + 0.5F) / axis.scale) - 0.5F;
  if (mode == "half_pixel") return centred;
  if (mode == "pytorch_half_pixel") return axis.output > 1 ? centred : 0;
  if (mode == "asymmetric") return position / axis.scale;
  if (mode == "tf_half_pixel_for_nn") return (position + 0.5F) / axis.scale;
  const float exact_output = axis.scale * axis.input;
  if (mode == "half_pixel_symmetric") return centred + (axis.input / 2 * (1 - (axis.output / exact_output)));
  if (mode != "align_corners") ThrowUnsupported("its coordinate mode is '{}'", mode);
  if (std::abs(exact_output - axis.output) > 1e-2F) {
    ThrowUnsupported("runtimes disagree on align_corners when the scale gives no whole size");
  }
  return axis.output > 1 ? position * (axis.input - 1) / (axis.output - 1) : 0;
}

float Nearest(const std::string& rounding, const ResizedAxis& axis, float position) {
  if (rounding == "round_prefer_floor") return std::ceil(position - 0.5F);
  if (rounding == "round_prefer_ceil") return std::floor(position + 0.5F);
  if (rounding == "ceil" || (rounding == "legacy" && axis.scale < 1)) return std::ceil(position);
  return std::floor(position);
}

std::vector<ResizeTap> TapsOf(const ResizeModes& modes, const ResizedAxis& axis) {
  std::vector<ResizeTap> taps(static_cast<size_t>(axis.output));
  for (size_t i = 0; i < taps.size(); ++i) {
    auto position = static_cast<float>(i);
    const float source = SourcePosition(modes.coordinates, axis, position);
    if (!axis.IsUnchanged()) position = modes.linear ? source : Nearest(modes.rounding, axis, source);
    position = std::clamp(position, 0.0F, axis.input - 1);
    const float low = std::floor(position);
    taps[i] = {static_cast<int>(low), static_cast<int>(std::ceil(position)), position - low};
  }
  return taps;
}

// Keys' cubic kernel.
float CubicWeight(float distance, float a) {
  if (distance <= 1) return ((((a + 2) * distance) - (a + 3)) * distance * distance) + 1;
  return (((((a * distance) - (5 * a)) * distance) + (8 * a)) * distance) - (4 * a);
}

// Each of the four taps is a gather, and the taps are summed with their weights.
View ResizeCubic(Planner& planner, const Node& node, const ResizeModes& modes, const View& input, int axis,
                 const ResizedAxis& resized) {
  constexpr int kTaps = 4;
  const auto length = static_cast<int64_t>(resized.output);
  Tensor sources(DataType::kFloat32, {kTaps, length});
  Tensor weights(DataType::kFloat32, {kTaps, length});
  const bool excludes_outside = node.Int("exclude_outside", 0) != 0;
  for (int64_t i = 0; i < length; ++i) {
    const float position = SourcePosition(modes.coordinates, resized, static_cast<float>(i));
    float total = 0;
    for (int tap = 0; tap < kTaps; ++tap) {
      const float source = std::floor(position) + static_cast<float>(tap - 1);
      const float inside = sources.values<float>()[(tap * length) + i] =
          std::clamp(source, 0.0F, resized.input - 1);
      if (excludes_outside && inside != source) continue;
      total += weights.values<float>()[(tap * length) + i] =
          CubicWeight(std::abs(position - source), node.Get("cubic_coeff_a", -0.75F));
    }
    for (int tap = 0; excludes_outside && tap < kTaps; ++tap)
      weights.values<float>()[(tap * length) + i] /= total;
  }
  Shape along_axis(input.layout.rank(), 1);
  along_axis[axis] = length;
  View sum = planner.Scalar(0);
  for (int tap = 0; tap < kTaps; ++tap) {
    const View taken = Take(planner, input, axis, planner.Constant(sources.Rows(tap, 1).Reshaped({length})));
    sum = planner.Ternary({}, taken, planner.Constant(weights.Rows(tap, 1).Reshaped(along_axis)), sum);
  }
  return sum;
}

// The order that shows the tensor as N, C and the axes that change.
AxisOrder PictureOrder(const std::vector<ResizedAxis>& axes) {
  const int rank = static_cast<int>(axes.size());
  if ((rank == 3 || rank == 4) && axes[0].IsUnchanged()) {
    if (axes[1].IsUnchanged()) return RowMajor(rank);
    if (axes.back().IsUnchanged()) return Inverse(ChannelsLast(rank));
  }
  ThrowUnsupported("it resizes more than a picture's height and width");
}

}  // namespace

void LowerResize(Planner& planner, const Node& node) {
  const ResizeModes modes = ModesOf(planner.graph(), node);
  const std::vector<ResizedAxis> axes = AxesOf(planner.graph(), node);
  const DataType type = planner.graph().values[node.outputs[0]].type;
  if (type != DataType::kFloat32 && (modes.linear || modes.cubic))
    ThrowUnsupported("there is no {} kernel for this operator", NameOf(type));
  if (modes.cubic) {
    View result = planner.Read(node.inputs[0]);
    for (int axis = result.layout.rank(); axis-- > 0;) {
      if (!axes[axis].IsUnchanged()) result = ResizeCubic(planner, node, modes, result, axis, axes[axis]);
    }
    planner.Define(node.outputs[0], result);
    return;
  }
  const AxisOrder order = PictureOrder(axes);
  const int rank = static_cast<int>(order.size());
  const auto as_picture = [&](const View& view) {
    return AsPicture(planner, view.With(view.layout.Transposed(order)));
  };

  const View input = as_picture(planner.Read(node.inputs[0]));
  const View output =
      planner.Destination(node.outputs[0], order[1] == 1 ? ChannelsLast(rank) : RowMajor(rank));
  planner.Emit(ResizeOp{.rows = TapsOf(modes, rank == 4 ? axes[order[2]] : ResizedAxis{}),
                        .columns = TapsOf(modes, axes[order.back()])},
               {input}, as_picture(output));
}

}  // namespace assay
