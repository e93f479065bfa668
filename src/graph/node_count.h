// Counting a model's nodes as they will be once its functions are expanded, without expanding them.
#pragma once

#include "graph/proto.h"

namespace assay {

// Throws above kMostNodes, and for functions that call each other too deeply, or in a circle.
void RequireFewEnoughNodes(const onnx::ModelProto& model);

}  // namespace assay
