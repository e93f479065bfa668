#include "preprocess/picture_recipe.h"

#include <algorithm>

#include "base/error.h"

namespace assay {
namespace {

class Collector {
 public:
  explicit Collector(const PictureRecipe& input) : input_(input) {}

  template <typename Change>
  void Add(const std::string& settings, const Change& change) {
    PictureRecipe changed = input_;
    change(changed);
    if (changed != input_ && std::ranges::count(variants_, changed, &RecipeVariant::input) == 0)
      variants_.push_back({settings, changed});
  }

  template <typename Choice>
  void AddChoice(std::string_view key, Choice PictureRecipe::* member, Choice choice) {
    Add(Format(R"({} = "{}")", key, WordFor(choice)), [&](PictureRecipe& input) { input.*member = choice; });
  }

  void AddScaling(float divide_by, std::array<float, 3> mean, std::array<float, 3> std) {
    const auto spelled = [](const std::array<float, 3>& values) {
      return values[0] == values[1] ? Format("{}", values[0])
                                    : Format("[{}, {}, {}]", values[0], values[1], values[2]);
    };
    Add(Format("divide_by = {}, mean = {} and std = {}", divide_by, spelled(mean), spelled(std)),
        [&](PictureRecipe& input) {
          input.divide_by = divide_by;
          input.mean = mean;
          input.std = std;
        });
  }

  std::vector<RecipeVariant> Take() { return std::move(variants_); }

 private:
  PictureRecipe input_;
  std::vector<RecipeVariant> variants_;
};

}  // namespace

std::vector<RecipeVariant> SingleVariants(const PictureRecipe& input) {
  Collector all(input);
  if (input.color != Color::kGray)
    all.AddChoice("color", &PictureRecipe::color, input.color == Color::kRgb ? Color::kBgr : Color::kRgb);
  for (const Filter filter : {Filter::kOpenCvLinear, Filter::kPillowBilinear, Filter::kPillowBicubic,
                              Filter::kTorchBilinear, Filter::kTorchBicubic}) {
    all.AddChoice("filter", &PictureRecipe::filter, filter);
  }

  for (const float divisor : {1.0F, 255.0F})
    all.Add(Format("divide_by = {}", divisor), [&](PictureRecipe& one) { one.divide_by = divisor; });
  all.AddScaling(1, {0, 0, 0}, {1, 1, 1});
  all.AddScaling(255, {0, 0, 0}, {1, 1, 1});
  all.AddScaling(255, {0.5F, 0.5F, 0.5F}, {0.5F, 0.5F, 0.5F});
  if (input.color != Color::kGray) all.AddScaling(255, {0.485F, 0.456F, 0.406F}, {0.229F, 0.224F, 0.225F});

  for (const Fit fit : {Fit::kStretch, Fit::kLetterbox, Fit::kCenterCrop})
    all.AddChoice("fit", &PictureRecipe::fit, fit);
  if (input.fit == Fit::kLetterbox || input.fit == Fit::kFitHeight) {
    all.AddChoice("align", &PictureRecipe::align,
                  input.align == Align::kCenter ? Align::kTopLeft : Align::kCenter);
    for (const int level : {0, 114, 128})
      all.Add(Format("pad = {}", level), [&](PictureRecipe& one) { one.pad.fill(level); });
  }
  if (input.fit == Fit::kCenterCrop) {
    all.AddChoice("crop_offset", &PictureRecipe::crop_offset,
                  input.crop_offset == CropOffset::kRound ? CropOffset::kFloor : CropOffset::kRound);
    if (input.resize_to > 0)
      all.Add(Format("squash = {}", !input.squash), [](PictureRecipe& one) { one.squash = !one.squash; });
  }
  if (input.fit == Fit::kCenterCrop && input.size) {
    const int side = std::min(input.size->height, input.size->width);
    for (const int length :
         {side, side * 256 / 224, side * 232 / 224, side * 100 / 95, side * 100 / 90, side + 32})
      all.Add(Format("resize_to = {}", length), [&](PictureRecipe& one) { one.resize_to = length; });
  }
  return all.Take();
}

}  // namespace assay
