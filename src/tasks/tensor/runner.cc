#include "tasks/keys.h"
#include "tasks/tensor/tensor.h"

namespace assay {

void TensorRunner::Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
                        std::span<const TensorInfo> outputs) const {
  BindSolePicture(recipe, inputs);
  recipe.outputs.erase(kSoleTensor);
  for (const auto& [name, output] : recipe.outputs) Named(outputs, name, "output");
}

TaskParts TensorTask() { return {std::make_shared<TensorRunner>(), nullptr}; }

}  // namespace assay
