// FormatJson and DrawResult.
#include "tasks/result.h"

#include "media/pixels.h"
#include "tasks/task.h"

namespace assay {

void AddTensorsJson(const Result& result, nlohmann::ordered_json& json) {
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

std::string FormatJson(const Result& result) {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
  RunnerOf(result.task).AddJson(result, json);
  if (TraitsOf(result.task).draws() && !result.tensors.empty()) AddTensorsJson(result, json);
  return json.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::ordered_json::error_handler_t::replace);
}

Picture DrawResult(PictureView picture, const Result& result) {
  Picture drawn = ToRgb(picture);
  RunnerOf(result.task).Draw(result, drawn);
  return drawn;
}

}  // namespace assay
