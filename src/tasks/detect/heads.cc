#include "tasks/detect/heads.h"

#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "tasks/scores.h"

namespace assay {
namespace {

constexpr int64_t kEndToEndFields = 6;
constexpr int64_t kEndToEndBoxes = 300;  // What Ultralytics exports by default.

std::string DescribeExtras(const Recipe& recipe) {
  const DetectSettings& settings = Detector(recipe);
  return settings.extras == 0 ? "" : Format(", with each row followed by {}", settings.extras_name);
}

// Ultralytics' other tasks add this many fields to a detector's.
std::string_view TaskWithExtras(int64_t extras) {
  if (extras == 1) return "obb";
  if (extras == 32) return "instances";
  return extras > 3 && (extras % 2 == 0 || extras % 3 == 0) ? "pose" : "";
}

// The lengths of the axes alone prove nothing: a small input has fewer anchors than a large
// vocabulary has classes. The evidence is the number of labels, and the number of anchors that the
// input's size implies.
Head ChooseUltralyticsHead(const Recipe& recipe, const TensorInfo& output) {
  const int64_t middle = output.shape[1];
  const int64_t last = output.shape[2];
  const int64_t others = kBoxFields + Detector(recipe).extras;  // A row's fields that are not scores.
  const int64_t end_to_end = kEndToEndFields + Detector(recipe).extras;
  const int64_t labels = std::ssize(recipe.labels);
  const Size size = InputSize(recipe);

  std::vector<Head> by_anchors;
  if (middle > others && !PyramidStrides(last, size).empty()) by_anchors.push_back(Head::kYoloV8);
  if (last > others + 1 && middle % 3 == 0 && !PyramidStrides(middle / 3, size).empty())
    by_anchors.push_back(Head::kYoloV5);
  if (last == end_to_end && (middle == kEndToEndBoxes || middle == kOpen) && by_anchors.empty())
    return Head::kEndToEnd;

  std::vector<Head> by_labels;
  if (labels > 0 && middle == others + labels) by_labels.push_back(Head::kYoloV8);
  if (labels > 0 && last == others + 1 + labels) by_labels.push_back(Head::kYoloV5);
  if (last == end_to_end && !IsAnchorCount(middle, size)) by_labels.push_back(Head::kEndToEnd);

  if (by_anchors.size() == 1 && (by_labels.size() != 1 || by_labels[0] == Head::kEndToEnd))
    return by_anchors[0];
  if (by_labels.size() == 1) return by_labels[0];
  ThrowInvalid(
      "output '{}' is {}; with {} and a {}x{} input, that does not single out one of Ultralytics' heads: "
      "yolov8 is [batch, 4 + classes, anchors], yolov5 [batch, anchors, 5 + classes], and end_to_end [batch, "
      "boxes, 6]{}. Give the right labels, or a recipe that names the head, such as head = \"yolox\"",
      output.name, ToString(output.shape), labels == 0 ? "no labels" : Counted(labels, "label"), size.height,
      size.width, DescribeExtras(recipe));
}

// Says so if the output would fit the labels as another task's. `classes` is what this task reads in it.
void CheckClassesOfTask(const Recipe& recipe, const TensorInfo& output, int64_t classes) {
  const DetectSettings& settings = Detector(recipe);
  const int64_t extras = classes + settings.extras - std::ssize(recipe.labels);
  const std::string_view task = extras == 0 ? "detect" : TaskWithExtras(extras);
  try {
    CheckClassCount(recipe, output, classes);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kFailedCheck || task.empty()) throw;
    if (task == NameOf(recipe.task))
      ThrowFailedCheck("{}. Or each row has {} extra values, and not {}", std::string_view(error.what()),
                       extras, settings.extras_name);
    ThrowFailedCheck(R"({}. Or the model's task is another: its shape fits task = "{}")",
                     std::string_view(error.what()), task);
  }
}

}  // namespace

