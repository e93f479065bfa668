#include "base/element_type.h"
#include "passes/passes.h"

namespace assay {
namespace {

// Whether FP16's rounding decides which whole number a cast gives.
bool NeedsHalfRounding(DataType from, DataType to) {
  if (from == DataType::kFloat16) return !IsFloat(to) && to != DataType::kBool;
  return to == DataType::kFloat16 && !IsFloat(from) && SizeOf(from) > 1;
}

}  // namespace

// A Cast between the two types is left as one from FP32 to FP32, for RemoveNoOps.
void ComputeInFloat(Graph& graph) {
  for (Node& node : graph.nodes) {
    if (node.op.starts_with("Cast") && node.Output() != kNoValue &&
        NeedsHalfRounding(graph.values[node.inputs[0]].type, graph.values[node.Output()].type)) {
      node.attributes[std::string(kNeedsHalfRounding)] = int64_t{1};
    }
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
