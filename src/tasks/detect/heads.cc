#include "tasks/detect/heads.h"

#include "base/error.h"
#include "base/text.h"
#include "tasks/scores.h"

namespace assay {
namespace {

constexpr int64_t kEndToEndFields = 6;
constexpr int64_t kEndToEndBoxes = 300;  // What Ultralytics exports by default.

// The lengths of the axes alone prove nothing: a small input has fewer anchors than a large
// vocabulary has classes. The evidence is the number of labels, and the number of anchors that the
// input's size implies.
Head ChooseUltralyticsHead(const Recipe& recipe, const TensorInfo& output) {
  const int64_t middle = output.shape[1];
  const int64_t last = output.shape[2];
  const int64_t labels = std::ssize(recipe.labels);
  const Size size = InputSize(recipe);

  std::vector<Head> by_anchors;
  if (middle > kBoxFields && !PyramidStrides(last, size).empty()) by_anchors.push_back(Head::kYoloV8);
  if (last > kBoxFields + 1 && middle % 3 == 0 && !PyramidStrides(middle / 3, size).empty())
    by_anchors.push_back(Head::kYoloV5);
  if (last == kEndToEndFields && (middle == kEndToEndBoxes || middle == kOpen) && by_anchors.empty())
    return Head::kEndToEnd;

  std::vector<Head> by_labels;
  if (labels > 0 && middle == kBoxFields + labels) by_labels.push_back(Head::kYoloV8);
  if (labels > 0 && last == kBoxFields + 1 + labels) by_labels.push_back(Head::kYoloV5);
  if (last == kEndToEndFields && !IsAnchorCount(middle, size)) by_labels.push_back(Head::kEndToEnd);

  if (by_anchors.size() == 1 && (by_labels.size() != 1 || by_labels[0] == Head::kEndToEnd))
    return by_anchors[0];
  if (by_labels.size() == 1) return by_labels[0];
  ThrowInvalid(
      "output '{}' is {}; with {} and a {}x{} input, that does not single out one of Ultralytics' heads: "
      "yolov8 is [batch, 4 + classes, anchors], yolov5 [batch, anchors, 5 + classes], and end_to_end [batch, "
      "boxes, 6]. Give the right labels, or a recipe that names the head, such as head = \"yolox\"",
      output.name, ToString(output.shape), labels == 0 ? "no labels" : Counted(labels, "label"), size.height,
      size.width);
}

void CheckClassCount(const Recipe& recipe, const TensorInfo& output, int64_t classes) {
  RequireLabelCount(recipe, output, classes);
  const std::optional<int> background = recipe.outputs.at(output.name).background;
  if (background && classes != kOpen && (*background >= classes || classes == 1)) {
    ThrowInvalid("background = {} must be one of at least two classes, but output '{}' {} has {}",
                 *background, output.name, ToString(output.shape), classes);
  }
}

void CheckSingleOutput(const Recipe& recipe, const TensorInfo& output) {
  const bool fields_first = HasFieldsFirst(recipe, output.name);
  const int64_t fields = output.shape[fields_first ? 1 : 2];
  const int64_t anchors = output.shape[fields_first ? 2 : 1];
  const Size size = InputSize(recipe);
  const auto refuse = [&](std::string_view wanted) {
    ThrowInvalid("output '{}' is {}, but the {} head is {}: check the recipe's head", output.name,
                 ToString(output.shape), WordFor(Detector(recipe).head), wanted);
  };
  if (fields == kOpen) return;
  if (Detector(recipe).head == Head::kEndToEnd) {
    if (fields != kEndToEndFields) refuse("[batch, boxes, 6]");
    return;
  }

  const int64_t classes = fields - kBoxFields - (Detector(recipe).head == Head::kYoloV8 ? 0 : 1);
  const bool swapped =
      classes != std::ssize(recipe.labels) && IsAnchorCount(fields, size) && !IsAnchorCount(anchors, size);
  if (classes < 1 || swapped) {
    if (Detector(recipe).head != Head::kYoloV8) refuse("[batch, anchors, 5 + classes]");
    refuse(R"([batch, 4 + classes, anchors], or with layout = "nhwc" [batch, anchors, 4 + classes])");
  }
  if (Detector(recipe).head == Head::kYoloX && anchors != kOpen && PyramidStrides(anchors, size).empty()) {
    refuse(Format("one anchor for each place at strides 8, 16 and 32 of the {}x{} input", size.height,
                  size.width));
  }
  CheckClassCount(recipe, output, classes);
}

bool AreCorners(const TensorInfo& boxes, const TensorInfo& scores) {
  const bool same_anchors =
      boxes.shape[1] == scores.shape[1] || boxes.shape[1] == kOpen || scores.shape[1] == kOpen;
  return same_anchors && boxes.shape[2] == kBoxFields && scores.shape[2] != 0;
}

void AssignRoles(Recipe& recipe, const TensorInfo& first, const TensorInfo& second) {
  OutputRecipe& of_first = recipe.outputs.at(first.name);
  OutputRecipe& of_second = recipe.outputs.at(second.name);
  bool in_order = of_first.role == Role::kBoxes || of_second.role == Role::kScores;
  if (of_first.role == of_second.role) {
    if (of_first.role != Role::kWhole || (AreCorners(first, second) && AreCorners(second, first))) {
      ThrowInvalid(R"(say which of '{}' and '{}' has role = "boxes", and which role = "scores")", first.name,
                   second.name);
    }
    in_order = first.shape[2] == kBoxFields;
  }
  OutputRecipe& boxes = in_order ? of_first : of_second;
  OutputRecipe& scores = in_order ? of_second : of_first;
  if (scores.units != Units::kPixels || boxes.background || boxes.multi_label ||
      boxes.values == Values::kLogits) {
    ThrowInvalid(
        "'units' belongs under the boxes, '{}'; 'values', 'multi_label' and 'background' belong under the "
        "scores, '{}'",
        (in_order ? first : second).name, (in_order ? second : first).name);
  }
  boxes.role = Role::kBoxes;
  scores.role = Role::kScores;
}

void RequireThreeAxes(std::span<const TensorInfo> outputs) {
  for (const TensorInfo& output : outputs) {
    if (output.shape.size() == 3) continue;
    ThrowInvalid("output '{}' is {}, but a detector's outputs have 3 axes; is the task right?", output.name,
                 ToString(output.shape));
  }
}

}  // namespace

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

void BindHead(Recipe& recipe, std::span<const TensorInfo> outputs) {
  RequireThreeAxes(outputs);
  if (Detector(recipe).head == Head::kCorners) AssignRoles(recipe, outputs[0], outputs[1]);
  if (Detector(recipe).head == Head::kUltralytics)
    Detector(recipe).head = ChooseUltralyticsHead(recipe, outputs[0]);
  CheckHeadShapes(recipe, outputs);
}

void CheckHeadShapes(const Recipe& bound, std::span<const TensorInfo> outputs) {
  RequireThreeAxes(outputs);
  if (Detector(bound).head != Head::kCorners) {
    CheckSingleOutput(bound, outputs[0]);
    return;
  }
  const bool in_order = bound.outputs.at(outputs[0].name).role == Role::kBoxes;
  const TensorInfo& boxes = outputs[in_order ? 0 : 1];
  const TensorInfo& scores = outputs[in_order ? 1 : 0];
  if (!AreCorners(boxes, scores)) {
    ThrowInvalid(
        "the boxes '{}' are {} and the scores '{}' are {}, but the corners head has [batch, anchors, 4] and "
        "[batch, anchors, classes]: check the recipe's head",
        boxes.name, ToString(boxes.shape), scores.name, ToString(scores.shape));
  }
  CheckClassCount(bound, scores, scores.shape[2]);
}

HeadOutputs SplitHead(const Recipe& bound, const NamedTensors& outputs, int64_t sample) {
  HeadOutputs head;
  for (const auto& [name, output] : bound.outputs) {
    const Tensor& tensor = outputs.at(name);
    const int64_t middle = tensor.shape()[1];
    const int64_t last = tensor.shape()[2];
    const float* data = tensor.values<float>().data() + sample * middle * last;
    const AnchorTable table = HasFieldsFirst(bound, name) ? AnchorTable{data, last, middle, 1, last}
                                                          : AnchorTable{data, middle, last, last, 1};
    if (output.role != Role::kScores) {
      head.boxes = table.Fields(0, kBoxFields);
      head.boxes_name = name;
    }
    if (output.role == Role::kBoxes) continue;
    head.scores_name = name;
    if (Detector(bound).head == Head::kCorners) {
      head.scores = table;
    } else if (Detector(bound).head == Head::kYoloV8) {
      head.scores = table.Fields(kBoxFields, table.fields - kBoxFields);
    } else if (Detector(bound).head == Head::kEndToEnd) {
      head.scores = table.Fields(kBoxFields, 1);
      head.indices = table.Fields(kBoxFields + 1, 1);
    } else {
      head.objectness = table.Fields(kBoxFields, 1);
      head.scores = table.Fields(kBoxFields + 1, table.fields - kBoxFields - 1);
    }
  }
  return head;
}

}  // namespace assay
