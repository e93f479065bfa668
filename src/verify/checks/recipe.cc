// A wrong recipe gives the model and the engine the same wrong input, so no comparison of the two sees it.
#include <algorithm>

#include "base/difference.h"
#include "base/text.h"
#include "recipe/recipe.h"
#include "tasks/decode.h"
#include "tasks/scoring.h"
#include "verify/checks/checks.h"
#include "verify/differences.h"
#include "verify/recipe_evidence.h"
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

std::optional<Finding> AgainstLastOperator(const BoundModel& model, const std::string& name,
                                           const OutputRecipe& output) {
  const TaskTraits traits = TraitsOf(model.recipe.value().task);
  if (traits.has_depth || traits.has_embedding) return std::nullopt;  // They have no scores.
  const Node* last = LastOperator(model.fixed, model.fixed.Find(name));
  if (output.values == Values::kLogits && output.role != Role::kBoxes && MakesProbabilities(last)) {
    return Fail(
        R"('{}' comes from {}, so it holds probabilities, but the recipe reads it as logits: set values = "probabilities")",
        name, last->Describe());
  }
  if (output.values == Values::kProbabilities && !traits.has_boxes && last != nullptr && IsHeavy(*last)) {
    return Warn(
        R"('{}' comes straight from {}, with no sigmoid or softmax: if it holds logits, set values = "logits")",
        name, last->Describe());
  }
  return std::nullopt;
}

void CheckOutputs(CheckContext& context, const Recipe& recipe, Findings& findings) {
  for (const auto& [name, output] : recipe.outputs) {
    if (const auto finding = AgainstLastOperator(context.model, name, output))
      findings.push_back(finding->About(name));
  }
  if (std::ranges::count(findings, CheckStatus::kFail, &Finding::status) > 0) return;
  for (const NamedTensors& outputs : context.reference.answers()) {
    if (const auto problem = CheckOutputValues(recipe, outputs)) {
      findings.push_back(Fail("{}", *problem).About(recipe.outputs.begin()->first));
      return;
    }
  }
}

// Calibration data jitters a constant on purpose, but by less than this.
void CheckConstants(const CheckContext& context, const Recipe& recipe, Findings& findings) {
  if (context.samples.generated) return;  // An export tries other values on purpose.
  for (const auto& [name, value] : recipe.inputs) {
    if (value.feed != Feed::kConstant) continue;
    const Tensor& given = context.samples.items[0].inputs.at(name);
    const Tensor own = Tensor::From(given.shape(), value.values);
    if (const double difference = LargestDifference(own, given); difference > PeakOf(own) / 2) {
      findings.push_back(Fail("the samples' '{}' differs by {:.2g} from the recipe's constant, which is what "
                              "a robot would use",
                              name, difference)
                             .About(name));
    }
  }
}

// A recipe that is given replaces the model's own, so one that only adds limits would lose the statistics.
void FindDroppedKeys(const BoundModel& model, const Recipe& recipe, Findings& findings) {
  const std::optional<Recipe> own = IfReadable([&] {
    return model.metadata.contains(kReplacedRecipeKey)
               ? ParseRecipe(model.metadata.at(kReplacedRecipeKey), "the model's own recipe")
               : RecipeFromMetadata(model.metadata, model.signature.outputs, model.signature.inputs);
  });
  if (!own || !HasState(&*own)) return;
  const auto scales = [](const Normalization& one) {
    return std::ranges::count(one.mean, 0.0F) < std::ssize(one.mean) ||
           std::ranges::count(one.std, 1.0F) < std::ssize(one.std);
  };
  std::vector<std::string> lost;
  for (const auto& [name, theirs] : own->inputs) {
    const auto found = name == kSoleTensor ? recipe.inputs.begin() : recipe.inputs.find(name);
    if (found == recipe.inputs.end() || found->second.feed != Feed::kTensor) continue;
    const InputRecipe& ours = found->second;
    const bool prepares = theirs.feed != Feed::kTensor || scales(theirs.normalization) ||
                          !theirs.terms.empty() || theirs.LongestHistory() > 1;
    if (prepares && !scales(ours.normalization) && ours.terms.empty() && ours.LongestHistory() == 1)
      lost.push_back(Format("how '{}' is prepared", found->first));
  }
  const OutputRecipe& ours = recipe.outputs.begin()->second;
  for (const auto& [name, theirs] : own->outputs) {
    if (scales(theirs.normalization) && !scales(ours.normalization))
      lost.emplace_back("the action's mean and std");
    if (theirs.chunking.skip > ours.chunking.skip) lost.emplace_back("the action's skip");
    if ((theirs.chunking.ensemble || theirs.chunking.execute > 1) && !ours.chunking.ensemble &&
        ours.chunking.execute == 1)
      lost.emplace_back("how its chunks are played");
  }
  if (!lost.empty())
    findings.push_back(
        Warn("the given recipe replaces the model's own, and leaves out {}.\nTo change the model's "
             "own, build without --recipe, and edit the 'recipe' that `assay inspect ENGINE --json` prints.",
             Join(lost, "; ")));
}