void CheckClassCount(const Recipe& recipe, const TensorInfo& output, int64_t classes) {
  const std::optional<int> background = recipe.outputs.at(output.name).background;
  // A background that comes last shifts no label, so it needs none.
  if (background != classes - 1 || std::ssize(recipe.labels) != classes - 1)
    RequireLabelCount(recipe, output, classes);
  if (background && classes != kOpen && (*background >= classes || classes == 1)) {
    ThrowInvalid("background = {} must be one of at least two classes, but output '{}' {} has {}",
                 *background, output.name, ToString(output.shape), classes);
  }
}

void RequireThreeAxes(const TensorInfo& output) {
  if (output.shape.size() == 3) return;
  ThrowInvalid("output '{}' is {}, but a detector's outputs have 3 axes; is the task right?", output.name,
               ToString(output.shape));
}

void CheckHeadShape(const Recipe& bound, const TensorInfo& output) {
  RequireThreeAxes(output);
  const Head head = Detector(bound).head;
  const bool fields_first = HasFieldsFirst(bound, output.name);
  const int64_t fields = output.shape[fields_first ? 1 : 2];
  const int64_t anchors = output.shape[fields_first ? 2 : 1];
  const Size size = InputSize(bound);
  const auto refuse = [&](std::string_view wanted) {
    ThrowInvalid("output '{}' is {}, but the {} head is {}{}: check the recipe's {}", output.name,
                 ToString(output.shape), WordFor(head), wanted, DescribeExtras(bound),
                 std::string_view(Detector(bound).extras > 0 ? "task and its head" : "head"));
  };
  if (fields == kOpen) return;
  if (head == Head::kEndToEnd) {
    if (fields != kEndToEndFields + Detector(bound).extras) refuse("[batch, boxes, 6]");
    return;
  }

  const bool has_objectness = HasObjectness(head);
  const int64_t classes = fields - kBoxFields - Detector(bound).extras - (has_objectness ? 1 : 0);
  const bool swapped =
      classes != std::ssize(bound.labels) && IsAnchorCount(fields, size) && !IsAnchorCount(anchors, size);
  if (classes < 1 || swapped) {
    if (has_objectness) refuse("[batch, anchors, 5 + classes]");
    if (head == Head::kDetr) refuse("[batch, queries, 4 + classes]");
    refuse(R"([batch, 4 + classes, anchors], or with layout = "nhwc" [batch, anchors, 4 + classes])");
  }
  if (head == Head::kYoloX && anchors != kOpen && PyramidStrides(anchors, size).empty()) {
    refuse(Format("one anchor for each place at strides 8, 16 and 32 of the {}x{} input", size.height,
                  size.width));
  }
  CheckClassesOfTask(bound, output, classes);
}

OutputRecipe DetectorOutput(Head head) {
  if (head == Head::kDetr) return {.values = Values::kLogits, .units = Units::kFractions};
  return {.values = Values::kProbabilities};
}

std::vector<std::string> OutputsWithoutGrids(std::span<const TensorInfo> outputs) {
  std::vector<std::string> names;
  for (const TensorInfo& output : outputs) {
    if (outputs.size() == 1 || output.shape.size() != 5) names.push_back(output.name);
  }
  return names;
}

bool HasCenters(const Recipe& bound, const std::string& name) {
  const Head head = Detector(bound).head;
  const bool has_corners = (head == Head::kCorners || head == Head::kEndToEnd || head == Head::kDecoded) &&
                           !Detector(bound).is_rotated;
  return bound.outputs.at(name).box_format.value_or(has_corners ? BoxFormat::kCorners : BoxFormat::kCenter) ==
         BoxFormat::kCenter;
}

Point UnitOf(const Recipe& bound, const std::string& name, const Transform& transform) {
  const bool has_fractions = bound.outputs.at(name).units == Units::kFractions;
  if (!has_fractions && HasFeed(bound, Feed::kPictureSize))
    return {static_cast<float>(transform.scale_x), static_cast<float>(transform.scale_y)};
  if (!has_fractions) return {1, 1};
  // A model that is told where the padding is gives fractions of the picture alone.
  if (HasFeed(bound, Feed::kPictureMask))
    return {static_cast<float>(transform.picture_width * transform.scale_x),
            static_cast<float>(transform.picture_height * transform.scale_y)};
  return {static_cast<float>(transform.network_width), static_cast<float>(transform.network_height)};
}

