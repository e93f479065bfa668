#include "tasks/keys.h"
#include "tasks/result.h"
#include "tasks/tensor/tensor.h"

namespace assay {

void TensorRunner::Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
                        std::span<const TensorInfo> outputs) const {
  BindSolePicture(recipe, inputs);
  recipe.outputs.erase(kSoleTensor);
  for (const auto& [name, output] : recipe.outputs) Named(outputs, name, "output");
}

void TensorRunner::AddJson(const Result& result, nlohmann::ordered_json& json) const {
  for (const auto& [name, tensor] : result.tensors)
    json["outputs"].push_back({{"name", name}, {"type", NameOf(tensor.type())}, {"shape", tensor.shape()}});
  const Transform& transform = result.transform;
  if (transform.picture_width == 0) return;
  json["transform"] = {{"picture_width", transform.picture_width},
                       {"picture_height", transform.picture_height},
                       {"network_width", transform.network_width},
                       {"network_height", transform.network_height},
                       {"scale_x", transform.scale_x},
                       {"scale_y", transform.scale_y},
                       {"offset_x", transform.offset_x},
                       {"offset_y", transform.offset_y}};
}

TaskParts TensorTask() { return {std::make_shared<TensorRunner>(), nullptr}; }

}  // namespace assay
