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

// Empty unless the node is a BatchNormalization that infers, with constant statistics.
std::optional<Affine> BatchNormAffine(const Graph& graph, const Node& node);

}  // namespace assay
