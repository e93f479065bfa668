#include "verify/other_recipes.h"

#include <algorithm>
#include <cmath>

#include "engine/pictures.h"
#include "tasks/metric.h"
#include "preprocess/variants.h"

namespace assay {
namespace {

constexpr size_t kMostPictures = 128;
constexpr size_t kFirstLook = 12;

// How much better than the recipe a variant scores, picture by picture.
struct Rival {
  RecipeVariant variant;
  std::vector<double> gains;

  double Gain() const {
    double sum = 0;
    for (const double gain : gains) sum += gain;
    return sum / static_cast<double>(gains.size());
  }
  // In standard errors.
  double Certainty() const {
    const double mean = Gain();
    double squares = 1e-9;
    for (const double gain : gains) squares += (gain - mean) * (gain - mean);
    return mean * static_cast<double>(gains.size() - 1) / std::sqrt(squares);
  }
};

std::vector<Rival> RivalsOf(const InputRecipe& own, DataType type) {
  std::vector<Rival> rivals;
  for (const RecipeVariant& variant : SingleVariants(own)) {
    const InputRecipe& other = variant.input;
    const bool rescales = other.divide_by != own.divide_by || other.mean != own.mean || other.std != own.std;
    if (other.color != own.color || (rescales && type != DataType::kUint8)) rivals.push_back({variant});
  }
  return rivals;
}

double ScoreOf(const Trial& trial, const InputRecipe& input, Scorer& scorer, const Labelled& item,
               PictureView picture) {
  Recipe recipe = trial.subject.recipe.value();
  recipe.inputs.begin()->second = input;
  const std::vector<Result> results =
      RunPicturesOnHost(trial.subject.manifest, recipe, trial.pipeline, {&picture, 1}, scorer.options());
  return scorer.Add(item, results[0]);
}

std::optional<Finding> Compare(const Trial& trial) {
  const Recipe& recipe = trial.subject.recipe.value();
  const EngineInfo& info = trial.subject.manifest.info;
  const auto& [name, own] = *recipe.inputs.begin();
  const DataSet set = ReadDataSet(trial.samples.folder, recipe.task, ClassesOf(info));
  const size_t count =
      std::min({set.items.size(), kMostPictures, std::max(kFirstLook, 4 * trial.samples.items.size())});
  if (count < kFirstLook) return std::nullopt;

  Scorer scorer(recipe.task, ClassesOf(info));
  Scorer spare = scorer;
  std::vector<Rival> rivals = RivalsOf(own, info.inputs[0].type);
  double total = 0;
  for (size_t i = 0; i < count && (i < kFirstLook || !rivals.empty()); ++i) {
    const Labelled& item = set.items[i * set.items.size() / count];
    const Picture picture = ReadPicture(item.picture);
    const double score = ScoreOf(trial, own, scorer, item, picture);
    total += score;
    for (Rival& rival : rivals) {
      try {
        rival.gains.push_back(ScoreOf(trial, rival.variant.input, spare, item, picture) - score);
      } catch (const Error& error) {  // A wrong scale may well overflow.
        if (error.kind() != ErrorKind::kInvalid) throw;
        rival.gains.push_back(-score);
      }
    }
    if (i + 1 >= kFirstLook) std::erase_if(rivals, [](const Rival& rival) { return rival.Certainty() < -2; });
  }
  const int scored = scorer.Report().samples;
  std::erase_if(rivals, [](const Rival& rival) { return rival.Certainty() < 3 || rival.Gain() < 0.02; });
  if (rivals.empty())
    return Pass("on {} labelled pictures, no other colour order or usual scaling is clearly better", scored);
  const Rival& best = *std::ranges::max_element(rivals, {}, &Rival::Gain);
  const std::string_view measure = recipe.task == Task::kClassify ? "the right class's probability"
                                   : recipe.task == Task::kDetect ? "a picture's mAP"
                                                                  : "Dice";
  return Fail(
             "with {}, {} rises from {:.2f} to {:.2f} on {} labelled pictures, so the recipe is probably not "
             "the one that training used",
             best.variant.settings, measure, total / scored, (total / scored) + best.Gain(), scored)
      .About(name);
}

}  // namespace

std::optional<Finding> TryOtherRecipes(const Trial& trial) {
  if (trial.samples.folder.empty()) return std::nullopt;
  try {
    return Compare(trial);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return Skip("the recipe is unproven, and the samples' labels are no help: {}", error.what());
  }
}

}  // namespace assay
