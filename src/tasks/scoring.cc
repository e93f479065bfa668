#include "tasks/scoring.h"

#include <algorithm>

#include "tasks/decode.h"

namespace assay {

NamedTensors RowOf(const Recipe& recipe, const NamedTensors& outputs, int64_t row) {
  NamedTensors own;
  for (const auto& [name, output] : recipe.outputs)
    own[name] = WithBatchAxis(output, outputs.at(name)).Rows(row, 1).As(DataType::kFloat32);
  return own;
}

Result DecodeAtInputSize(const Recipe& recipe, const NamedTensors& outputs, const RunOptions& options) {
  const auto [height, width] = InputSize(recipe);
  return DecodeResult(recipe, RowOf(recipe, outputs, 0), {width, height, width, height}, options);
}

Distance ResultDistance(const Recipe& recipe, const NamedTensors& expected, const NamedTensors& actual) {
  Distance worst;
  const auto& [name, output] = *recipe.outputs.begin();
  for (int64_t row = 0; row < WithBatchAxis(output, expected.at(name)).shape().at(0); ++row) {
    const Distance distance =
        ScorerOf(&recipe)->Compare(recipe, RowOf(recipe, expected, row), RowOf(recipe, actual, row));
    if (distance.value > worst.value) worst = distance;
  }
  return worst;
}

Classes ClassesOf(const Recipe& recipe, std::span<const TensorInfo> outputs) {
  Classes classes = {recipe.labels, static_cast<int>(recipe.labels.size())};
  if (classes.count > 0 || outputs.size() != 1) return classes;
  const Shape& shape = outputs[0].shape;
  if (shape.size() >= 2 && std::count(shape.begin() + 1, shape.end(), kOpen) == 0)
    classes.count = ScorerOf(&recipe)->CountClasses(recipe, shape);
  return classes;
}

}  // namespace assay
