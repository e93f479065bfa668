#include "assay/engine.h"
#include "recipe/recipe.h"

namespace assay {

TaskTraits TraitsOf(const EngineInfo& engine) {
  if (!engine.task) return {.has_tensors = true};
  TaskTraits traits = TraitsOf(*engine.task);
  if (ParseRecipe(engine.recipe, "its recipe").keep_tensors.value_or(false)) traits.has_tensors = true;
  return traits;
}

}  // namespace assay
