// What a task implements: a TaskRunner to run it, and a TaskScorer (tasks/scoring.h) to verify and evaluate
// it.
//
// Each task is a folder of src/tasks, and one line in list.inc. Code elsewhere asks these interfaces, or
// TaskTraits, and never which task it has.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>

#include "base/picture_work.h"
#include "tasks/recipe.h"

namespace assay {

class Setting;
class TaskScorer;

// The keys that a task's recipes may have, besides `task`, `labels`, `keep_tensors` and those that prepare a
// picture.
struct RecipeKeys {
  std::vector<std::string> top;
  std::vector<std::string> input;
  std::vector<std::string> output;
  std::vector<Feed> feeds;  // Besides a picture.
};

class TaskRunner {
 public:
  virtual ~TaskRunner() = default;

  virtual TaskTraits traits() const = 0;

  // The parser has refused every key that is not in keys(). Each Format function returns the TOML lines that
  // its Read function reads back. By default an output has the keys of ReadScoresOutput (tasks/keys.h).
  virtual RecipeKeys keys() const = 0;
  virtual std::any ReadSettings(const Setting& /*top*/) const { return {}; }
  virtual std::string FormatSettings(const Recipe& /*recipe*/) const { return {}; }
  virtual OutputRecipe ReadOutput(const Setting& table, const Recipe& recipe) const;
  virtual std::string FormatOutput(const OutputRecipe& output) const;

  // Does the work of BindRecipe. By default it binds one picture and one output, and calls CheckShapes.
  virtual void Bind(Recipe& recipe, std::span<const TensorInfo> inputs,
                    std::span<const TensorInfo> outputs) const;
  // Throws unless the outputs that the recipe names can be decoded. It is called again for each run, because
  // some shapes depend on the data.
  virtual void CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const = 0;

  // `outputs` are the ones that the recipe names, as finite floats. For Decode they hold one sample, and the
  // result has its task and transform already.
  virtual void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& options,
                      Result& result) const = 0;
  // Returns what is wrong if the values contradict the recipe, as when logits are read as probabilities.
  virtual std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const = 0;

  virtual void Draw(const Result& result, Picture& picture) const = 0;
  virtual void AddJson(const Result& result, nlohmann::ordered_json& json) const = 0;

  // Optional: a GPU can shrink a task's only output before it is downloaded. DescribeReduction sets
  // `work.reduction` if it can for this recipe, and DecodeReduced then takes the place of Decode.
  virtual void DescribeReduction(const Recipe& /*bound*/, const TensorInfo& /*output*/,
                                 const Transform& /*transform*/, const RunOptions& /*options*/,
                                 PictureWork& /*work*/) const {}
  virtual void DecodeReduced(const Recipe& /*bound*/, const PictureWork& /*work*/, const Tensor& /*reduced*/,
                             const RunOptions& /*options*/, Result& /*result*/) const {}
};

// What the function that list.inc names returns. A task that leaves its outputs undecoded has a null scorer.
struct TaskParts {
  TaskParts(std::shared_ptr<const TaskRunner> running, std::shared_ptr<const TaskScorer> scoring)
      : runner(std::move(running)), scorer(std::move(scoring)) {}

  std::shared_ptr<const TaskRunner> runner;
  std::shared_ptr<const TaskScorer> scorer;
};

// In the order of Task's values.
std::vector<std::string> TaskNames();
const TaskRunner& RunnerOf(Task task);
// Returns null unless there is a recipe, and its task decodes outputs into results.
const TaskScorer* ScorerOf(const Recipe* recipe);

}  // namespace assay
