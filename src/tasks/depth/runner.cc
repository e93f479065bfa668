#include <algorithm>

#include "tasks/depth/depth.h"
#include "tasks/keys.h"
#include "tasks/scores.h"

namespace assay {
namespace {

class DepthRunner final : public TaskRunner {
  TaskTraits traits() const override { return {.has_depth = true}; }
  RecipeKeys keys() const override { return {.top = {"depth", "interpolation"}, .output = {"layout"}}; }

  std::any ReadSettings(const Setting& top) const override {
    DepthSettings settings;
    top["depth"].Choose(settings.kind);
    top["interpolation"].Choose(settings.resize);
    return settings;
  }
  std::string FormatSettings(const Recipe& recipe) const override {
    return ChoiceLine("depth", DepthOf(recipe).kind) + ChoiceLine("interpolation", DepthOf(recipe).resize);
  }
  std::string FormatOutput(const OutputRecipe& output) const override {
    return ChoiceLine("layout", output.layout);
  }

  void CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const override {
    const TensorInfo& output = outputs[0];
    const Shape& shape = output.shape;
    const bool is_grid = (shape.size() == 3 || shape.size() == 4) && std::ranges::count(shape, 0) == 0;
    if (is_grid && std::count(shape.begin() + 1, shape.end(), kOpen) > 0) return;
    if (is_grid) RequireGridLayout(bound, output, "depth map");
    if (!is_grid || GridOf(shape, bound.outputs.at(output.name).layout).channels != 1)
      ThrowInvalid(
          "output '{}' is {}, but a depth map is [batch, height, width], or has one channel too; is the task "
          "right?",
          output.name, ToString(shape));
  }

  void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& /*options*/,
              Result& result) const override {
    result.depth = DecodeDepth(bound, outputs.begin()->second, result.transform);
  }

  // A linear last layer may dip below 0 here and there.
  std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const override {
    const auto& [name, tensor] = *outputs.begin();
    const int64_t negative =
        std::ranges::count_if(tensor.values<float>(), [](float value) { return value < 0; });
    if (DepthOf(bound).kind != DepthKind::kMetric || 4 * negative <= tensor.size()) return std::nullopt;
    return Format(
        R"({:.0f}% of '{}' is below 0, which no distance is: if it is right only up to a scale and a shift, set depth = "relative" or "inverse")",
        100 * static_cast<double>(negative) / static_cast<double>(tensor.size()), name);
  }

  void Draw(const Result& result, Picture& picture) const override { DrawDepth(result.depth, picture); }

  // The map is too large for a line of JSON, so each front end hands it over as an .npy file.
  void AddJson(const Result& /*result*/, nlohmann::ordered_json& /*json*/) const override {}
};

}  // namespace

TaskParts DepthTask() { return {std::make_shared<DepthRunner>(), NewDepthScorer()}; }

}  // namespace assay
