#include "graph/operands.h"

#include <algorithm>

#include "base/error.h"

namespace assay {
namespace {

template <typename T>
std::vector<T> ListOperand(const Graph& graph, const Node& node, size_t index, std::string_view attribute) {
  if (node.Has(attribute) || node.Input(index) == kNoValue) return node.Get<std::vector<T>>(attribute);
  const Tensor list = ConstantOperand(graph, node, index).As(DataTypeOf<T>());
  return {list.values<T>().begin(), list.values<T>().end()};
}

// How much padding makes `input` positions give `output` positions.
int64_t TotalPadding(const WindowAxis& axis, int64_t input, int64_t output) {
  return ((output - 1) * axis.stride) + axis.Extent() - input;
}

Layout SliceView(const Graph& graph, const Node& node, Layout layout) {
  const std::vector<int64_t> starts = IntsOperand(graph, node, 1, "starts");
  const std::vector<int64_t> axes = IntsOperand(graph, node, 3, "axes");
  const std::vector<int64_t> steps = IntsOperand(graph, node, 4, "steps");
  const Shape& shape = graph.ShapeOf(node.outputs[0]);
  for (size_t i = 0; i < starts.size(); ++i) {
    const int axis = NormalizeAxis(axes.empty() ? static_cast<int64_t>(i) : axes.at(i), layout.rank());
    const int64_t length = layout.shape[axis];
    const int64_t start = starts[i] < 0 ? starts[i] + length : starts[i];
    layout = layout.Sliced(axis, std::max<int64_t>(0, std::min(start, length - 1)), shape[axis],
                           steps.empty() ? 1 : steps.at(i));
  }
  return layout;
}

Layout SplitView(const Graph& graph, const Node& node, size_t output, const Layout& layout) {
  const int axis = NormalizeAxis(node.Int("axis", 0), layout.rank());
  int64_t start = 0;
  for (size_t i = 0; i < output; ++i) start += graph.ShapeOf(node.outputs[i])[axis];
  return layout.Sliced(axis, start, graph.ShapeOf(node.outputs[output])[axis]);
}

Layout TransposeView(const Node& node, const Layout& layout) {
  const auto permutation = node.Get<std::vector<int64_t>>("perm");
  AxisOrder axes = RowMajor(layout.rank());
  std::ranges::reverse(axes);
  if (!permutation.empty()) axes.assign(permutation.begin(), permutation.end());
  return layout.Transposed(axes);
}

std::optional<Layout> GatherView(const Graph& graph, const Node& node, const Layout& layout) {
  const int axis = NormalizeAxis(node.Int("axis", 0), layout.rank());
  const int64_t index = IntsOperand(graph, node, 1, "indices").front();
  return layout.Sliced(axis, index < 0 ? index + layout.shape[axis] : index, 1)
      .Reshaped(graph.ShapeOf(node.outputs[0]));
}

}  // namespace

int NormalizeAxis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) ThrowInvalid("there is no axis {} in {} dimensions", axis, rank);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

const Tensor& ConstantOperand(const Graph& graph, const Node& node, size_t index) {
  const ValueId value = node.Input(index);
  if (value == kNoValue) ThrowInvalid("its input {} is missing", index);
  const Tensor* constant = graph.ConstantOf(value);
  if (constant == nullptr) ThrowUnsupported("its input '{}' is not a constant", graph.values[value].name);
  return *constant;
}

std::vector<int64_t> IntsOperand(const Graph& graph, const Node& node, size_t index,
                                 std::string_view attribute) {
  return ListOperand<int64_t>(graph, node, index, attribute);
}

std::vector<float> FloatsOperand(const Graph& graph, const Node& node, size_t index,
                                 std::string_view attribute) {
  return ListOperand<float>(graph, node, index, attribute);
}

float FloatOperand(const Graph& graph, const Node& node, size_t index, std::string_view attribute,
                   float fallback) {
  if (node.Input(index) == kNoValue) return node.Get(attribute, fallback);
  const Tensor value = ConstantOperand(graph, node, index).As(DataType::kFloat32);
  if (value.size() != 1)
    ThrowInvalid("its {} has shape {}, not one number", attribute, ToString(value.shape()));
  return value.values<float>()[0];
}

std::optional<float> ScalarOf(const Graph& graph, ValueId value) {
  const Tensor* constant = graph.ConstantOf(value);
  if (constant == nullptr || constant->size() != 1) return std::nullopt;
  return constant->As(DataType::kFloat32).values<float>()[0];
}

