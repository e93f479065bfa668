#include "tasks/decode.h"

#include "base/error.h"
#include "base/text.h"
#include "tasks/classify/runner.h"
#include "tasks/detect/boxes.h"
#include "tasks/detect/head_values.h"
#include "tasks/detect/heads.h"
#include "tasks/scores.h"
#include "tasks/segment/masks.h"

namespace assay {
namespace {

// The outputs that the recipe decodes, as floats. Their shapes are checked again, because those
// that depend on the data were open when the recipe was bound.
NamedTensors DecodedOutputs(const Recipe& bound, const NamedTensors& outputs) {
  NamedTensors floats;
  std::vector<TensorInfo> shapes;
  for (const auto& [name, output] : bound.outputs) {
    const auto found = outputs.find(name);
    if (found == outputs.end())
      ThrowInvalid("the recipe decodes '{}', but the outputs are {}", name, QuotedList(NamesOf(outputs)));
    shapes.push_back({.name = name, .type = found->second.type(), .shape = found->second.shape()});
    floats[name] = found->second.As(DataType::kFloat32);
  }
  Expect(!shapes.empty(), "the recipe is bound");
  if (bound.task == Task::kClassify) CheckClassifierShape(bound, shapes.front());
  if (bound.task == Task::kDetect) CheckHeadShapes(bound, shapes);
  if (bound.task == Task::kSegment) CheckSegmenterShape(bound, shapes.front());
  return floats;
}

std::optional<std::string> CheckFinite(const NamedTensors& floats) {
  for (const auto& [name, tensor] : floats) {
    if (!AllFinite(tensor.values<float>())) return NotFinite(name);
  }
  return std::nullopt;
}

void RequireFraction(std::string_view name, std::optional<float> value) {
  if (value && !(*value >= 0 && *value <= 1)) ThrowInvalid("{} must be from 0 to 1, not {}", name, *value);
}

}  // namespace

std::string NotFinite(std::string_view output) {
  return Format(
      "output '{}' holds NaN or infinite values, so it cannot be decoded: `assay verify` with this input "
      "as --samples shows where they begin",
      output);
}

void ValidateOptions(const RunOptions& options) {
  if (options.top < 0) ThrowInvalid("top must be a number of classes, not {}", options.top);
  RequireFraction("confidence", options.confidence);
  RequireFraction("iou", options.iou);
}

Result DecodeResult(const Recipe& bound, const NamedTensors& outputs, const Transform& transform,
                    const RunOptions& options) {
  ValidateOptions(options);
  if (bound.task == Task::kTensor) return {.task = Task::kTensor, .tensors = outputs, .transform = transform};

  const NamedTensors floats = DecodedOutputs(bound, outputs);
  for (const auto& [name, tensor] : floats) {
    if (tensor.shape()[0] == 1) continue;
    ThrowInvalid(
        "output '{}' is {} for one picture, but its first axis must be the batch: export the model so, or "
        "set task = \"tensor\"",
        name, ToString(tensor.shape()));
  }
  if (const auto problem = CheckFinite(floats)) ThrowInvalid("{}", *problem);

  const Tensor& first = floats.begin()->second;
  Result result = {.task = bound.task, .transform = transform};
  if (bound.task == Task::kClassify) result.classes = DecodeClasses(bound, first, options.top);
  if (bound.task == Task::kDetect) result.boxes = DecodeBoxes(bound, floats, transform, options);
  if (bound.task == Task::kSegment) result.mask = DecodeMask(bound, first, transform, options.confidence);
  return result;
}

std::optional<std::string> CheckOutputValues(const Recipe& bound, const NamedTensors& outputs) {
  if (bound.task == Task::kTensor) return std::nullopt;
  const NamedTensors floats = DecodedOutputs(bound, outputs);
  if (auto problem = CheckFinite(floats)) return problem;
  if (bound.task == Task::kDetect) return CheckDetectorValues(bound, floats);
  const Tensor& scores = floats.begin()->second;
  return bound.task == Task::kClassify ? CheckClassifierValues(bound, scores)
                                       : CheckSegmenterValues(bound, scores);
}

}  // namespace assay
