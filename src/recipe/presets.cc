#include "recipe/presets.h"

namespace assay {
namespace {

Recipe Preset(Task task, const PictureRecipe& input, Values values) {
  return {.task = task, .inputs = {{kSoleTensor, input}}, .outputs = {{kSoleTensor, {.values = values}}}};
}

}  // namespace

std::map<std::string, Recipe> Presets() {
  const PictureRecipe torchvision = {.fit = Fit::kCenterCrop,
                                   .filter = Filter::kPillowBilinear,
                                   .resize_to = 256,
                                   .mean = {0.485F, 0.456F, 0.406F},
                                   .std = {0.229F, 0.224F, 0.225F},
                                   .size = Size{224, 224}};
  const PictureRecipe ultralytics = {.fit = Fit::kLetterbox, .pad = {114, 114, 114}, .size = Size{640, 640}};
  const PictureRecipe pytorch_unet = {.filter = Filter::kPillowBicubic};
  const PictureRecipe raw = {.layout = PictureLayout::kNhwc,
                           .fit = Fit::kLetterbox,
                           .pad = {128, 128, 128},
                           .divide_by = 1,
                           .size = Size{320, 320}};
  return {
      {"imagenet", Preset(Task::kClassify, torchvision, Values::kLogits)},
      {"yolo", Preset(Task::kDetect, ultralytics, Values::kProbabilities)},
      {"unet", Preset(Task::kSegment, pytorch_unet, Values::kLogits)},
      {"raw-nhwc", Preset(Task::kClassify, raw, Values::kProbabilities)},
  };
}

}  // namespace assay
