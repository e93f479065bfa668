#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/layout.h"
#include "media/canvas.h"
#include "tasks/decode.h"
#include "tasks/detect/heads.h"
#include "tasks/keys.h"
#include "tasks/result.h"
#include "tasks/scores.h"

namespace assay {
namespace {

OutputRecipe DetectorOutput() { return {.values = Values::kProbabilities}; }

Rectangle PixelsOf(const Box& box, const Picture& picture) {
  // fmax also gives NaN a place.
  const auto snap = [](float value, int limit) {
    return static_cast<int>(std::lround(std::fmin(std::fmax(value, 0.0), static_cast<double>(limit))));
  };
  return {snap(box.xyxy[0], picture.width), snap(box.xyxy[1], picture.height),
          snap(box.xyxy[2], picture.width), snap(box.xyxy[3], picture.height)};
}

class DetectRunner final : public TaskRunner {
  TaskTraits traits() const override { return {.has_boxes = true}; }

  RecipeKeys keys() const override {
    return {.top = {"head", "confidence", "iou", "max_boxes"},
            .output = {"layout", "values", "multi_label", "role", "units", "background"}};
  }

  std::any ReadSettings(const Setting& top) const override {
    DetectSettings settings;
    top["head"].Choose(settings.head);
    if (const Setting confidence = top["confidence"]) settings.confidence = confidence.Probability();
    if (const Setting iou = top["iou"]) settings.iou = iou.Probability();
    if (const Setting most = top["max_boxes"])
      settings.max_boxes = most.Whole(1, std::numeric_limits<int>::max());
    return settings;
  }

  std::string FormatSettings(const Recipe& recipe) const override {
    const auto& [head, confidence, iou, max_boxes] = Detector(recipe);
    return ChoiceLine("head", head) +
           Format("confidence = {}\niou = {}\nmax_boxes = {}\n", confidence, iou, max_boxes);
  }

  OutputRecipe ReadOutput(const Setting& table, const Recipe& recipe) const override {
    const Head head = Detector(recipe).head;
    for (const char* key : {"multi_label", "role"})
      table[key].AllowOnlyIf(head == Head::kCorners, R"(head = "corners")");
    table["units"].AllowOnlyIf(head != Head::kYoloX, "a head other than yolox");
    return ReadScoresOutput(table, DetectorOutput());
  }

  std::string FormatOutput(const OutputRecipe& output) const override {
    return FormatScoresOutput(output, DetectorOutput());
  }

  void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
            std::span<const TensorInfo> outputs) const override {
    BindSolePicture(recipe, inputs);
    // Older YOLOv5 exports also expose the raw grids, with 5 axes, that their first output is made from.
    std::vector<std::string> candidates;
    for (const TensorInfo& output : outputs) {
      if (outputs.size() == 1 || output.shape.size() != 5) candidates.push_back(output.name);
    }
    const size_t count = Detector(recipe).head == Head::kCorners ? 2 : 1;
    BindHead(recipe, BindOutputs(recipe, outputs, count, DetectorOutput(), candidates));
  }

  void CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const override {
    CheckHeadShapes(bound, outputs);
  }

  void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& options,
              Result& result) const override {
    result.boxes = DecodeBoxes(bound, outputs, result.transform, options);
  }

  std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const override {
    return CheckDetectorValues(bound, outputs);
  }

  // Labels go over all outlines, and better boxes over worse ones.
  void Draw(const Result& result, Picture& picture) const override {
    const int thickness = std::max(2, TextSize(picture) / 7);
    for (const Box& box : std::views::reverse(result.boxes)) {
      const auto [left, top, right, bottom] = PixelsOf(box, picture);
      const Rgb color = ColorOfClass(box.index);
      Fill({left, top, right, top + thickness}, color, picture);
      Fill({left, bottom - thickness, right, bottom}, color, picture);
      Fill({left, top, left + thickness, bottom}, color, picture);
      Fill({right - thickness, top, right, bottom}, color, picture);
    }
    Font font(TextSize(picture));
    for (const Box& box : std::views::reverse(result.boxes)) {
      const Rectangle area = PixelsOf(box, picture);
      const int top = area.top >= font.line_height() ? area.top - font.line_height() : area.top;
      DrawTag(font, Format("{} {:.2f}", box.label, box.score), area.left, top, ColorOfClass(box.index),
              picture);
    }
  }

  void AddJson(const Result& result, nlohmann::ordered_json& json) const override {
    json["boxes"] = nlohmann::ordered_json::array();
    for (const Box& box : result.boxes) {
      nlohmann::ordered_json& entry = json["boxes"].emplace_back(ScoredJson(box));
      for (const float value : box.xyxy) entry["xyxy"].push_back(Shortest(value));
    }
  }

  // The GPU drops the anchors that score too little. That suits only heads whose anchors can be decoded
  // without their index, which YOLOX's cannot.
  void DescribeReduction(const Recipe& bound, const TensorInfo& output, const Transform& /*transform*/,
                         const RunOptions& options, PictureWork& work) const override {
    const DetectSettings& settings = Detector(bound);
    if (settings.head != Head::kYoloV8 && settings.head != Head::kYoloV5) return;
    if (bound.outputs.at(output.name).values != Values::kProbabilities) return;
    const bool fields_first = HasFieldsFirst(bound, output.name);
    const auto fields = static_cast<int>(output.shape[fields_first ? 1 : 2]);
    work.reduction = AnchorFilter{.anchors = static_cast<int>(output.shape[fields_first ? 2 : 1]),
                                  .fields = fields,
                                  .has_fields_first = fields_first,
                                  .first_score = kBoxFields,
                                  .scores = settings.head == Head::kYoloV5 ? 1 : fields - kBoxFields,
                                  .threshold = options.confidence.value_or(settings.confidence)};
  }

  void DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                     const RunOptions& options, Result& result) const override {
    const std::string& name = bound.outputs.begin()->first;
    if (!AllFinite(reduced.values<float>())) ThrowInvalid("{}", NotFinite(name));
    if (reduced.size() == 0) return;
    const Layout rows = Layout::Dense({1, reduced.shape()[0], reduced.shape()[1]});
    const Layout head =
        std::get<AnchorFilter>(work.reduction).has_fields_first ? rows.Transposed({0, 2, 1}) : rows;
    Decode(bound, {{name, Materialize(reduced, head)}}, options, result);
  }
};

}  // namespace

TaskParts DetectTask() { return {std::make_shared<DetectRunner>(), NewDetectScorer()}; }

}  // namespace assay
