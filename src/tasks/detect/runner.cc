#include <algorithm>

#include "base/layout.h"
#include "tasks/decode.h"
#include "tasks/detect/draw.h"
#include "tasks/detect/heads.h"
#include "tasks/keys.h"
#include "tasks/result.h"
#include "tasks/scores.h"

namespace assay {
namespace {

DetectSettings ReadDetectSettings(const Setting& top) {
  DetectSettings settings;
  top["head"].Choose(settings.head);
  if (const Setting confidence = top["confidence"]) settings.confidence = confidence.Probability();
  if (const Setting iou = top["iou"]) settings.iou = iou.Probability();
  if (const Setting most = top["max_boxes"])
    settings.max_boxes = most.Whole(1, std::numeric_limits<int>::max());
  return settings;
}

bool MaySplit(Head head) { return head == Head::kCorners || head == Head::kDetr || head == Head::kDecoded; }

// Names the head that the outputs look like, where the recipe leaves it open which of several to decode.
void SuggestHead(const Recipe& recipe, std::span<const TensorInfo> outputs) {
  if (recipe.outputs.size() == 1 && !recipe.outputs.contains(kSoleTensor)) return;
  const auto count_of_rank = [&](size_t rank) {
    return std::ranges::count(outputs, rank, [](const TensorInfo& output) { return output.shape.size(); });
  };
  std::string_view advice;
  if (outputs.size() == 2 && count_of_rank(3) == 1 && count_of_rank(4) == 1)
    advice = R"(boxes and mask prototypes: set task = "instances")";
  const bool has_no_batch = count_of_rank(2) >= 1 && count_of_rank(1) == 2;  // As in torchvision.
  if (has_no_batch || (outputs.size() == 3 && count_of_rank(3) == 1 && count_of_rank(2) == 2))
    advice = R"(boxes, scores and labels: set task = "detect" and head = "decoded")";
  if (outputs.size() == 2 && count_of_rank(3) == 2)
    advice = R"(boxes and class scores: set task = "detect", and head = "detr" or "corners")";
  if (!advice.empty())
    ThrowInvalid(
        "this recipe decodes 1 output, but the model has {}, which look like {}; or write an [outputs.NAME] "
        "table for the one to decode",
        QuotedList(NamesOf(outputs)), advice);
}

}  // namespace

RecipeKeys DetectRunner::keys() const {
  return {.top = {"head", "confidence", "iou", "max_boxes"},
          .input = {"feed"},
          .output = {"layout", "values", "multi_label", "role", "units", "background", "box_format"},
          .feeds = {Feed::kPictureSize, Feed::kPictureMask}};
}

std::any DetectRunner::ReadSettings(const Setting& top) const { return ReadDetectSettings(top); }

DetectSettings DetectRunner::ReadDerivedSettings(const Setting& top) {
  DetectSettings settings = ReadDetectSettings(top);
  if (MaySplit(settings.head) || settings.head == Head::kYoloX)
    top["head"].Need(R"("ultralytics", "yolov8", "yolov5" or "end_to_end" for this task)");
  return settings;
}

std::string DetectRunner::FormatSettings(const Recipe& recipe) const {
  const DetectSettings& settings = Detector(recipe);
  return ChoiceLine("head", settings.head) + Format("confidence = {}\niou = {}\nmax_boxes = {}\n",
                                                    settings.confidence, settings.iou, settings.max_boxes);
}

OutputRecipe DetectRunner::ReadOutput(const Setting& table, const Recipe& recipe) const {
  const Head head = Detector(recipe).head;
  table["multi_label"].AllowOnlyIf(head == Head::kCorners || head == Head::kDetr,
                                   R"(head = "corners" or "detr")");
  table["role"].AllowOnlyIf(MaySplit(head), R"(head = "corners", "detr" or "decoded")");
  for (const char* key : {"units", "box_format"})
    table[key].AllowOnlyIf(head != Head::kYoloX, "a head other than yolox");
  OutputRecipe output = ReadScoresOutput(table, DetectorOutput(head));
  if (output.role == Role::kPrototypes || (output.role == Role::kLabels && head != Head::kDecoded))
    table["role"].Need(head == Head::kDecoded ? R"("boxes", "scores" or "labels")"
                                              : R"("boxes" or "scores")");
  return output;
}

std::string DetectRunner::FormatOutput(const OutputRecipe& output) const {
  OutputRecipe usual = DetectorOutput(Head::kYoloV8);
  if (output.role == Role::kBoxes) usual.values = output.values;
  if (output.role == Role::kScores) usual.units = output.units;
  return FormatScoresOutput(output, usual);
}

void DetectRunner::Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
                        std::span<const TensorInfo> outputs) const {
  BindSolePicture(recipe, inputs);
  if (HasFeed(recipe, Feed::kPictureSize) && SolePicture(recipe).fit != Fit::kStretch)
    ThrowInvalid(
        R"(a model that is told the picture's size scales its boxes by it, which is right only with fit = "stretch": set that)");
  const Head head = Detector(recipe).head;
  if (MaySplit(head) && (head != Head::kDetr || outputs.size() > 1)) {
    BindSplitHead(recipe, outputs);
    return;
  }
  SuggestHead(recipe, outputs);
  BindHead(recipe, BindOutputs(recipe, outputs, 1, DetectorOutput(head), OutputsWithoutGrids(outputs))[0]);
}

