// A whole task, to show what a new one needs: its model gives one number, and the result is "light" above
// `cut`.
#include <cmath>

#include "media/canvas.h"
#include "tasks/keys.h"
#include "tasks/result.h"
#include "tasks/scoring.h"

namespace assay {
namespace {

float Brightness(const NamedTensors& outputs) { return outputs.begin()->second.values<float>()[0]; }

class ToyRunner final : public TaskRunner {
  TaskTraits traits() const override { return {.has_classes = true}; }
  RecipeKeys keys() const override { return {.top = {"cut"}}; }
  std::any ReadSettings(const Setting& top) const override {
    return top["cut"] ? top["cut"].Probability() : 0.5F;
  }
  std::string FormatSettings(const Recipe& recipe) const override {
    return Format("cut = {}\n", std::any_cast<float>(recipe.settings));
  }
  OutputRecipe ReadOutput(const Setting& /*table*/, const Recipe& /*recipe*/) const override { return {}; }
  std::string FormatOutput(const OutputRecipe& /*output*/) const override { return {}; }

  void CheckShapes(const Recipe& /*bound*/, std::span<const TensorInfo> outputs) const override {
    if (outputs[0].shape.size() != 1) ThrowInvalid("a toy model gives one number for each picture");
  }

  void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& /*options*/,
              Result& result) const override {
    const int index = Brightness(outputs) > std::any_cast<float>(bound.settings) ? 1 : 0;
    result.classes = {{index, bound.labels.at(index), Brightness(outputs)}};
  }

  std::optional<std::string> CheckValues(const Recipe& /*bound*/,
                                         const NamedTensors& outputs) const override {
    return Brightness(outputs) <= 1 ? std::nullopt : std::optional<std::string>("the brightness is above 1");
  }

  void Draw(const Result& result, Picture& picture) const override {
    Fill({0, 0, 2, 2}, result.classes[0].index == 1 ? Rgb{0, 255, 0} : Rgb{255, 0, 0}, picture);
  }

  void AddJson(const Result& result, nlohmann::ordered_json& json) const override {
    json["shade"] = result.classes[0].label;
  }
};

class ToyAccuracy final : public Metric {
  double Score(const Labelled& truth, const Result& result) override {
    const double score = truth.index == result.classes[0].index ? 1 : 0;
    metrics_["accuracy"].Add(score);
    return score;
  }
};

class ToyScorer final : public TaskScorer {
  ScoringTraits traits() const override { return {"shades", "accuracy", "a folder for each shade"}; }

  Distance Compare(const Recipe& /*bound*/, const NamedTensors& expected,
                   const NamedTensors& actual) const override {
    return {std::abs(Brightness(expected) - Brightness(actual)), "the brightness differs"};
  }

  void AddDrop(const Recipe& bound, const NamedTensors& expected, const NamedTensors& actual,
               Mean& drop) const override {
    drop.Add(std::pow(Compare(bound, expected, actual).value, 2));
  }

  int CountClasses(const Recipe& /*bound*/, const Shape& /*output*/) const override { return 2; }
  DataSet ReadDataSet(const std::filesystem::path& path, const Classes& classes) const override {
    return ReadClassLabels(path, classes);
  }
  std::unique_ptr<Metric> NewMetric(const Recipe& /*bound*/) const override {
    return std::make_unique<ToyAccuracy>();
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): list.cc declares it.
TaskParts ToyTask() { return {std::make_shared<ToyRunner>(), std::make_shared<ToyScorer>()}; }

}  // namespace assay
