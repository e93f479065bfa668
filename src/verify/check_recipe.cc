#include "tasks/decode.h"
#include "verify/checks.h"

namespace assay {

Finding CheckRecipe(Trial& trial) {
  if (!trial.subject.recipe) return Skip("there is no recipe: the engine takes and returns plain tensors");
  for (const NamedTensors& outputs : trial.reference.answers()) {
    if (const auto problem = CheckOutputValues(*trial.subject.recipe, outputs)) return Fail("{}", *problem);
  }
  return Pass("it fits the model's shapes and values");
}

}  // namespace assay
