#include "tasks/decode.h"

#include <algorithm>

#include "base/element_type.h"
#include "base/error.h"
#include "base/text.h"
#include "preprocess/prepare.h"
#include "tasks/scores.h"
#include "tasks/task.h"

namespace assay {
namespace {

// Returns the outputs that the recipe decodes, as floats.
NamedTensors DecodedOutputs(const Recipe& bound, const NamedTensors& outputs) {
  NamedTensors floats;
  std::vector<TensorInfo> shapes;
  for (const auto& [name, output] : bound.outputs) {
    const auto found = outputs.find(name);
    if (found == outputs.end())
      ThrowInvalid("the recipe decodes '{}', but the outputs are {}", name, QuotedList(NamesOf(outputs)));
    floats[name] = WithBatchAxis(output, found->second).As(DataType::kFloat32);
    shapes.push_back({.name = name, .type = found->second.type(), .shape = floats[name].shape()});
  }
  Expect(!shapes.empty(), "the recipe is bound");
  RunnerOf(bound.task).CheckShapes(bound, shapes);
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

Tensor WithBatchAxis(const OutputRecipe& output, const Tensor& tensor) {
  const Shape& shape = tensor.shape();
  if (!output.is_squeezed) return tensor;
  if (output.role == Role::kBoxes && shape.size() == 2) return tensor.Reshaped({1, shape[0], shape[1]});
  return shape.size() < 2 ? tensor.Reshaped({1, tensor.size()}) : tensor;
}

std::string NotFinite(std::string_view output) {
  return Format(
      "output '{}' holds NaN or infinite values, so it cannot be decoded: `assay verify` with this input as "
      "--samples shows where they begin",
      output);
}

void ValidateOptions(const RunOptions& options) {
  if (options.top < 0) ThrowInvalid("top must be a number of classes, not {}", options.top);
  RequireFraction("confidence", options.confidence);
  RequireFraction("iou", options.iou);
  if (const auto wrong = std::ranges::find_if(options.classes, [](int index) { return index < 0; });
      wrong != options.classes.end())
    ThrowInvalid("classes are numbered from 0, so there is no class {}", *wrong);
}

Result DecodeResult(const Recipe& bound, const NamedTensors& outputs, const Transform& transform,
                    const RunOptions& options) {
  ValidateOptions(options);
  Result result = {.task = bound.task, .transform = transform};
  if (TraitsOf(bound.task).has_tensors || bound.keep_tensors.value_or(false)) result.tensors = outputs;
  if (ScorerOf(&bound) == nullptr) return result;

  const NamedTensors floats = DecodedOutputs(bound, outputs);
  for (const auto& [name, tensor] : floats) {
    if (tensor.shape()[0] == 1) continue;
    ThrowInvalid(
        "output '{}' is {} for one picture, but its first axis must be the batch: export the model so, or "
        "set task = \"tensor\"",
        name, ToString(tensor.shape()));
  }
  if (const auto problem = CheckFinite(floats)) ThrowInvalid("{}", *problem);
  RunnerOf(bound.task).Decode(bound, floats, options, result);
  return result;
}

std::optional<std::string> CheckOutputValues(const Recipe& bound, const NamedTensors& outputs) {
  if (ScorerOf(&bound) == nullptr) return std::nullopt;
  const NamedTensors floats = DecodedOutputs(bound, outputs);
  if (auto problem = CheckFinite(floats)) return problem;
  return RunnerOf(bound.task).CheckValues(bound, floats);
}

PictureWork DescribeWork(const Recipe& bound, std::span<const TensorInfo> outputs, PictureView picture,
                         const RunOptions& options, Transform& transform) {
  PictureWork work = {DescribePreparation(picture, SolePicture(bound), transform)};
  if (bound.outputs.size() != 1 || bound.keep_tensors.value_or(false)) return work;
  const auto output = std::ranges::find(outputs, bound.outputs.begin()->first, &TensorInfo::name);
  work.output = output - outputs.begin();
  if (IsFloat(output->type) && output->shape.size() >= 3 &&
      std::count(output->shape.begin() + 1, output->shape.end(), kOpen) == 0)
    RunnerOf(bound.task).DescribeReduction(bound, *output, transform, options, work);
  return work;
}

Result DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                     const Transform& transform, const RunOptions& options) {
  Result result = {.task = bound.task, .transform = transform};
  RunnerOf(bound.task).DecodeReduced(bound, work, reduced, options, result);
  return result;
}

}  // namespace assay
