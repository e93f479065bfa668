#include "passes/passes.h"

namespace assay {

// A Cast between the two types is left as one from FP32 to FP32, for RemoveNoOps.
void ComputeInFloat(Graph& graph) {
  for (Node& node : graph.nodes) {
    // These norms lower to steps that pass squares, which can overflow FP16 even if the result does not.
    const bool has_squares = node.op == "InstanceNormalization" || node.op == "ReduceL2";
    if (node.Output() != kNoValue && graph.values[node.Output()].type == DataType::kFloat16)
      node.half = !has_squares;
  }
  for (Value& value : graph.values) {
    if (value.type != DataType::kFloat16) continue;
    value.type = DataType::kFloat32;
    if (value.constant) value.constant = value.constant->As(DataType::kFloat32);
  }
}

}  // namespace assay
