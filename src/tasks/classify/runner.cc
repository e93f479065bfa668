#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "media/canvas.h"
#include "tasks/classify/classify.h"
#include "tasks/keys.h"
#include "tasks/result.h"
#include "tasks/scores.h"

namespace assay {
namespace {

// A head of one logit is often squeezed to [batch].
int64_t ClassCount(const Shape& shape) {
  int64_t classes = 1;
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    if (shape[axis] == kOpen) return kOpen;
    classes *= shape[axis];
  }
  return classes;
}

// A single score is the second class's where there are two labels.
std::vector<ClassScore> DecodeClasses(const Recipe& bound, const Tensor& scores, int top) {
  const std::span<const float> raw = scores.values<float>();
  std::vector<float> probabilities(raw.begin(), raw.end());
  ToProbabilities(bound.outputs.begin()->second, probabilities);
  if (raw.size() == 1 && bound.labels.size() == 2) probabilities = {1 - probabilities[0], probabilities[0]};

  // Logits still tell classes apart where their probabilities have rounded to the same 0 or 1.
  const std::span<const float> keys = raw.size() == probabilities.size() ? raw : probabilities;
  std::vector<int> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  const ptrdiff_t count =
      top == kAllClasses ? std::ssize(order) : std::min<ptrdiff_t>(top, std::ssize(order));
  std::partial_sort(order.begin(), order.begin() + count, order.end(),
                    [&](int a, int b) { return keys[a] != keys[b] ? keys[a] > keys[b] : a < b; });

  std::vector<ClassScore> classes;
  for (const int index : std::span(order).first(count)) {
    classes.push_back({.index = index, .label = LabelOf(bound.labels, index), .score = probabilities[index]});
  }
  return classes;
}

class ClassifyRunner final : public TaskRunner {
  TaskTraits traits() const override { return {.has_classes = true}; }
  RecipeKeys keys() const override { return {.output = {"layout", "values", "threshold", "multi_label"}}; }

  // squeeze() leaves [classes] of one picture, where a head of one logit has [batch].
  void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
            std::span<const TensorInfo> outputs) const override {
    BindSolePicture(recipe, inputs);
    std::vector<TensorInfo> named = BindOutputs(recipe, outputs);
    Shape& shape = named[0].shape;
    const bool is_squeezed =
        shape.empty() || (shape.size() == 1 && shape[0] != kOpen && shape[0] != inputs[0].shape[0]);
    recipe.outputs.begin()->second.is_squeezed = is_squeezed;
    if (is_squeezed) shape.insert(shape.begin(), 1);
    CheckShapes(recipe, named);
  }

  void CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const override {
    const TensorInfo& output = outputs[0];
    const Shape& shape = output.shape;
    const auto is_long = [](int64_t length) { return length != 1; };
    if (shape.empty() || ClassCount(shape) == 0 ||
        std::count_if(shape.begin() + 1, shape.end(), is_long) > 1) {
      ThrowInvalid("output '{}' is {}, but a classifier gives [batch, classes]; is the task right?",
                   output.name, ToString(shape));
    }
    if (ClassCount(shape) == 1 && bound.labels.size() == 2) return;
    RequireLabelCount(bound, output, ClassCount(shape));
  }

  void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& options,
              Result& result) const override {
    result.classes = DecodeClasses(bound, outputs.begin()->second, options.top);
  }

  std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const override {
    const auto& [name, scores] = *outputs.begin();
    return CheckClassScores(name, bound.outputs.at(name), scores.values<float>(), ClassCount(scores.shape()));
  }

  void Draw(const Result& result, Picture& picture) const override {
    constexpr size_t kMostLines = 5;
    Font font(TextSize(picture));
    int top = 0;
    for (const ClassScore& entry :
         std::span(result.classes).first(std::min(result.classes.size(), kMostLines))) {
      DrawTag(font, Format("{:.2f} {}", entry.score, entry.label), 0, top, kBlack, picture);
      top += font.line_height();
    }
  }

  void AddJson(const Result& result, nlohmann::ordered_json& json) const override {
    json["classes"] = nlohmann::ordered_json::array();
    for (const ClassScore& one : result.classes) json["classes"].push_back(ScoredJson(one));
  }
};

}  // namespace

TaskParts ClassifyTask() { return {std::make_shared<ClassifyRunner>(), NewClassifyScorer()}; }

}  // namespace assay