AxisOrder ReducedAxes(const Graph& graph, const Node& node) {
  const int rank = static_cast<int>(graph.ShapeOf(node.inputs[0]).size());
  AxisOrder axes;
  for (const int64_t axis : IntsOperand(graph, node, 1, "axes")) axes.push_back(NormalizeAxis(axis, rank));
  return axes.empty() && node.Int("noop_with_empty_axes", 0) == 0 ? RowMajor(rank) : axes;
}

Window WindowOf(const Graph& graph, const Node& node) {
  const Shape& input = graph.ShapeOf(node.inputs[0]);
  const Shape& output = graph.ShapeOf(node.outputs[0]);
  if (input.size() != 3 && input.size() != 4) ThrowUnsupported("only 1-D and 2-D windows are supported");
  const size_t rank = input.size() - 2;
  const auto list = [&](std::string_view name, size_t length, int64_t fallback) {
    return node.Get(name, std::vector<int64_t>(length, fallback));
  };
  std::vector<int64_t> sizes = list("kernel_shape", rank, 1);
  if (node.op.starts_with("Conv")) {
    const Shape& weights = graph.ShapeOf(node.inputs[kWeightsOperand]);
    sizes.assign(weights.begin() + 2, weights.end());
  }
  const auto mode = node.Get<std::string>("auto_pad", "NOTSET");

  Window window;
  for (size_t i = 0; i < rank; ++i) {
    const auto at = [](const std::vector<int64_t>& values, size_t index) {
      return static_cast<int>(values.at(index));
    };
    WindowAxis& axis = i + 1 == rank ? window.x : window.y;
    axis = {.size = at(sizes, i),
            .stride = at(list("strides", rank, 1), i),
            .dilation = at(list("dilations", rank, 1), i),
            .pad_before = at(list("pads", 2 * rank, 0), i),
            .pad_after = at(list("pads", 2 * rank, 0), rank + i)};
    if (!mode.starts_with("SAME") && !node.Has("output_shape")) continue;

    const int64_t needed = node.op == "ConvTranspose" ? TotalPadding(axis, output[2 + i], input[2 + i]) +
                                                            at(list("output_padding", rank, 0), i)
                                                      : TotalPadding(axis, input[2 + i], output[2 + i]);
    const auto total = static_cast<int>(std::max<int64_t>(needed, 0));
    axis.pad_before = mode == "SAME_UPPER" ? total / 2 : total - (total / 2);
    axis.pad_after = total - axis.pad_before;
  }
  return window;
}

std::vector<Padding> PaddingOf(const Graph& graph, const Node& node) {
  const int rank = static_cast<int>(graph.ShapeOf(node.inputs[0]).size());
  const std::vector<int64_t> pads = IntsOperand(graph, node, 1, "pads");
  const std::vector<int64_t> axes = IntsOperand(graph, node, 3, "axes");
  std::vector<Padding> padding(rank);
  const size_t count = pads.size() / 2;
  for (size_t i = 0; i < count; ++i) {
    padding.at(axes.empty() ? i : NormalizeAxis(axes.at(i), rank)) = {pads[i], pads[count + i]};
  }
  return padding;
}

bool HasConstantParameters(const Graph& graph, const Node& node) {
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId id) { return id == kNoValue || graph.ConstantOf(id) != nullptr; });
}

bool IsHeavy(const Node& node) {
  return node.op.starts_with("Conv") || node.op == "Gemm" || node.op.starts_with("MatMul");
}

bool SelectsElements(const Graph& graph, const Node& node) {
  if (node.op == "Resize" || node.op == "Upsample") {
    return node.Get<std::string>("mode", "nearest") == "nearest" &&
           node.Get<std::string>("coordinate_transformation_mode") != "tf_crop_and_resize";
  }
  return (node.op == "MaxPool" && node.Output(1) == kNoValue) || IsView(graph, node);
}

bool IsReshape(const Node& node) {
  return node.op == "Reshape" || node.op == "Flatten" || node.op == "Squeeze" || node.op == "Unsqueeze" ||
         node.op == "Identity";
}

bool IsView(const Graph& graph, const Node& node) {
  if (node.op == "Gather") return ScalarOf(graph, node.inputs[1]).has_value();
  return IsReshape(node) || node.op == "Transpose" || node.op == "Slice" || node.op == "Split" ||
         node.op == "Expand";
}

std::optional<Layout> ViewOf(const Graph& graph, const Node& node, size_t output, const Layout& input) {
  if (node.op == "Transpose") return TransposeView(node, input);
  if (node.op == "Slice") return SliceView(graph, node, input);
  if (node.op == "Split") return SplitView(graph, node, output, input);
  if (node.op == "Gather") return GatherView(graph, node, input);
  const Shape& shape = graph.ShapeOf(node.outputs[output]);
  return node.op == "Expand" ? input.BroadcastTo(shape) : input.Reshaped(shape);
}

}  // namespace assay
