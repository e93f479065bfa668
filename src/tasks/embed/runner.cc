#include <algorithm>
#include <cmath>

#include "base/npz.h"
#include "media/canvas.h"
#include "tasks/embed/embed.h"
#include "tasks/keys.h"
#include "tasks/result.h"
#include "tasks/scores.h"

namespace assay {
namespace {

bool Normalizes(const Recipe& recipe) { return std::any_cast<bool>(recipe.settings); }

class EmbedRunner final : public TaskRunner {
  TaskTraits traits() const override { return {.has_embedding = true}; }
  RecipeKeys keys() const override { return {.top = {"normalize"}}; }
  std::any ReadSettings(const Setting& top) const override {
    return !top["normalize"] || top["normalize"].Flag();
  }
  std::string FormatSettings(const Recipe& recipe) const override {
    return Format("normalize = {}\n", Normalizes(recipe));
  }
  std::string FormatOutput(const OutputRecipe& /*output*/) const override { return {}; }

  void CheckShapes(const Recipe& /*bound*/, std::span<const TensorInfo> outputs) const override {
    const Shape& shape = outputs[0].shape;
    const auto is_long = [](int64_t length) { return length != 1; };
    if (shape.size() >= 2 && std::count_if(shape.begin() + 1, shape.end(), is_long) == 1 &&
        std::ranges::count(shape, 0) == 0)
      return;
    ThrowInvalid(
        "output '{}' is {}, but an embedding is [batch, length]: name the model's pooled output under "
        "[outputs.NAME], or check the task",
        outputs[0].name, ToString(shape));
  }

  void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& /*options*/,
              Result& result) const override {
    const std::span<const float> values = outputs.begin()->second.values<float>();
    result.embedding = Normalizes(bound) ? UnitVector(values) : std::vector(values.begin(), values.end());
  }

  std::optional<std::string> CheckValues(const Recipe& /*bound*/,
                                         const NamedTensors& outputs) const override {
    const auto& [name, tensor] = *outputs.begin();
    if (!CheckClassScores(name, {}, tensor.values<float>(), tensor.size() / tensor.shape()[0]))
      return std::nullopt;
    return Format(
        R"(the values in '{}' always add up to 1, so they are a classifier's probabilities: set task = "classify", or export the layer before)",
        name);
  }

  // The values as coloured stripes along the bottom. Pictures that the model finds alike have alike stripes.
  void Draw(const Result& result, Picture& picture) const override {
    const std::vector<float> unit = UnitVector(result.embedding);
    if (unit.empty()) return;
    const float contrast = std::sqrt(static_cast<float>(unit.size())) / 5;
    for (int x = 0; x < picture.width; ++x) {
      const float value = unit[x * unit.size() / picture.width];
      Fill({x, picture.height - (2 * TextSize(picture)), x + 1, picture.height},
           ColorOfShare(std::fmin(std::fmax(0.5F + (contrast * value), 0.0F), 1.0F)), picture);
    }
  }

  void AddJson(const Result& result, nlohmann::ordered_json& json) const override {
    json["embedding"] = NumbersJson(result.embedding);
  }
};

}  // namespace

std::vector<float> UnitVector(std::span<const float> values) {
  double squares = 0;
  for (const double value : values) squares += value * value;
  const double length = squares > 0 ? std::sqrt(squares) : 1;
  std::vector<float> unit;
  unit.reserve(values.size());
  for (const float value : values) unit.push_back(static_cast<float>(value / length));
  return unit;
}

void WriteEmbeddings(const std::filesystem::path& path, std::span<const std::string> names,
                     std::span<const float> rows) {
  if (names.empty() || rows.size() % names.size() != 0)
    ThrowInvalid("{} values are not one embedding for each of {} names", rows.size(), names.size());
  const Shape shape = {std::ssize(names), std::ssize(rows) / std::ssize(names)};
  WriteNpzWithTexts(path, "embeddings", Tensor::FromBytes(DataType::kFloat32, shape, std::as_bytes(rows)),
                    "files", names);
}

TaskParts EmbedTask() { return {std::make_shared<EmbedRunner>(), NewEmbedScorer()}; }

}  // namespace assay
