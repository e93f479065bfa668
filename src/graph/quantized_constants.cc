#include "graph/quantized_constants.h"

#include <algorithm>

#include "base/difference.h"
#include "base/error.h"
#include "graph/operands.h"

namespace assay {
namespace {

// Returns the list in a shape that broadcasts along one axis of `shape`.
Tensor AlongOneAxis(const Tensor& list, const Shape& shape, int64_t axis) {
  Shape along(shape.size(), 1);
  if (list.size() == 1) return list.Reshaped(along);
  const int index = NormalizeAxis(axis, static_cast<int>(shape.size()));
  if (list.size() != shape[index])
    ThrowInvalid("it has {} parameters for an axis of length {}", list.size(), shape[index]);
  along[index] = list.size();
  return list.Reshaped(along);
}

Tensor SpreadOver(const Tensor& small, const Shape& shape) {
  return Materialize(small, Layout::Dense(small.shape()).BroadcastTo(shape));
}

}  // namespace

QuantizedTensor WithoutZeroPoints(const Tensor& stored, const Tensor& scales, const Tensor* zero_points,
                                  int64_t axis) {
  const Shape& shape = stored.shape();
  QuantizedTensor result = {stored, AlongOneAxis(scales.As(DataType::kFloat32), shape, axis)};
  if (zero_points == nullptr || PeakOf(*zero_points) == 0) return result;
  const Tensor zeros = SpreadOver(AlongOneAxis(zero_points->As(DataType::kInt16), shape, axis), shape);
  result.integers = stored.As(DataType::kInt16);
  const std::span<int16_t> integers = result.integers.values<int16_t>();
  std::ranges::transform(integers, zeros.values<int16_t>(), integers.begin(), std::minus<int16_t>());
  return result;
}

std::optional<QuantizedTensor> DequantizedOperands(const Graph& graph, const Node& node) {
  const Tensor* stored = graph.ConstantOf(node.inputs[0]);
  if (stored == nullptr || !HasConstantParameters(graph, node) || node.Int("block_size", 0) != 0 ||
      (stored->type() != DataType::kInt8 && stored->type() != DataType::kUint8))
    return std::nullopt;
  return WithoutZeroPoints(*stored, ConstantOperand(graph, node, 1), graph.ConstantOf(node.Input(2)),
                           node.Int("axis", 1));
}

Tensor Dequantized(const QuantizedTensor& quantized) {
  Tensor result = quantized.integers.As(DataType::kFloat32);
  const std::span<float> values = result.values<float>();
  if (quantized.scales.size() > 1 && !quantized.IsScaledByRow()) {
    const Tensor scales = SpreadOver(quantized.scales, result.shape());
    std::ranges::transform(values, scales.values<float>(), values.begin(), std::multiplies());
    return result;
  }
  const int64_t length = result.size() / quantized.scales.size();
  for (int64_t row = 0; const float scale : quantized.scales.values<float>()) {
    for (float& value : values.subspan(row++ * length, length)) value *= scale;
  }
  return result;
}

std::optional<QuantParams> QuantParamsOf(const Graph& graph, const Node& node, size_t first, DataType type) {
  const std::optional<float> scale = ScalarOf(graph, node.Input(first));
  const std::optional<float> zero =
      node.Input(first + 1) == kNoValue ? 0 : ScalarOf(graph, node.inputs[first + 1]);
  if ((type != DataType::kUint8 && type != DataType::kInt8) || !scale || !(*scale > 0) || !zero)
    return std::nullopt;
  return QuantParams{*scale, static_cast<int>(*zero) + (type == DataType::kInt8 ? 128 : 0)};
}

}  // namespace assay
