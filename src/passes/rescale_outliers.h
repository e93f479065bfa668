// The first step of InsertQuantization: all that Quantization::RescalesOutliers stands for, in floats.
#pragma once

#include "passes/quantization.h"

namespace assay {

// Rewrites the layers, and keeps the model's answers. Returns the quantisation of the new graph.
Quantization RescaleOutliers(Graph& graph, Quantization quantization);

}  // namespace assay
