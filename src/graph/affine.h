// Scaling and shifting by channel.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace assay {

// y = x * scale + shift
struct Affine {
  std::vector<float> scale;
  std::vector<float> shift;
};

// Returns nullopt unless the node is a BatchNormalization in inference mode, with constant parameters.
std::optional<Affine> BatchNormAffine(const Graph& graph, const Node& node);

}  // namespace assay
