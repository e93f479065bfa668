#include <algorithm>

#include "tasks/detect/heads.h"
#include "tasks/instances/instances.h"
#include "tasks/keys.h"
#include "tasks/result.h"

namespace assay {
namespace {

// Returns how many prototypes there are.
int CheckPrototypes(const Recipe& recipe, const TensorInfo& output) {
  const Shape& shape = output.shape;
  if (shape.size() != 4 || *std::min_element(shape.begin() + 1, shape.end()) < 1)
    ThrowInvalid(
        "output '{}' is {}, but prototypes are [batch, coefficients, height, width], of fixed lengths; is "
        "the task right?",
        output.name, ToString(shape));
  RequireGridLayout(recipe, output, "prototype");
  return static_cast<int>(GridOf(shape, recipe.outputs.at(output.name).layout).channels);
}

class InstancesRunner final : public DetectRunner {
  std::any ReadSettings(const Setting& top) const override { return ReadDerivedSettings(top); }

  OutputRecipe ReadOutput(const Setting& table, const Recipe& recipe) const override {
    table["multi_label"].AllowOnlyIf(false, R"(task = "detect")");
    OutputRecipe output = ReadScoresOutput(table, DetectorOutput(Detector(recipe).head));
    if (output.role != Role::kWhole && output.role != Role::kPrototypes)
      table["role"].Need(R"("prototypes")");
    return output;
  }

  void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
            std::span<const TensorInfo> outputs) const override {
    BindSolePicture(recipe, inputs);
    if (outputs.size() == 1)
      ThrowInvalid(
          R"(instances need boxes and prototypes, but the model's only output is '{}' {}: for one class at each pixel set task = "segment", and for boxes alone task = "detect")",
          outputs[0].name, ToString(outputs[0].shape));
    std::vector<TensorInfo> named =
        BindOutputs(recipe, outputs, 2, DetectorOutput(Detector(recipe).head), OutputsWithoutGrids(outputs));
    std::ranges::stable_sort(named, {}, [](const TensorInfo& output) { return output.shape.size(); });
    const auto& [head, prototypes] = std::tie(named[0], named[1]);
    recipe.outputs.at(head.name).role = Role::kWhole;
    OutputRecipe& own = recipe.outputs.at(prototypes.name);
    own = {.layout = own.layout, .values = Values::kProbabilities, .role = Role::kPrototypes};
    Detector(recipe).extras = CheckPrototypes(recipe, prototypes);
    Detector(recipe).extras_name =
        Format("the {} coefficients of '{}'", Detector(recipe).extras, prototypes.name);
    BindHead(recipe, head);
  }

  void CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const override {
    for (const TensorInfo& output : outputs) {
      if (output.name != PrototypesName(bound)) {
        CheckHeadShape(bound, output);
      } else if (CheckPrototypes(bound, output) != Detector(bound).extras) {
        ThrowInvalid("output '{}' is {}, but each box has {} coefficients", output.name,
                     ToString(output.shape), Detector(bound).extras);
      }
    }
  }

  // As in Ultralytics, an object without a pixel is left out.
  bool Complete(const Recipe& bound, const NamedTensors& outputs, const Transform& transform,
                Detection& detection) const override {
    const std::string& name = PrototypesName(bound);
    const Tensor& prototypes = outputs.at(name);
    detection.box.mask =
        DecodeInstanceMask(prototypes.values<float>(),
                           GridOf(prototypes.shape(), bound.outputs.at(name).layout), detection, transform);
    return detection.box.mask.runs.size() > 1;
  }

  void Draw(const Result& result, Picture& picture) const override {
    DrawInstanceMasks(result.boxes, picture);
    DetectRunner::Draw(result, picture);
  }

  void AddBoxJson(const Box& box, nlohmann::ordered_json& entry) const override {
    entry["rle"] = {{"size", {box.mask.height, box.mask.width}}, {"counts", EncodeRuns(box.mask)}};
  }
};

}  // namespace

const std::string& PrototypesName(const Recipe& bound) {
  return std::ranges::find(bound.outputs, Role::kPrototypes,
                           [](const auto& output) { return output.second.role; })
      ->first;
}

TaskParts InstancesTask() { return {std::make_shared<InstancesRunner>(), NewInstancesScorer()}; }

}  // namespace assay
