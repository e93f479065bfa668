// The first step of InsertQuantization: Quantization::smoothing and row_floors, as float nodes.
#pragma once

#include "passes/quantization.h"

namespace assay {

// Rewrites the products that those name, keeping their answers. Returns the quantisation of the new graph.
Quantization RescaleOutliers(Graph& graph, Quantization quantization);

}  // namespace assay