void DetectRunner::CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const {
  outputs.size() == 1 ? CheckHeadShape(bound, outputs[0]) : CheckSplitHeadShapes(bound, outputs);
}

void DetectRunner::Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& options,
                          Result& result) const {
  for (Detection& detection : DecodeBoxes(bound, outputs, result.transform, options)) {
    if (Complete(bound, outputs, result.transform, detection))
      result.boxes.push_back(std::move(detection.box));
  }
}

std::optional<std::string> DetectRunner::CheckValues(const Recipe& bound, const NamedTensors& outputs) const {
  return CheckDetectorValues(bound, outputs);
}

void DetectRunner::Draw(const Result& result, Picture& picture) const {
  DrawOutlines(result.boxes, picture);
  DrawLabels(result.boxes, picture);
}

void DetectRunner::AddJson(const Result& result, nlohmann::ordered_json& json) const {
  json["boxes"] = nlohmann::ordered_json::array();
  for (const Box& box : result.boxes) {
    nlohmann::ordered_json& entry = json["boxes"].emplace_back(ScoredJson(box));
    entry["xyxy"] = NumbersJson(box.xyxy);
    if (box.track) entry["track"] = *box.track;
    AddBoxJson(box, entry);
  }
}

// The GPU drops the anchors that score too little. That suits only heads whose anchors can be decoded
// without their index, which YOLOX's cannot.
void DetectRunner::DescribeReduction(const Recipe& bound, const TensorInfo& output,
                                     const Transform& /*transform*/, const RunOptions& options,
                                     PictureWork& work) const {
  const DetectSettings& settings = Detector(bound);
  if (settings.head != Head::kYoloV8 && settings.head != Head::kYoloV5) return;
  if (bound.outputs.at(output.name).values != Values::kProbabilities) return;
  const bool fields_first = HasFieldsFirst(bound, output.name);
  const auto fields = static_cast<int>(output.shape[fields_first ? 1 : 2]);
  work.reduction =
      AnchorFilter{.anchors = static_cast<int>(output.shape[fields_first ? 2 : 1]),
                   .fields = fields,
                   .has_fields_first = fields_first,
                   .first_score = kBoxFields,
                   .scores = settings.head == Head::kYoloV5 ? 1 : fields - kBoxFields - settings.extras,
                   .threshold = options.confidence.value_or(settings.confidence)};
}

void DetectRunner::DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                                 const RunOptions& options, Result& result) const {
  const std::string& name = bound.outputs.begin()->first;
  if (!AllFinite(reduced.values<float>())) ThrowInvalid("{}", NotFinite(name));
  if (reduced.size() == 0) return;
  const Layout rows = Layout::Dense({1, reduced.shape()[0], reduced.shape()[1]});
  const Layout head =
      std::get<AnchorFilter>(work.reduction).has_fields_first ? rows.Transposed({0, 2, 1}) : rows;
  Decode(bound, {{name, Materialize(reduced, head)}}, options, result);
}

TaskParts DetectTask() { return {std::make_shared<DetectRunner>(), std::make_shared<DetectScorer>()}; }

}  // namespace assay
