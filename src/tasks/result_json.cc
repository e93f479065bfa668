// FormatJson.
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "assay/result.h"
#include "base/error.h"

namespace assay {
namespace {

using Json = nlohmann::ordered_json;

// 0.3F as 0.3, where widening it would print 0.30000001192092896.
double Shortest(float value) { return std::strtod(Format("{}", value).c_str(), nullptr); }

template <typename Scored>
Json Entry(const Scored& one) {
  return {{"index", one.index}, {"label", one.label}, {"score", Shortest(one.score)}};
}

Json ToJson(const Transform& transform) {
  return {{"picture_width", transform.picture_width},
          {"picture_height", transform.picture_height},
          {"network_width", transform.network_width},
          {"network_height", transform.network_height},
          {"scale_x", transform.scale_x},
          {"scale_y", transform.scale_y},
          {"offset_x", transform.offset_x},
          {"offset_y", transform.offset_y}};
}

}  // namespace

std::string FormatJson(const Result& result) {
  Json json = Json::object();
  if (result.task == Task::kClassify) json["classes"] = Json::array();
  if (result.task == Task::kDetect) json["boxes"] = Json::array();
  for (const ClassScore& one : result.classes) json["classes"].push_back(Entry(one));
  for (const Box& box : result.boxes) {
    Json& entry = json["boxes"].emplace_back(Entry(box));
    for (const float value : box.xyxy) entry["xyxy"].push_back(Shortest(value));
  }
  for (const auto& [name, tensor] : result.tensors)
    json["outputs"].push_back({{"name", name}, {"type", NameOf(tensor.type())}, {"shape", tensor.shape()}});
  if (result.task == Task::kTensor && result.transform.picture_width > 0)
    json["transform"] = ToJson(result.transform);
  return json.dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
}

}  // namespace assay
