// A wrong recipe gives the model and the engine the same wrong input, so no comparison of the two sees it.
#include <algorithm>

#include "base/difference.h"
#include "base/text.h"
#include "tasks/decode.h"
#include "tasks/prepare.h"
#include "tasks/result_distance.h"
#include "tasks/variants.h"
#include "verify/checks.h"
#include "verify/output_error.h"
#include "verify/scaling.h"
#include "verify/tracing.h"

namespace assay {
namespace {

// Resizing and averaging keep probabilities what they are.
const Node* LastOperator(const Graph& graph, ValueId value) {
  const Node* node = SourceOf(graph, value);
  while (node != nullptr && (node->op == "Resize" || node->op == "Upsample"))
    node = SourceOf(graph, node->inputs[0]);
  return node;
}

std::optional<Finding> AgainstLastOperator(const Subject& subject, const std::string& name,
                                           const OutputRecipe& output) {
  const Node* last = LastOperator(subject.fixed, subject.fixed.Find(name));
  if (output.values == Values::kLogits && output.role != Role::kBoxes && MakesProbabilities(last)) {
    return Fail(
        R"('{}' comes from {}, so it holds probabilities, but the recipe reads it as logits: set values = "probabilities")",
        name, last->Describe());
  }
  if (output.values == Values::kProbabilities && subject.recipe.value().task != Task::kDetect &&
      last != nullptr && IsHeavy(*last)) {
    return Warn(
        R"('{}' comes straight from {}, with no sigmoid or softmax: if it holds logits, set values = "logits")",
        name, last->Describe());
  }
  return std::nullopt;
}

void CheckOutputs(Trial& trial, const Recipe& recipe, Findings& findings) {
  for (const auto& [name, output] : recipe.outputs) {
    if (const auto finding = AgainstLastOperator(trial.subject, name, output))
      findings.push_back(finding->About(name));
  }
  if (std::ranges::count(findings, CheckStatus::kFail, &Finding::status) > 0) return;
  for (const NamedTensors& outputs : trial.reference.answers()) {
    if (const auto problem = CheckOutputValues(recipe, outputs)) {
      findings.push_back(Fail("{}", *problem).About(recipe.outputs.begin()->first));
      return;
    }
  }
}

// In pixel levels.
double Mismatch(const Subject& subject, const Sample& sample, const InputRecipe& recipe) {
  const double level = Normalize(1, recipe, 0) - Normalize(0, recipe, 0);
  return LargestDifference(sample.recorded_input.value(), PrepareAgain(subject, sample, recipe)) / level;
}

// Other float arithmetic, or FP16, stays well below half a level.
constexpr double kSameLevel = 0.25;

// Mistakes often come in pairs, such as OpenCV's filter with its colour order.
std::optional<std::string> FindSettings(const Subject& subject, const Sample& sample,
                                        const InputRecipe& recipe) {
  const std::vector<RecipeVariant> variants = SingleVariants(recipe);
  for (const RecipeVariant& variant : variants) {
    if (Mismatch(subject, sample, variant.input) <= kSameLevel) return variant.settings;
  }
  for (const RecipeVariant& first : variants) {
    for (const RecipeVariant& second : SingleVariants(first.input)) {
      if (Mismatch(subject, sample, second.input) <= kSameLevel)
        return Format("{}, and {}", first.settings, second.settings);
    }
  }
  return std::nullopt;
}

Finding AgainstRecordedTransform(const Trial& trial, const std::string& input, const InputRecipe& recipe) {
  for (const Sample& sample : trial.samples.items) {
    const double levels = Mismatch(trial.subject, sample, recipe);
    if (levels <= kSameLevel) continue;
    const std::optional<std::string> settings = FindSettings(trial.subject, sample, recipe);
    return Fail("for {}, the recipe's '{}' differs from the recorded one by up to {:.3g} pixel levels.\n{}",
                sample.name, input, levels,
                settings ? Format("It matches with {}.", *settings)
                         : "No usual change of colour order, filter, scaling or fit explains that.")
        .About(input);
  }
  return Pass("it prepares {} as the recorded transform did",
              Counted(std::ssize(trial.samples.items), "picture"));
}

// Calibration data jitters a constant on purpose, but by less than this.
void CheckConstants(const Trial& trial, const Recipe& recipe, Findings& findings) {
  for (const auto& [name, value] : recipe.policy.values) {
    if (value.feed != Feed::kConstant) continue;
    const Tensor& given = trial.samples.items[0].inputs.at(name);
    const Tensor own = Tensor::From(given.shape(), value.values);
    if (const double difference = LargestDifference(own, given); difference > PeakOf(own) / 2) {
      findings.push_back(Fail("the samples' '{}' differs by {:.2g} from the recipe's constant, which is what "
                              "a robot would use",
                              name, difference)
                             .About(name));
    }
  }
}

Finding Proof(Trial& trial, const Recipe& recipe) {
  const Sample& first = trial.samples.items[0];
  if (first.recorded_input)
    return AgainstRecordedTransform(trial, recipe.inputs.begin()->first, recipe.inputs.begin()->second);
  if (!first.pictures.empty() && !first.answers.empty()) {
    Answers recorded;
    for (const Sample& sample : trial.samples.items) recorded.push_back(sample.answers);
    if (WorstErrorOf(trial.subject, recorded, trial.reference.answers()).IsWithin())
      return Pass("it leads from the pictures to the recorded answers");
  }
  return Skip(
      "the recipe is unproven: it fits the graph, but only a recorded transform would show that training "
      "used it");
}

}  // namespace

Findings CheckRecipe(Trial& trial) {
  if (!trial.subject.recipe) return {Skip("there is no recipe: the engine takes and returns plain tensors")};
  const Recipe& recipe = *trial.subject.recipe;
  Findings findings;
  if (DecodesResults(recipe)) CheckOutputs(trial, recipe, findings);
  for (const auto& [name, input] : recipe.inputs) {
    if (const auto fault = FindScalingFault(trial, name, input))
      findings.push_back(Fail("for '{}', {}", name, *fault).About(name));
  }
  CheckConstants(trial, recipe, findings);
  findings.push_back(Proof(trial, recipe));
  return findings;
}

}  // namespace assay
