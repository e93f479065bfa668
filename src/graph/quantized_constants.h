// Constants that a model stores as 8-bit integers with scales.
//
// As floats they take four times the memory, and the INT8 kernels never read those. So a layer's float
// weights may be a tensor with a shape and no elements, which stands for the integers beside it.
#pragma once

#include "graph/graph.h"

namespace assay {

inline Tensor WithoutElements(Shape shape) { return {DataType::kFloat32, std::move(shape), nullptr}; }
inline bool HasElements(const Tensor& tensor) { return tensor.bytes().data() != nullptr; }

// `scales` and `zero_points` have one element, or one for each index of `axis`. `zero_points` may be null.
QuantizedTensor WithoutZeroPoints(const Tensor& stored, const Tensor& scales, const Tensor* zero_points,
                                  int64_t axis);

// Returns the operands of a DequantizeLinear, if they are constant, 8-bit, and not scaled by blocks.
std::optional<QuantizedTensor> DequantizedOperands(const Graph& graph, const Node& node);

// Returns integers * scales.
Tensor Dequantized(const QuantizedTensor& quantized);

// Returns the scale and zero point that a node has in its inputs `first` and `first + 1`, for a tensor of the
// given type, as those of uint8. Returns nullopt unless the type has 8 bits and each is one constant number.
std::optional<QuantParams> QuantParamsOf(const Graph& graph, const Node& node, size_t first, DataType type);

}  // namespace assay
