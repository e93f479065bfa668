// Running the reference through a graph one slice at a time, to see its intermediate tensors in bounded
// memory.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "verify/bound_model.h"
#include "verify/third_opinion.h"

namespace assay {

// A part of the graph, whose outputs are the tensors to look at and whatever a later part needs.
struct GraphSlice {
  Graph graph;
  const std::map<ValueId, Tensor>& values;  // The reference's, for its inputs and its outputs.
  // For each value, the convolution or product that its layer began with, or else the node that wrote it.
  const std::map<ValueId, const Node*>& layers;
};

enum class Granularity : uint8_t {
  kLayers,  // A layer ends where a convolution or a product begins, or where values are quantised.
  kNodes,
};

// Stops early when `visit` returns false.
void WalkGraphSlices(const BoundModel& model, const NamedTensors& inputs, Granularity granularity,
                     int threads, const Overruled& overruled,
                     const std::function<bool(const GraphSlice&)>& visit);

}  // namespace assay
