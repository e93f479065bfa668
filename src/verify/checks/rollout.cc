// One step can be right while a hundred are not: an error in a state is fed back, and may grow.
#include <algorithm>

#include "base/text.h"
#include "verify/checks/checks.h"
#include "verify/differences.h"
#include "verify/policy_evidence.h"
#include "verify/rollouts.h"

namespace assay {
namespace {

// Returns each step's action. The samples take turns as observations, and the states start from zeros.
Answers RollOut(const CheckContext& context, int64_t steps, const RunModel& run, float disturbance = 0) {
  const Recipe& recipe = context.model.recipe.value();
  const std::string& action = recipe.outputs.begin()->first;
  Answers actions;
  NamedTensors outputs;
  for (int64_t step = 0; step < steps; ++step) {
    NamedTensors inputs = context.samples.items[step % context.samples.items.size()].inputs;
    for (auto& [name, tensor] : inputs) {
      const InputRecipe& input = recipe.inputs.at(name);
      if (input.feed != Feed::kState) continue;
      Tensor state = step == 0 ? Tensor(DataType::kFloat32, tensor.shape())
                               : outputs.at(input.from).As(DataType::kFloat32).Clone();
      for (float& value : state.values<float>()) value *= 1 + (disturbance = -disturbance);
      tensor = state.Reshaped(tensor.shape()).As(tensor.type());
    }
    outputs = run(inputs);
    actions.push_back({{action, outputs.at(action)}});
  }
  return actions;
}

std::string StatePairs(const Recipe& recipe) {
  std::vector<std::string> pairs;
  for (const auto& [name, input] : recipe.inputs) {
    if (input.feed == Feed::kState) pairs.push_back(Format("'{}' to '{}'", input.from, name));
  }
  return Join(pairs, ", ");
}

Finding CompareRollouts(CheckContext& context) {
  constexpr int64_t kMostSteps = 200;
  constexpr double kAllowed = 1e-3;
  const BoundModel& model = context.model;
  const std::string& action = model.recipe.value().outputs.begin()->first;
  const int64_t steps = std::max<int64_t>(8, AffordableRuns(model.fixed, kMostSteps));
  const RunModel source = std::bind_front(&Reference::Run, &context.reference);
  const Answers expected = RollOut(context, steps, source);
  const auto broken =
      std::ranges::find_if(expected, [&](const NamedTensors& one) { return IsBroken(one.at(action)); });
  if (broken != expected.end())
    return Fail(
               "with its state fed back, the model itself gives NaN or an infinity at step {}: check each "
               "state's 'from'",
               broken - expected.begin())
        .About(action);

  const OutputError found = ErrorOf(model, action, expected,
                                    RollOut(context, steps, std::bind_front(&CheckContext::Run, &context)));
  // Rounding is judged for one step elsewhere. Here it must not pile up.
  const double one_step = ErrorOf(model, action, context.reference.answers(), context.answers()).error;
  const double allowed = context.rounding() == Rounding::kFloat32
                             ? kAllowed
                             : std::max(AllowedWhenRounded(context.rounding()), 4 * one_step);
  if (found.error <= allowed)
    return Pass("over {}, the engine stays within {:.1e} of the model, each carrying {}",
                Counted(steps, "step"), found.error, StatePairs(model.recipe.value()));
  const double movement = ErrorOf(model, action, expected, RollOut(context, steps, source, 1e-6F)).error;
  if (found.error <= 4 * movement)
    return Warn(
        "over {}, the engine drifts from the model by {:.2g}, but noise of 1e-6 in the state moves the model "
        "itself by {:.2g}",
        Counted(steps, "step"), found.error, movement);
  return Fail(
             "with each carrying its own state, the engine is off from the model by {:.2g} at step {}, where "
             "{:.2g} is allowed; one step alone is off by {:.2g}{}",
             found.error, found.sample, allowed, one_step,
             std::string_view(context.rounding() == Rounding::kFloat32
                                  ? ""
                                  : ".\nKeep the recurrent layers in float, with --keep-float."))
      .About(action);
}

}  // namespace

Findings CheckRollout(CheckContext& context) {
  Findings findings = CheckStateWiring(context.model);
  if (HasFeed(context.model.recipe.value(), Feed::kState)) findings.push_back(CompareRollouts(context));
  std::ranges::move(CheckAgainstRecording(context), std::back_inserter(findings));
  if (findings.empty() && HasFeed(context.model.recipe.value(), Feed::kNoise))
    return {
        Skip("the policy has no state, and its actions can be repeated only from an episode that records its "
             "noise too")};
  if (findings.empty())
    return {Skip("the policy has no state, and the samples are no episode with recorded actions")};
  return findings;
}

}  // namespace assay
