// FormatCoco.
#include "base/files.h"
#include "base/text.h"
#include "media/run_lengths.h"
#include "results/formats.h"
#include "tasks/result.h"

namespace assay {
namespace {

using CocoJson = nlohmann::ordered_json;

// COCO's own pictures are named by their ids, which pycocotools needs to compare results with labels.
std::vector<int64_t> CocoImageIds(std::span<const NamedResult> results) {
  std::vector<int64_t> ids;
  for (const NamedResult& one : results)
    ids.push_back(ToNumber<int64_t>(one.file.stem().native()).value_or(-1));
  const std::set<int64_t> distinct(ids.begin(), ids.end());
  if (distinct.size() == ids.size() && !distinct.contains(-1)) return ids;
  for (int64_t next = 1; int64_t& id : ids) id = next++;
  return ids;
}

double CocoArea(const Box& box) {
  if (box.rotated) return Shortest(box.rotated->width * box.rotated->height);
  if (box.mask.runs.empty()) return Shortest((box.xyxy[2] - box.xyxy[0]) * (box.xyxy[3] - box.xyxy[1]));
  int64_t pixels = 0;
  for (const auto& [first, end] : ObjectRuns(box.mask)) pixels += end - first;
  return static_cast<double>(pixels);
}

void AddCocoKeypoints(std::span<const Keypoint> points, CocoJson& json) {
  constexpr int kHidden = 1;
  constexpr int kVisible = 2;
  for (const auto& [x, y, score] : points) {
    json["keypoints"].push_back(Shortest(x));
    json["keypoints"].push_back(Shortest(y));
    json["keypoints"].push_back(score >= 0.5F ? kVisible : kHidden);
    json["keypoint_scores"].push_back(Shortest(score));
  }
  json["num_keypoints"] = points.size();
}

CocoJson CocoAnnotation(const Box& box, size_t id, int64_t image) {
  const auto [left, top, right, bottom] = box.xyxy;
  CocoJson json = {{"id", id},
                   {"image_id", image},
                   {"category_id", box.index + 1},
                   {"bbox", NumbersJson(std::array{left, top, right - left, bottom - top})},
                   {"area", CocoArea(box)},
                   {"iscrowd", 0},
                   {"score", Shortest(box.score)}};
  if (!box.mask.runs.empty())
    json["segmentation"] = {{"size", {box.mask.height, box.mask.width}}, {"counts", EncodeRuns(box.mask)}};
  if (box.rotated) {
    std::vector<float> corners;
    for (const auto& [x, y] : CornersOf(*box.rotated)) corners.insert(corners.end(), {x, y});
    json["segmentation"].push_back(NumbersJson(corners));
  }
  if (!box.keypoints.empty()) AddCocoKeypoints(box.keypoints, json);
  if (box.track) json["track_id"] = *box.track;
  return json;
}

}  // namespace

std::string FormatCoco(std::span<const NamedResult> results, std::span<const std::string> labels,
                       const std::filesystem::path& folder) {
  std::map<int, std::string> names;
  for (int index = 0; const std::string& label : labels) names[index++] = label;
  const std::vector<int64_t> ids = CocoImageIds(results);
  CocoJson images = CocoJson::array();
  CocoJson annotations = CocoJson::array();
  for (const auto& [file, frame, result] : results) {
    RequireFormat(result.task, ResultFormat::kCoco);
    const int64_t id = ids[images.size()];
    images.push_back({{"id", id},
                      {"file_name", PathFromFolder(folder, file)},
                      {"width", result.transform.picture_width},
                      {"height", result.transform.picture_height}});
    if (frame) images.back()["frame"] = *frame;
    for (const Box& box : result.boxes) {
      annotations.push_back(CocoAnnotation(box, annotations.size() + 1, id));
      // Without labels, a reader goes by each category's position, so there may be no gaps.
      for (int index = static_cast<int>(names.size()); index <= box.index; ++index)
        names[index] = std::to_string(index);
    }
  }
  CocoJson categories = CocoJson::array();
  for (const auto& [index, name] : names) categories.push_back({{"id", index + 1}, {"name", name}});
  const CocoJson json = {{"info", {{"description", kOwnMark}}},
                         {"images", std::move(images)},
                         {"categories", std::move(categories)},
                         {"annotations", std::move(annotations)}};
  return json.dump(-1, ' ', /*ensure_ascii=*/true, CocoJson::error_handler_t::replace) + '\n';
}

}  // namespace assay
