#include <algorithm>

#include "media/canvas.h"
#include "tasks/keys.h"
#include "tasks/segment/segment.h"

namespace assay {
namespace {

class SegmentRunner final : public TaskRunner {
  TaskTraits traits() const override { return {.has_mask = true}; }
  RecipeKeys keys() const override { return {.output = {"layout", "values", "threshold"}}; }
  OutputRecipe ReadOutput(const Setting& table, const Recipe& /*recipe*/) const override {
    return ReadScoresOutput(table, {}, /*takes_indices=*/true);
  }
  std::string FormatOutput(const OutputRecipe& output) const override {
    return FormatScoresOutput(output, {}, /*is_mask=*/true);
  }

  void CheckShapes(const Recipe& bound, std::span<const TensorInfo> outputs) const override {
    CheckSegmenterShape(bound, outputs[0]);
  }

  void Decode(const Recipe& bound, const NamedTensors& outputs, const RunOptions& options,
              Result& result) const override {
    result.mask = DecodeMask(bound, outputs.begin()->second, result.transform, options.confidence);
  }

  std::optional<std::string> CheckValues(const Recipe& bound, const NamedTensors& outputs) const override {
    return CheckSegmenterValues(bound, outputs.begin()->second);
  }

  // Tints every class but the background, and outlines it.
  void Draw(const Result& result, Picture& picture) const override {
    const Mask& mask = result.mask;
    ValidateMask(mask);
    RequireSameSize("mask", mask.width, mask.height, picture);
    constexpr int kTint = 115;
    std::array<Rgb, 256> colors{};
    for (int index = 0; index < std::ssize(colors); ++index) colors[index] = ColorOfClass(index);
    for (int y = 0; y < mask.height; ++y) {
      const uint8_t* at = &mask.classes[static_cast<size_t>(y) * mask.width];
      for (int x = 0; x < mask.width; ++x, ++at) {
        if (*at == 0) continue;
        const bool edge = (x > 0 && at[-1] != *at) || (x + 1 < mask.width && at[1] != *at) ||
                          (y > 0 && at[-mask.width] != *at) || (y + 1 < mask.height && at[mask.width] != *at);
        Blend(colors[*at], edge ? 255 : kTint, PixelAt(picture, x, y));
      }
    }
  }

  // A mask is too large for a line of JSON, so each front end hands it over as a PNG.
  void AddJson(const Result& /*result*/, nlohmann::ordered_json& /*json*/) const override {}

  void DescribeReduction(const Recipe& bound, const TensorInfo& output, const Transform& transform,
                         const RunOptions& options, PictureWork& work) const override {
    if (bound.outputs.at(output.name).values != Values::kIndices)
      work.reduction = DescribeMask(bound, output.shape, transform, options.confidence);
  }

  void DecodeReduced(const Recipe& bound, const PictureWork& work, const Tensor& reduced,
                     const RunOptions& /*options*/, Result& result) const override {
    const std::span<const uint8_t> classes = reduced.values<uint8_t>();
    result.mask = {.width = result.transform.picture_width,
                   .height = result.transform.picture_height,
                   .class_count = std::max({2, std::get<MaskChoice>(work.reduction).classes,
                                            static_cast<int>(bound.labels.size())}),
                   .classes = {classes.begin(), classes.end()}};
  }
};

}  // namespace

TaskParts SegmentTask() { return {std::make_shared<SegmentRunner>(), NewSegmentScorer()}; }

}  // namespace assay
