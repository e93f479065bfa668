// Lowering an FP32 graph to 8 bits: the decisions that an engine keeps, and the Q/DQ graph that they make.
//
// Tensors are unsigned with a zero point, or signed and symmetric. Weights are signed, with a scale for each
// output channel. Only ranges are kept, so each target derives its own scales. A layer is known by the name
// of its output.
#pragma once

#include <array>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace assay {

struct Quantization {
  std::map<std::string, std::array<float, 2>> ranges;  // By tensor.
  // Those whose input and weights are 8-bit, each with the mean of every input channel, to correct its bias.
  std::map<std::string, std::vector<float>> layers;
  std::set<std::string> tensors;  // Further ones that are 8-bit for all their readers, as on an NPU.
  bool is_narrow = false;         // The weights suit MultiplyInt8 without a dot-product instruction.
  bool is_symmetric = false;      // Tensors are signed, with zero points of 0, as TensorRT needs.

  bool empty() const { return layers.empty() && tensors.empty(); }
};

// It holds the range, and zero exactly.
QuantParams QuantParamsFor(std::array<float, 2> range);

// A convolution or a product with constant float weights, in a graph with fixed shapes.
bool CanQuantize(const Graph& graph, const Node& node);

enum class WeightForm : uint8_t {
  kRounded,  // Floats that lie on their levels.
  kStored,   // 8-bit, behind a DequantizeLinear: what other runtimes look for.
};

// The graph may be any part of the model. Its opset is raised if the form needs that.
Graph InsertQuantization(Graph graph, const Quantization& quantization, WeightForm form);

}  // namespace assay