Finding AgainstSamplesTransform(const Samples& samples, const std::string& input,
                                const PictureRecipe& recipe) {
  std::vector<TransformExample> examples;
  for (const Sample& sample : samples.items) {
    const Tensor& rows = sample.recorded_input.value();
    const Shape frame(rows.shape().begin() + 1, rows.shape().end());
    examples.push_back({sample.name, ReadPicture(sample.pictures[0]), rows.Rows(0, 1).Reshaped(frame)});
  }
  return MatchTransform(examples, input, recipe);
}

// The transform is that of each input that has its size.
Findings AgainstExportsTransform(const ExportRecord& record, const Recipe& recipe) {
  Findings findings;
  for (const auto& [name, input] : PictureInputs(recipe)) {
    const auto exported = record.runs[0].inputs.find(name);
    if (exported == record.runs[0].inputs.end() || exported->second.shape().size() < 4) continue;
    const Shape& shape = exported->second.shape();
    const PictureAxes axes = AxesOf(input, shape.size());
    const Size size = {static_cast<int>(shape[axes.height]), static_cast<int>(shape[axes.width])};
    // A crop's share is rounded anew at another size.
    if (input.resize_to > 0 && input.size != size && !record.is_fresh) continue;
    if (std::ranges::all_of(record.transforms,
                            [&](const auto& one) { return SizeOfFrame(one.prepared, input) == size; }))
      findings.push_back(MatchTransform(record.transforms, name, input));
  }
  if (!findings.empty() || !record.is_fresh) return findings;
  std::set<std::string> shapes;
  for (const TransformExample& example : record.transforms) shapes.insert(ToString(example.prepared.shape()));
  return {Fail("the transform makes {}, but no picture input of the recipe takes only frames of that shape",
               Join(std::vector(shapes.begin(), shapes.end()), " and "))};
}

Findings Proof(CheckContext& context, const Recipe& recipe) {
  const Sample& first = context.samples.items[0];
  if (first.recorded_input)
    return {AgainstSamplesTransform(context.samples, SolePictureName(recipe), SolePicture(recipe))};
  if (const std::optional<ExportRecord>& record = context.model.record;
      record && !record->transforms.empty()) {
    if (Findings findings = AgainstExportsTransform(*record, recipe); !findings.empty()) return findings;
  }
  if (!first.pictures.empty() && !first.answers.empty()) {
    Answers recorded;
    for (const Sample& sample : context.samples.items) recorded.push_back(sample.answers);
    if (WorstErrorOf(context.model, recorded, context.reference.answers()).IsWithin())
      return {Pass("it leads from the pictures to the recorded answers")};
  }
  return {
      Skip("the recipe is unproven: it fits the graph, but only a recorded transform would show that "
           "training used it")};
}

}  // namespace

Findings CheckRecipe(CheckContext& context) {
  if (const BoundModel& model = context.model; !model.recipe) {
    const std::string problem =
        ReadMjlabMetadata(model.metadata, model.signature.inputs, model.signature.outputs).problem;
    if (problem.empty()) return {Skip("there is no recipe: the engine takes and returns plain tensors")};
    return {
        Warn("the engine takes plain tensors, since mjlab's metadata is no whole recipe: {}.\nTo step it as "
             "a policy, write one.",
             problem)};
  }
  const Recipe& recipe = *context.model.recipe;
  Findings findings;
  if (ScorerOf(&recipe) != nullptr) CheckOutputs(context, recipe, findings);
  if (const auto task = UnknownUltralyticsTask(context.model.metadata, context.model.signature.outputs);
      task && TraitsOf(recipe.task).has_tensors)
    findings.push_back(
        Warn("the model's task is '{}', which Assay cannot decode: the engine prepares pictures, and returns "
             "raw tensors",
             *task));
  for (const auto& [name, input] : PictureInputs(recipe)) {
    if (const auto fault = FindScalingFault(context, name, input))
      findings.push_back(Fail("for '{}', {}", name, *fault).About(name));
  }
  CheckConstants(context, recipe, findings);
  if (HasState(&recipe)) FindDroppedKeys(context.model, recipe, findings);
  if (!context.samples.unread_table.empty())
    findings.push_back(Warn("the samples' history is made up: {}", context.samples.unread_table));
  Findings proof = Proof(context, recipe);
  if (proof[0].status == CheckStatus::kSkipped && ScorerOf(&recipe) != nullptr &&
      std::ranges::count(findings, CheckStatus::kFail, &Finding::status) == 0) {
    if (const std::optional<Finding> finding = TryOtherRecipes(context)) proof = {*finding};
  }
  std::ranges::move(proof, std::back_inserter(findings));
  return findings;
}

}  // namespace assay
