// Lowering an FP32 graph to INT8: the calibration that an engine stores, and the Q/DQ graph made from it.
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
  // The layers with INT8 inputs and weights, each with the mean of every input channel, for bias correction.
  std::map<std::string, std::vector<float>> layers;
  std::set<std::string> tensors;  // Further tensors that are quantised for all their readers.
  bool is_narrow = false;         // Scale the weights so that MultiplyInt8 cannot saturate without VNNI.
  bool is_symmetric = false;      // Tensors are signed, with zero points of 0, as TensorRT needs.
  // By tensor: a divisor for each index of its last axis. The products that read the tensor take it divided,
  // with the range of SmoothedName, and their weights multiplied.
  std::map<std::string, std::vector<float>> smoothing;
  // By tensor: the least divisor of a row. The products that read the tensor take each row divided by its own
  // peak, or by this if it is more, with the range of RowScaledName, and multiply their results back.
  std::map<std::string, float> row_floors;
  // By convolution: what each output channel is divided by, and what each input channel's weights are
  // multiplied by to make up for that. They apply whether or not the layer is among `layers`.
  std::map<std::string, std::vector<float>> output_divisors;
  std::map<std::string, std::vector<float>> input_factors;

  bool RescalesOutliers() const {
    return !smoothing.empty() || !row_floors.empty() || !output_divisors.empty();
  }
  bool empty() const { return layers.empty() && tensors.empty(); }
};

inline std::string SmoothedName(const std::string& tensor) { return tensor + " (smoothed)"; }
inline std::string RowScaledName(const std::string& tensor) { return tensor + " (scaled by row)"; }

// Returns uint8 parameters that cover the range, and represent zero exactly.
QuantParams QuantParamsFor(std::array<float, 2> range);

// Whether the node is a convolution or matmul with constant float weights. The graph must have fixed shapes.
bool CanQuantize(const Graph& graph, const Node& node);

enum class WeightForm : uint8_t {
  kRounded,  // Fake-quantised floats, with their integers and scales in Value::quantized.
  kStored,   // INT8 constants behind a DequantizeLinear, as other runtimes expect.
};

// Returns the Q/DQ form of the model, or of any subgraph of it. Raises the opset if `form` needs that.
Graph InsertQuantization(Graph graph, const Quantization& quantization, WeightForm form);

}  // namespace assay
