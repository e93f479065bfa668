#include "passes/passes.h"

namespace assay {

// A Cast between the two types is left as one from FP32 to FP32, for RemoveNoOps.
void ComputeInFloat(Graph& graph) {
  for (Value& value : graph.values) {
    if (value.type != DataType::kFloat16) continue;
    value.type = DataType::kFloat32;
    if (value.constant) value.constant = value.constant->As(DataType::kFloat32);
  }
}

}  // namespace assay
