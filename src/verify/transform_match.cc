#include "verify/recipe_evidence.h"

#include <algorithm>
#include <cmath>

#include "base/difference.h"
#include "base/interrupt.h"
#include "base/text.h"
#include "preprocess/picture_recipe.h"
#include "preprocess/prepare.h"

namespace assay {
namespace {

// Other float arithmetic, or FP16, stays well below half a level.
constexpr double kSameLevel = 0.25;
// Resizing a tensor, as torchvision can, rounds otherwise than any library for pictures.
constexpr double kNextLevel = 1.3;

bool HasChannelsFirst(const Shape& shape, const PictureRecipe& recipe) {
  const int channels = ChannelsOf(recipe);
  return shape.size() == 2 ||
         (shape[0] == channels && (shape[2] != channels || recipe.layout == PictureLayout::kNchw));
}

// In the example's own layout.
Tensor Prepare(const TransformExample& example, PictureRecipe recipe) {
  PollInterrupt();
  const Size size = SizeOfFrame(example.prepared, recipe).value();
  recipe.layout =
      HasChannelsFirst(example.prepared.shape(), recipe) ? PictureLayout::kNchw : PictureLayout::kNhwc;
  Tensor ours = Tensor::Uninitialized(DataType::kFloat32, example.prepared.shape());
  PreparePicture(example.picture, recipe, size.height, size.width, ours.values<float>());
  return ours;
}

// In pixel levels.
double Mismatch(const TransformExample& example, const PictureRecipe& recipe) {
  const double level = Normalize(1, recipe, 0) - Normalize(0, recipe, 0);
  return LargestDifference(example.prepared.As(DataType::kFloat32), Prepare(example, recipe)) /
         std::abs(level);
}

PictureRecipe InOtherOrder(PictureRecipe recipe) {
  recipe.across_first = !recipe.across_first;
  return recipe;
}

PictureRecipe Unscaled(PictureRecipe recipe) {
  recipe.divide_by = 1;
  recipe.mean = {0, 0, 0};
  recipe.std = {1, 1, 1};
  return recipe;
}

// The recipe with the mean and std that come closest, by least squares.
PictureRecipe WithFittedScaling(const TransformExample& example, PictureRecipe recipe) {
  const Tensor levels = Prepare(example, Unscaled(recipe));
  const Tensor theirs = example.prepared.As(DataType::kFloat32);
  const int channels = ChannelsOf(recipe);
  const int64_t pixels = levels.size() / channels;
  const bool is_planar = HasChannelsFirst(levels.shape(), recipe);
  for (int channel = 0; channel < channels; ++channel) {
    double x = 0;
    double y = 0;
    double xx = 0;
    double xy = 0;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      const int64_t at = is_planar ? (channel * pixels) + pixel : (pixel * channels) + channel;
      const double level = levels.values<float>()[at];
      x += level;
      y += theirs.values<float>()[at];
      xx += level * level;
      xy += level * theirs.values<float>()[at];
    }
    const auto count = static_cast<double>(pixels);
    const double gain = ((count * xy) - (x * y)) / ((count * xx) - (x * x));
    recipe.std[channel] = static_cast<float>(1 / (gain * recipe.divide_by));
    const double mean = (x - (y / gain)) / count;
    recipe.mean[channel] = std::abs(mean) < 1e-3 ? 0 : static_cast<float>(mean / recipe.divide_by);
  }
  return recipe;
}

// The settings that, with these others, give the example's result. Empty if none are needed.
std::optional<std::string> FindScaling(const TransformExample& example, const PictureRecipe& recipe,
                                       double allowed) {
  const PictureRecipe fitted = WithFittedScaling(example, recipe);
  if (Mismatch(example, recipe) <= allowed) return "";
  // A channel of one level has no line to fit.
  const bool has_fit = std::ranges::all_of(fitted.std, [](float value) { return std::isnormal(value); });
  if (has_fit && !(Mismatch(example, fitted) <= allowed)) return std::nullopt;
  for (const RecipeVariant& usual : SingleVariants(recipe)) {
    if (Unscaled(usual.input) == Unscaled(recipe) && Mismatch(example, usual.input) <= allowed)
      return usual.settings;
  }
  if (!has_fit) return std::nullopt;
  const auto spelled = [&](const std::array<float, 3>& values) {
    return ChannelsOf(recipe) == 1 ? Format("{:.5g}", values[0])
                                   : Format("[{:.5g}, {:.5g}, {:.5g}]", values[0], values[1], values[2]);
  };
  return Format("mean = {} and std = {}", spelled(fitted.mean), spelled(fitted.std));
}

// Mistakes come together, such as OpenCV's filter with its colour order. The fewest changes are tried first.
std::optional<std::string> FindSettings(const TransformExample& example, const PictureRecipe& recipe,
                                        double allowed) {
  constexpr size_t kMostTried = 250;
  const auto joined = [](const std::string& a, const std::string& b) {
    return a.empty() || b.empty() ? a + b : Format("{}, and {}", a, b);
  };
  std::vector<RecipeVariant> queue = {{"", recipe}};
  for (size_t i = 0; i < std::min(queue.size(), kMostTried); ++i) {
    const RecipeVariant tried = queue[i];
    std::optional<std::string> scaling = FindScaling(example, tried.input, allowed);
    if (!scaling && IsPillow(tried.input.filter))
      scaling = FindScaling(example, InOtherOrder(tried.input), allowed);
    if (scaling) return joined(tried.settings, *scaling);
    for (const RecipeVariant& next : SingleVariants(tried.input)) {
      const bool is_new = std::ranges::none_of(
          queue, [&](const RecipeVariant& known) { return Unscaled(known.input) == Unscaled(next.input); });
      if (is_new) queue.push_back({joined(tried.settings, next.settings), next.input});
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Size> SizeOfFrame(const Tensor& prepared, const PictureRecipe& recipe) {
  const Shape& shape = prepared.shape();
  if (shape.size() != 2 && shape.size() != 3) return std::nullopt;
  const size_t axis = shape.size() == 3 && HasChannelsFirst(shape, recipe) ? 1 : 0;
  if (prepared.size() == 0 || prepared.size() != shape[axis] * shape[axis + 1] * ChannelsOf(recipe))
    return std::nullopt;
  return Size{static_cast<int>(shape[axis]), static_cast<int>(shape[axis + 1])};
}

Finding MatchTransform(std::span<const TransformExample> examples, const std::string& input,
                       const PictureRecipe& recipe) {
  std::string caveat;
  for (const TransformExample& example : examples) {
    const double levels = Mismatch(example, recipe);
    if (levels <= kSameLevel) continue;
    // Training itself would differ so much after an upgrade of Pillow.
    const double in_other_order = Mismatch(example, InOtherOrder(recipe));
    if (in_other_order <= kSameLevel) {
      caveat = Format(", but for the order of Pillow's two passes, which across_first = {} matches too",
                      !recipe.across_first);
      continue;
    }
    std::optional<std::string> settings = FindSettings(example, recipe, kSameLevel);
    // Models that were exported with such a recipe must still build.
    if (settings && std::min(levels, in_other_order) <= kNextLevel &&
        settings->starts_with(R"(filter = "torch_)")) {
      return Warn(
          "the recipe's '{}' is within one pixel level of the recorded transform, which resizes a tensor: it "
          "matches exactly with {}",
          input, *settings);
    }
    if (!settings) settings = FindSettings(example, recipe, kNextLevel);
    if (settings && settings->empty()) {
      return Warn(
          "the recipe's '{}' is within one pixel level of the recorded transform, but no closer: the "
          "transform probably resizes a tensor, not a Pillow image",
          input);
    }
    return Fail("for {}, the recipe's '{}' differs from the recorded one by up to {:.3g} pixel levels.\n{}",
                example.name, input, levels,
                settings ? Format("It matches with {}.", *settings)
                         : "No usual change of colour order, filter, scaling or fit explains that.")
        .About(input);
  }
  return Pass("it prepares {} as the recorded transform did{}", Counted(std::ssize(examples), "picture"),
              caveat);
}

}  // namespace assay
