#include "passes/passes.h"

namespace assay {

// A Cast between the two types is left as one from FP32 to FP32, for RemoveNoOps.
void ComputeInFloat(Graph& graph) {
  for (Node& node : graph.nodes) {
    // ReduceL2 lowers to steps that pass squares, which can overflow FP16 even if the result does not.
    if (node.Output() != kNoValue && graph.values[node.Output()].type == DataType::kFloat16)
      node.half = node.op != "ReduceL2";
  }
  for (Value& value : graph.values) {
    if (value.type != DataType::kFloat16) continue;
    value.type = DataType::kFloat32;
    if (value.constant) value.constant = value.constant->As(DataType::kFloat32);
  }
}

}  // namespace assay
