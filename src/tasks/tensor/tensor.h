// The tensor task: a picture is prepared, and the outputs come back as they are.
#pragma once

#include "tasks/result.h"
#include "tasks/task.h"

namespace assay {

// Other tasks that decode nothing derive from it.
class TensorRunner : public TaskRunner {
 public:
  TaskTraits traits() const override { return {.has_tensors = true}; }
  RecipeKeys keys() const override { return {.output = {"layout", "values", "threshold"}}; }
  void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
            std::span<const TensorInfo> outputs) const override;
  void CheckShapes(const Recipe& /*bound*/, std::span<const TensorInfo> /*outputs*/) const override {}
  void Decode(const Recipe& /*bound*/, const NamedTensors& /*outputs*/, const RunOptions& /*options*/,
              Result& /*result*/) const override {}
  std::optional<std::string> CheckValues(const Recipe& /*bound*/,
                                         const NamedTensors& /*outputs*/) const override {
    return {};
  }
  void Draw(const Result& /*result*/, Picture& /*picture*/) const override {}
  void AddJson(const Result& result, nlohmann::ordered_json& json) const override {
    AddTensorsJson(result, json);
  }
};

TaskParts TensorTask();

}  // namespace assay
