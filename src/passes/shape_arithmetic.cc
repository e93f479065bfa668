#include "passes/shape_arithmetic.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/layout.h"
#include "graph/operands.h"

namespace assay {
namespace {

Tensor Broadcasted(const Tensor& tensor, const Shape& shape) {
  return Materialize(tensor, Layout::Dense(tensor.shape()).BroadcastTo(shape));
}

Tensor Concat(const Graph& graph, const Node& node, const Value& output) {
  Tensor result(output.type, graph.ShapeOf(node.outputs[0]));
  const Layout whole = Layout::Dense(result.shape());
  const int axis = NormalizeAxis(node.Int("axis", 0), whole.rank());
  int64_t start = 0;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    const Tensor& part = ConstantOperand(graph, node, i);
    CopyElements(part, Layout::Dense(part.shape()), result, whole.Sliced(axis, start, part.shape()[axis]));
    start += part.shape()[axis];
  }
  return result;
}

// Integers wrap, as they do in a runtime.
int64_t Apply(char sign, int64_t a, int64_t b) {
  const auto left = static_cast<uint64_t>(a);
  const auto right = static_cast<uint64_t>(b);
  if (sign == '+') return static_cast<int64_t>(left + right);
  if (sign == '-') return static_cast<int64_t>(left - right);
  if (sign == '*' || b == -1) return static_cast<int64_t>(left * right);
  if (b == 0) ThrowInvalid("it divides an integer by zero: give a larger --size, or export the model again");
  return a / b;
}

float Apply(char sign, float a, float b) {
  if (sign == '+') return a + b;
  if (sign == '-') return a - b;
  return sign == '*' ? a * b : a / b;
}

template <typename T>
Tensor Arithmetic(const Graph& graph, const Node& node, char sign) {
  const Shape& shape = graph.ShapeOf(node.outputs[0]);
  const Tensor a = Broadcasted(ConstantOperand(graph, node, 0), shape);
  const Tensor b = Broadcasted(ConstantOperand(graph, node, 1), shape);
  Tensor result = Tensor::Uninitialized(a.type(), shape);
  std::ranges::transform(a.values<T>(), b.values<T>(), result.values<T>().begin(),
                         [sign](T x, T y) { return Apply(sign, x, y); });
  return result;
}

template <typename T>
Tensor Range(const Graph& graph, const Node& node) {
  Tensor result = Tensor::Uninitialized(DataTypeOf<T>(), graph.ShapeOf(node.outputs[0]));
  T next = ConstantOperand(graph, node, 0).values<T>()[0];
  const T step = ConstantOperand(graph, node, 2).values<T>()[0];
  for (T& value : result.values<T>()) value = std::exchange(next, Apply('+', next, step));
  return result;
}

template <typename T>
std::optional<Tensor> EvaluateNumbers(const Graph& graph, const Node& node) {
  if (node.op == "Add") return Arithmetic<T>(graph, node, '+');
  if (node.op == "Sub") return Arithmetic<T>(graph, node, '-');
  if (node.op == "Mul") return Arithmetic<T>(graph, node, '*');
  if (node.op == "Div") return Arithmetic<T>(graph, node, '/');
  if (node.op == "Range") return Range<T>(graph, node);
  return std::nullopt;
}

std::optional<Tensor> EvaluateOutput(const Graph& graph, const Node& node, size_t index) {
  const Value& output = graph.values[node.outputs[index]];
  if (IsView(graph, node)) {
    const Tensor& input = ConstantOperand(graph, node, 0);
    const std::optional<Layout> view = ViewOf(graph, node, index, Layout::Dense(input.shape()));
    return view ? std::optional(Materialize(input, *view)) : std::nullopt;
  }
  if (node.op == "Concat") return Concat(graph, node, output);
  if (node.op == "Cast") return ConstantOperand(graph, node, 0).As(output.type);
  if (node.op == "ConstantOfShape") {
    return Broadcasted(node.Get("value", Tensor(DataType::kFloat32, {})).Reshaped({}),
                       graph.ShapeOf(node.outputs[0]));
  }
  if (output.type == DataType::kInt64) return EvaluateNumbers<int64_t>(graph, node);
  if (output.type == DataType::kFloat32) return EvaluateNumbers<float>(graph, node);
  return std::nullopt;
}

}  // namespace

std::optional<Tensor> EvaluateShapeQuery(const Graph& graph, const Node& node) {
  if ((node.op != "Shape" && node.op != "Size") || !graph.values[node.inputs[0]].HasFixedShape())
    return std::nullopt;
  const Shape& shape = graph.ShapeOf(node.inputs[0]);
  if (node.op == "Size") return Tensor::From<int64_t>({}, {ElementCount(shape)});
  const int64_t rank = std::ssize(shape);
  const auto position = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = position(node.Int("start", 0));
  const int64_t end = std::max(start, position(node.Int("end", rank)));
  return Tensor::From({end - start}, Shape(shape.begin() + start, shape.begin() + end));
}

std::vector<Tensor> EvaluateShapeArithmetic(const Graph& graph, const Node& node) {
  if (!std::ranges::all_of(node.Reads(), [&](ValueId id) { return graph.ConstantOf(id) != nullptr; }))
    return {};
  std::vector<Tensor> results;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (!graph.values[node.outputs[i]].HasFixedShape()) return {};
    const std::optional<Tensor> result = EvaluateOutput(graph, node, i);
    if (!result) return {};
    results.push_back(*result);
  }
  return results;
}

}  // namespace assay
