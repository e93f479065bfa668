#include "graph/affine.h"

#include <cmath>

#include "graph/operands.h"

namespace assay {

std::optional<Affine> BatchNormAffine(const Graph& graph, const Node& node) {
  if (node.op != "BatchNormalization" || node.Int("training_mode", 0) != 0 || node.Int("spatial", 1) == 0 ||
      node.outputs.size() != 1 || !HasConstantParameters(graph, node)) {
    return std::nullopt;
  }
  Affine affine{.scale = FloatsOperand(graph, node, 1, ""), .shift = FloatsOperand(graph, node, 2, "")};
  const std::vector<float> mean = FloatsOperand(graph, node, 3, "");
  const std::vector<float> variance = FloatsOperand(graph, node, 4, "");
  const double epsilon = node.Get("epsilon", 1e-5F);
  for (size_t channel = 0; channel < affine.scale.size(); ++channel) {
    const double scale = affine.scale[channel] / std::sqrt(variance.at(channel) + epsilon);
    affine.scale[channel] = static_cast<float>(scale);
    affine.shift.at(channel) -= static_cast<float>(mean.at(channel) * scale);
  }
  return affine;
}

}  // namespace assay
