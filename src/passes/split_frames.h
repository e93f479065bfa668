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
  // For each of its outputs, the values of the whole graph that hold it for all frames, oldest first: one
  // value with the frames in a row, or one for each frame.
  std::vector<std::vector<ValueId>> features;
};

// `inputs` hold one camera's `frames` frames, in a graph with the fixed shapes of one sample. Empty unless
// there is a layer to save, and the rest of the graph needs only the features.
std::optional<FrameEncoder> FindFrameEncoder(const Graph& graph, const std::vector<ValueId>& inputs,
                                             int64_t frames);

// The two ways, each in its own file.
std::optional<FrameEncoder> FindBatchedEncoder(const Graph& graph, ValueId input, int64_t frames);
std::optional<FrameEncoder> FindRepeatedEncoder(const Graph& graph, const std::vector<ValueId>& frames);

}  // namespace assay
