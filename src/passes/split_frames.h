// Finding the part of a policy that sees each frame alone, so that a control loop can run it once a frame.
//
// Exporters write that part in two ways: with the frames folded into the batch, or once for each frame over
// the same weights. The rules here only propose a cut. Whoever uses it must show that it keeps the answers.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace assay {

struct FrameEncoder {
  Graph graph;  // From one frame to its features.
  // For each output of `graph`, the values of the whole model that hold that feature for all frames, oldest
  // first: either one value with the frames stacked, or one value for each frame.
  std::vector<std::vector<ValueId>> features;
};

// `inputs` hold `frames` frames of one camera, and the graph has fixed shapes for a batch of 1. Returns
// nullopt unless the encoder has a convolution or matmul, and the rest of the graph reads only its features.
std::optional<FrameEncoder> FindFrameEncoder(const Graph& graph, const std::vector<ValueId>& inputs,
                                             int64_t frames);

// FindFrameEncoder for frames folded into the batch, and for an encoder repeated for each frame.
std::optional<FrameEncoder> FindBatchedEncoder(const Graph& graph, ValueId input, int64_t frames);
std::optional<FrameEncoder> FindRepeatedEncoder(const Graph& graph, const std::vector<ValueId>& frames);

}  // namespace assay
