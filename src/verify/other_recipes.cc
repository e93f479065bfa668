#include "verify/recipe_evidence.h"

#include <algorithm>
#include <cmath>

#include "engine/pictures.h"
#include "preprocess/picture_recipe.h"
#include "tasks/keys.h"
#include "tasks/scoring.h"

namespace assay {
namespace {

constexpr size_t kMostPictures = 128;
constexpr size_t kFirstLook = 12;

// How much better than the recipe a variant scores, picture by picture.
struct Alternative {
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

std::vector<Alternative> AlternativesTo(const PictureRecipe& own, DataType type) {
  std::vector<Alternative> alternatives;
  for (const RecipeVariant& variant : SingleVariants(own)) {
    const PictureRecipe& other = variant.input;
    const bool rescales = other.divide_by != own.divide_by || other.mean != own.mean || other.std != own.std;
    if (other.color != own.color || (rescales && type != DataType::kUint8)) alternatives.push_back({variant});
  }
  return alternatives;
}

double ScoreOf(const CheckContext& context, const PictureRecipe& input, Metric& metric, const Labelled& item,
               PictureView picture) {
  Recipe recipe = context.model.recipe.value();
  recipe.inputs.at(SolePictureName(recipe)).picture = input;
  const std::vector<Result> results =
      RunPicturesOnHost(recipe, context.pipeline, {&picture, 1}, ScorerOf(&recipe)->traits().options);
  return metric.Add(item, results[0]);
}

std::optional<Finding> Compare(const CheckContext& context) {
  const Recipe& recipe = context.model.recipe.value();
  const Signature& signature = context.model.signature;
  const TaskScorer& scorer = *ScorerOf(&recipe);
  if (scorer.traits().sample_score.empty()) return std::nullopt;
  const TensorInfo& input = Named(signature.inputs, SolePictureName(recipe), "input");
  const PictureRecipe& own = SolePicture(recipe);
  const DataSet set = scorer.ReadDataSet(context.samples.folder, ClassesOf(recipe, signature.outputs));
  const size_t count =
      std::min({set.items.size(), kMostPictures, std::max(kFirstLook, 4 * context.samples.items.size())});
  if (count < kFirstLook) return std::nullopt;

  const std::unique_ptr<Metric> metric = scorer.NewMetric(recipe);
  const std::unique_ptr<Metric> spare = scorer.NewMetric(recipe);
  std::vector<Alternative> alternatives = AlternativesTo(own, input.type);
  double total = 0;
  for (size_t i = 0; i < count && (i < kFirstLook || !alternatives.empty()); ++i) {
    const Labelled& item = set.items[i * set.items.size() / count];
    const Picture picture = ReadPicture(item.picture);
    const double score = ScoreOf(context, own, *metric, item, picture);
    total += score;
    for (Alternative& alternative : alternatives) {
      try {
        alternative.gains.push_back(ScoreOf(context, alternative.variant.input, *spare, item, picture) -
                                    score);
      } catch (const Error& error) {  // A wrong scale may well overflow.
        if (error.kind() != ErrorKind::kInvalid) throw;
        alternative.gains.push_back(-score);
      }
    }
    if (i + 1 >= kFirstLook)
      std::erase_if(alternatives,
                    [](const Alternative& alternative) { return alternative.Certainty() < -2; });
  }
  const int scored = metric->Report({}).samples;
  std::erase_if(alternatives, [](const Alternative& alternative) {
    return alternative.Certainty() < 3 || alternative.Gain() < 0.02;
  });
  if (alternatives.empty())
    return Pass("on {} labelled pictures, no other colour order or usual scaling is clearly better", scored);
  const Alternative& best = *std::ranges::max_element(alternatives, {}, &Alternative::Gain);
  return Fail(
             "with {}, {} rises from {:.2f} to {:.2f} on {} labelled pictures, so the recipe is probably not "
             "the one that training used",
             best.variant.settings, scorer.traits().sample_score, total / scored,
             (total / scored) + best.Gain(), scored)
      .About(input.name);
}

}  // namespace

std::optional<Finding> TryOtherRecipes(const CheckContext& context) {
  if (context.samples.folder.empty()) return std::nullopt;
  try {
    return Compare(context);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kInvalid) throw;
    return Skip("the recipe is unproven, and the samples' labels are no help: {}", error.what());
  }
}

}  // namespace assay
