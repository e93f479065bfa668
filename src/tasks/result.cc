// FormatJson and DrawResult.
#include "tasks/result.h"

#include "media/pixels.h"
#include "tasks/task.h"

namespace assay {

std::string FormatJson(const Result& result) {
  nlohmann::ordered_json json = nlohmann::ordered_json::object();
  RunnerOf(result.task).AddJson(result, json);
  return json.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::ordered_json::error_handler_t::replace);
}

Picture DrawResult(PictureView picture, const Result& result) {
  Picture drawn = ToRgb(picture);
  RunnerOf(result.task).Draw(result, drawn);
  return drawn;
}

}  // namespace assay
