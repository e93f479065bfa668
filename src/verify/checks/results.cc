#include <algorithm>
#include <set>

#include "base/difference.h"
#include "base/text.h"
#include "engine/generate.h"
#include "engine/pictures.h"
#include "verify/checks/checks.h"
#include "verify/diagnosis.h"
#include "verify/differences.h"

namespace assay {
namespace {

// Takes the path of `assay run`, from pixels to results, at each batch size of the profile.
std::optional<Finding> TryPictures(const CheckContext& context, const Recipe& recipe) {
  const BatchProfile& profile = context.model.signature.batch;
  const Size size = InputSize(recipe);
  const Picture picture = GeneratePicture(size.width + 3, size.height + 2, 1);
  for (const int batch : std::set{1, profile.opt, profile.max}) {
    try {
      RunPicturesOnHost(recipe, context.pipeline, std::vector<PictureView>(batch, picture), {});
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kInvalid) throw;
      return Fail("the engine cannot run {}: {}", Counted(batch, "picture"), error.what());
    }
  }
  return std::nullopt;
}

}  // namespace

Findings CheckResults(CheckContext& context) {
  const std::optional<Recipe>& recipe = context.model.recipe;
  if (const auto problem = recipe ? CompareDeviceWithHost(*recipe, context.pipeline) : std::nullopt) {
    return {Fail("{}", *problem)};
  }
  if (!recipe || ScorerOf(&*recipe) == nullptr)
    return {Skip("no recipe decodes the outputs into classes, boxes or masks")};
  if (const std::optional<Finding> failure = TryPictures(context, *recipe)) return {*failure};
  const std::string_view noun = ScorerOf(&*recipe)->traits().results;
  const Answers& expected = context.reference.answers();
  if (context.IsQuantized()) {
    const double drop = DropBetween(context.model, expected, context.answers());
    const double simulated = DropBetween(context.model, expected, context.disturbed_answers());
    if (drop <= (3 * simulated) + 0.005)
      return {
          Pass("the {} lose {:.2g}%, and {:.2g}% in simulated 8 bits", noun, 100 * drop, 100 * simulated)};
    return {
        Fail("the {} lose {:.2g}%, but only {:.2g}% in simulated 8 bits", noun, 100 * drop, 100 * simulated)};
  }

  const auto is_blank = [&](const NamedTensors& outputs) {
    return PeakOf(outputs.at(recipe->outputs.begin()->first)) == 0;
  };
  if (TraitsOf(recipe->task).has_boxes && std::ranges::all_of(expected, is_blank) &&
      std::ranges::all_of(context.answers(), is_blank)) {
    return {
        Skip("the model itself drops weak boxes, and none is left on these samples: give real ones with "
             "--samples")};
  }
  const auto [distance, sample] = WorstResultOf(*recipe, expected, context.answers());
  if (distance.value <= ResultTolerance(*recipe, context.ComputesInHalf()))
    return {Pass("the {} agree", noun)};
  const double movement = WorstResultOf(*recipe, expected, context.disturbed_answers()).distance.value;
  if (distance.value <= 4 * movement && distance.value > kAnotherResult && !context.ComputesInHalf()) {
    return {Skip("rounding alone changes the model's own {}, so they prove nothing: on {}, {}", noun,
                 context.samples.items[sample].name, distance.what)};
  }
  if (distance.value <= std::min(4 * movement, kAnotherResult)) {
    return {
        Pass("the {} agree within rounding, which alone moves the model's {:.1f} times as far; at worst, {}",
             noun, movement / distance.value, distance.what)};
  }
  return {Fail("the {} differ from the model's on {}: {}.\n{}", noun, context.samples.items[sample].name,
               distance.what, DescribeFirstWrongLayer(context, context.samples.items[sample].inputs))};
}

}  // namespace assay
