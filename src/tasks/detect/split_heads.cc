// The heads whose boxes and scores are outputs of their own: corners, detr and decoded.
#include <algorithm>

#include "base/element_type.h"
#include "base/error.h"
#include "base/text.h"
#include "tasks/detect/heads.h"
#include "tasks/keys.h"

namespace assay {
namespace {

bool AreAsMany(int64_t a, int64_t b) { return a == b || a == kOpen || b == kOpen; }

bool AreBoxesAndScores(const TensorInfo& boxes, const TensorInfo& scores) {
  return AreAsMany(boxes.shape[1], scores.shape[1]) && boxes.shape[2] == kBoxFields && scores.shape[2] != 0;
}

// Returns the boxes, and then the scores.
std::pair<TensorInfo, TensorInfo> AssignTwoRoles(Recipe& recipe, const TensorInfo& first,
                                                 const TensorInfo& second) {
  OutputRecipe& of_first = recipe.outputs.at(first.name);
  OutputRecipe& of_second = recipe.outputs.at(second.name);
  bool in_order = of_first.role == Role::kBoxes || of_second.role == Role::kScores;
  if (of_first.role == of_second.role) {
    if (of_first.role != Role::kWhole ||
        (AreBoxesAndScores(first, second) && AreBoxesAndScores(second, first))) {
      ThrowInvalid(R"(say which of '{}' and '{}' has role = "boxes", and which role = "scores")", first.name,
                   second.name);
    }
    in_order = first.shape[2] == kBoxFields;
  }
  (in_order ? of_first : of_second).role = Role::kBoxes;
  (in_order ? of_second : of_first).role = Role::kScores;
  return in_order ? std::pair(first, second) : std::pair(second, first);
}

void RequireKeysInPlace(const Recipe& recipe, const std::string& boxes_name, const std::string& scores_name) {
  const OutputRecipe& boxes = recipe.outputs.at(boxes_name);
  const OutputRecipe& scores = recipe.outputs.at(scores_name);
  const OutputRecipe usual = DetectorOutput(Detector(recipe).head);
  if (scores.units == usual.units && !scores.box_format && !boxes.background && !boxes.multi_label &&
      boxes.values == usual.values)
    return;
  ThrowInvalid(
      "'units' belongs under the boxes, '{}'; 'values', 'multi_label' and 'background' belong under the "
      "scores, '{}'",
      boxes_name, scores_name);
}

// Leaves each output only the keys of its role, so that one [output] table can serve them all.
void KeepOwnKeys(Recipe& recipe) {
  for (auto& [name, output] : recipe.outputs) {
    OutputRecipe own = DetectorOutput(Detector(recipe).head);
    own.role = output.role;
    own.is_squeezed = output.is_squeezed;
    if (output.role == Role::kBoxes)
      std::tie(own.units, own.box_format) = std::tie(output.units, output.box_format);
    if (output.role == Role::kScores)
      std::tie(own.values, own.multi_label, own.background) =
          std::tie(output.values, output.multi_label, output.background);
    output = own;
  }
}

// One label too few shows a last class for no object. Nothing else in the shapes tells the two kinds apart.
void SettleDetrScores(Recipe& recipe, const TensorInfo& tensor) {
  OutputRecipe& scores = recipe.outputs.at(tensor.name);
  if (scores.background || scores.multi_label || scores.values == Values::kProbabilities) return;
  const int64_t last = tensor.shape[2] - 1;
  if (recipe.labels.empty() || std::ssize(recipe.labels) != last) {
    ThrowInvalid(
        "say how to read the logits '{}' {}: with background = {} as a softmax whose last class is no "
        "object, as in "
        "DETR, or with multi_label = true as sigmoids, as in RT-DETR and D-FINE",
        tensor.name, ToString(tensor.shape), last);
  }
  scores.background = static_cast<int>(last);
}

void BindTwoOutputs(Recipe& recipe, std::span<const TensorInfo> outputs) {
  const bool is_detr = Detector(recipe).head == Head::kDetr;
  const bool has_one_table = recipe.outputs.contains(kSoleTensor);
  std::optional<std::vector<std::string>> candidates;
  // An export of transformers' DETR may give its hidden states too.
  if (is_detr && std::ranges::count(outputs, "logits", &TensorInfo::name) +
                         std::ranges::count(outputs, "pred_boxes", &TensorInfo::name) ==
                     2)
    candidates = {std::string("logits"), std::string("pred_boxes")};
  const std::vector<TensorInfo> named =
      BindOutputs(recipe, outputs, 2, DetectorOutput(Detector(recipe).head), candidates);
  std::ranges::for_each(named, RequireThreeAxes);
  const auto [boxes, scores] = AssignTwoRoles(recipe, named[0], named[1]);
  if (!is_detr || !has_one_table) RequireKeysInPlace(recipe, boxes.name, scores.name);
  KeepOwnKeys(recipe);
  if (is_detr) SettleDetrScores(recipe, scores);
  CheckSplitHeadShapes(recipe, named);
}

Role RoleByShape(const TensorInfo& output, bool has_batch) {
  const size_t rank = output.shape.size() + (has_batch ? 0 : 1);
  if (rank == 3 && output.shape.back() == kBoxFields) return Role::kBoxes;
  if (rank != 2 && (rank != 3 || output.shape.back() != 1)) return Role::kWhole;
  return IsFloat(output.type) ? Role::kScores : Role::kLabels;
}

void BindDecodedOutputs(Recipe& recipe, std::span<const TensorInfo> outputs) {
  // torchvision's detectors give one picture's boxes, with no batch axis.
  const bool has_batch =
      std::ranges::none_of(outputs,
                           [](const TensorInfo& one) {
                             return one.shape.size() == 2 && one.shape[1] == kBoxFields && IsFloat(one.type);
                           }) ||
      std::ranges::any_of(outputs, [](const TensorInfo& one) {
        return one.shape.size() == 3 && one.shape.back() == kBoxFields;
      });
  const bool has_one_table = recipe.outputs.contains(kSoleTensor);
  std::vector<std::string> candidates;
  for (const TensorInfo& output : outputs) {
    const bool is_count = has_batch && output.shape.size() == 2 && output.shape[1] == 1;
    if (outputs.size() == 3 || (RoleByShape(output, has_batch) != Role::kWhole && !is_count))
      candidates.push_back(output.name);
  }
  std::vector<TensorInfo> named = BindOutputs(recipe, outputs, 3, DetectorOutput(Head::kDecoded), candidates);
  std::map<Role, std::string> names;
  for (TensorInfo& tensor : named) {
    OutputRecipe& output = recipe.outputs.at(tensor.name);
    if (output.role == Role::kWhole) output.role = RoleByShape(tensor, has_batch);
    names[output.role] = tensor.name;
    output.is_squeezed = !has_batch;
    if (!has_batch) tensor.shape.insert(tensor.shape.begin(), 1);
  }
  if (!names.contains(Role::kBoxes) || !names.contains(Role::kScores) || !names.contains(Role::kLabels)) {
    ThrowInvalid(
        R"(their types and shapes do not tell {} apart: give one role = "boxes", one role = "scores" and one role = "labels")",
        QuotedList(NamesOf(named)));
  }
  if (!has_one_table) RequireKeysInPlace(recipe, names[Role::kBoxes], names[Role::kScores]);
  KeepOwnKeys(recipe);
  CheckSplitHeadShapes(recipe, named);
}

}  // namespace

void BindSplitHead(Recipe& recipe, std::span<const TensorInfo> outputs) {
  Detector(recipe).head == Head::kDecoded ? BindDecodedOutputs(recipe, outputs)
                                          : BindTwoOutputs(recipe, outputs);
}

void CheckSplitHeadShapes(const Recipe& bound, std::span<const TensorInfo> outputs) {
  const Head head = Detector(bound).head;
  const auto is_boxes = [&](const TensorInfo& output) {
    return bound.outputs.at(output.name).role == Role::kBoxes;
  };
  const TensorInfo& boxes = *std::ranges::find_if(outputs, is_boxes);
  RequireThreeAxes(boxes);
  for (const TensorInfo& other : outputs) {
    if (is_boxes(other)) continue;
    TensorInfo table = other;
    if (head == Head::kDecoded && table.shape.size() == 2) table.shape.push_back(1);
    RequireThreeAxes(table);
    if (!AreBoxesAndScores(boxes, table) || (head == Head::kDecoded && table.shape[2] != 1)) {
      ThrowInvalid(
          "the boxes '{}' are {} and the {} '{}' are {}, but the {} head has [batch, anchors, 4] and [batch, "
          "anchors{}]: check the recipe's head",
          boxes.name, ToString(boxes.shape), WordFor(bound.outputs.at(other.name).role), other.name,
          ToString(other.shape), WordFor(head), std::string_view(head == Head::kDecoded ? "" : ", classes"));
    }
    if (head != Head::kDecoded) CheckClassCount(bound, other, other.shape[2]);
  }
}

}  // namespace assay
