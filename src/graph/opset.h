// Reading models whose opset is newer than our ONNX library's. The `onnx` package stamps its newest opset on
// every model by default, though few use an operator that it changed.
#pragma once

#include <string_view>

#include "graph/proto.h"

namespace assay {

// The newest opset that can be read.
constexpr int kNewestReadableOpset = 29;

// Whether LowerOpset would change the serialised model. It does not parse the graph.
bool NeedsLowerOpset(std::string_view serialised);

// Declares the newest opset that our ONNX library defines, if the model's is newer. Throws if the model has
// an operator that would then mean something else. A new attribute or element type is left for the schema's
// check to refuse.
void LowerOpset(onnx::ModelProto& model);

}  // namespace assay
