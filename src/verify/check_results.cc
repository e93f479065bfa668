#include "verify/checks.h"
#include "verify/result_distance.h"

namespace assay {
namespace {

struct Worst {
  Distance distance;
  size_t sample = 0;
};

Worst WorstOf(Trial& trial, const Answers& actual) {
  Worst worst;
  for (size_t i = 0; i < actual.size(); ++i) {
    const Distance distance = ResultDistance(trial.subject, trial.reference.answers()[i], actual[i]);
    if (distance.value > worst.distance.value) worst = {distance, i};
  }
  return worst;
}

}  // namespace

Finding CheckResults(Trial& trial) {
  const std::optional<Recipe>& recipe = trial.subject.recipe;
  if (!recipe || recipe->task == Task::kTensor)
    return Skip("the outputs are plain tensors, with no recipe to decode them");
  const std::string_view noun = recipe->task == Task::kClassify ? "classes"
                                : recipe->task == Task::kDetect ? "boxes"
                                                                : "masks";

  const auto [distance, sample] = WorstOf(trial, trial.answers());
  if (distance.value <= 1e-3) return Pass("the {} agree on {}", noun, trial.samples.Describe());
  const double movement = WorstOf(trial, trial.reference.disturbed_answers()).distance.value;
  if (distance.value <= 4 * movement) {
    return Pass("the {} agree on {}, to {:.2g}, where rounding alone moves the model's by {:.2g}", noun,
                trial.samples.Describe(), distance.value, movement);
  }
  return Fail("the {} differ from the model's on {}: {}", noun, trial.samples.items[sample].name,
              distance.what);
}

}  // namespace assay