bool HasFieldsFirst(const Recipe& recipe, const std::string& name) {
  return Detector(recipe).head == Head::kYoloV8 && recipe.outputs.at(name).layout == PictureLayout::kNchw;
}

std::vector<int> PyramidStrides(int64_t cells, Size input) {
  // The usual three levels; then with a coarser one, with a finer one, and the two of tiny models.
  const std::vector<std::vector<int>> pyramids = {{8, 16, 32}, {8, 16, 32, 64}, {4, 8, 16, 32}, {16, 32}};
  for (const std::vector<int>& strides : pyramids) {
    int64_t total = 0;
    for (const int stride : strides)
      total += int64_t{(input.height + stride - 1) / stride} * ((input.width + stride - 1) / stride);
    if (total == cells) return strides;
  }
  return {};
}

bool IsAnchorCount(int64_t count, Size input) {
  return !PyramidStrides(count, input).empty() ||
         (count % 3 == 0 && !PyramidStrides(count / 3, input).empty());
}

void BindHead(Recipe& recipe, const TensorInfo& output) {
  RequireThreeAxes(output);
  Head& head = Detector(recipe).head;
  OutputRecipe& own = recipe.outputs.at(output.name);
  if (head == Head::kUltralytics) head = ChooseUltralyticsHead(recipe, output);
  if (head == Head::kDetr) {
    own.role = Role::kWhole;
    own.box_format = own.box_format.value_or(BoxFormat::kCenter);
    own.multi_label = !own.background;
    // Newer exports of Ultralytics' RT-DETR choose each box's class themselves.
    if (output.shape[2] == kEndToEndFields && recipe.labels.size() != 2 && !recipe.labels.empty()) {
      head = Head::kEndToEnd;
      own = {.values = Values::kProbabilities, .units = own.units, .box_format = own.box_format};
    }
  }
  CheckHeadShape(recipe, output);
}

HeadOutputs SplitHead(const Recipe& bound, const NamedTensors& outputs, int64_t sample) {
  const Head kind = Detector(bound).head;
  HeadOutputs head;
  for (const auto& [name, output] : bound.outputs) {
    if (output.role == Role::kPrototypes) continue;
    const Tensor& tensor = outputs.at(name);
    const int64_t middle = tensor.shape()[1];
    const int64_t last = tensor.shape().size() > 2 ? tensor.shape()[2] : 1;
    const float* data = tensor.values<float>().data() + sample * middle * last;
    const AnchorTable table = HasFieldsFirst(bound, name) ? AnchorTable{data, last, middle, 1, last}
                                                          : AnchorTable{data, middle, last, last, 1};
    if (output.role == Role::kScores) std::tie(head.scores, head.scores_name) = std::tie(table, name);
    if (output.role == Role::kLabels) std::tie(head.indices, head.indices_name) = std::tie(table, name);
    if (output.role == Role::kBoxes) std::tie(head.boxes, head.boxes_name) = std::tie(table, name);
    if (output.role != Role::kWhole) continue;

    head.boxes_name = head.scores_name = head.indices_name = name;
    const int64_t end = table.fields - Detector(bound).extras;
    const int64_t objectness = HasObjectness(kind) ? 1 : 0;
    head.boxes = table.Fields(0, kBoxFields);
    head.objectness = table.Fields(kBoxFields, objectness);
    head.scores =
        table.Fields(kBoxFields + objectness, kind == Head::kEndToEnd ? 1 : end - kBoxFields - objectness);
    if (kind == Head::kEndToEnd) head.indices = table.Fields(kBoxFields + 1, 1);
    head.extras = table.Fields(end, Detector(bound).extras);
  }
  return head;
}

}  // namespace assay
