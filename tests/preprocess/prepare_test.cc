// test_oracles.py compares the values with OpenCV's and Pillow's.
#include "preprocess/prepare.h"

#include <hwy/targets.h>

#include <cmath>
#include <random>

#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;

std::vector<float> Prepared(PictureView picture, const PictureRecipe& input, int height, int width) {
  std::vector<float> out(static_cast<size_t>(ChannelsOf(input)) * height * width, NAN);
  PreparePicture(picture, input, height, width, out);
  return out;
}

TEST(PrepareTest, OrdersAndNormalizesChannels) {
  const Picture picture = {2, 1, PixelFormat::kRgb, {10, 20, 30, 40, 50, 60}};
  EXPECT_THAT(Prepared(picture, {.divide_by = 10}, 1, 2), ElementsAre(1, 4, 2, 5, 3, 6));
  const PictureRecipe bgr = {.color = Color::kBgr,
                             .layout = PictureLayout::kNhwc,
                             .divide_by = 10,
                             .mean = {3, 0, 0},
                             .std = {1, 1, 2}};
  EXPECT_THAT(Prepared(picture, bgr, 1, 2), ElementsAre(0, 2, 0.5, 3, 5, 2));
  EXPECT_ERROR(Prepared(Picture(), bgr, 1, 2), "it is empty");
}

TEST(PrepareTest, PadsAndCrops) {
  const auto fitted = [](int picture_width, Fit fit, Align align, int width) {
    const Picture picture = {picture_width, 1, PixelFormat::kGray, std::vector<uint8_t>(picture_width, 7)};
    return Prepared(picture,
                    {.color = Color::kGray, .fit = fit, .pad = {9, 9, 9}, .align = align, .divide_by = 1}, 2,
                    width);
  };
  EXPECT_THAT(fitted(1, Fit::kLetterbox, Align::kCenter, 5), ElementsAre(9, 7, 7, 9, 9, 9, 7, 7, 9, 9));
  EXPECT_THAT(fitted(1, Fit::kFitHeight, Align::kTopLeft, 3), ElementsAre(7, 7, 9, 7, 7, 9));
  EXPECT_THAT(fitted(5000, Fit::kLetterbox, Align::kCenter, 2), ElementsAre(7, 7, 9, 9));
  EXPECT_THAT(fitted(5000, Fit::kFitHeight, Align::kCenter, 2), ElementsAre(7, 7, 7, 7));
  EXPECT_THAT(fitted(5000, Fit::kCenterCrop, Align::kCenter, 2), ElementsAre(7, 7, 7, 7));
}

TEST(PrepareTest, ACropsOffsetIsRoundedOrFloored) {
  const Picture picture = {4, 1, PixelFormat::kGray, {1, 2, 3, 4}};
  PictureRecipe input = {.color = Color::kGray, .fit = Fit::kCenterCrop, .divide_by = 1};
  EXPECT_THAT(Prepared(picture, input, 1, 1), ElementsAre(3));
  input.crop_offset = CropOffset::kFloor;
  EXPECT_THAT(Prepared(picture, input, 1, 1), ElementsAre(2));
}

TEST(PrepareTest, PadResizesByTheEdgesAndPadsWithZeroAfterNormalizing) {
  const Picture picture = {4, 2, PixelFormat::kGray, std::vector<uint8_t>(8, 7)};
  PictureRecipe input = {
      .color = Color::kGray, .fit = Fit::kPad, .divide_by = 1, .mean = {2, 2, 2}, .shortest_edge = 1};
  EXPECT_THAT(Prepared(picture, input, 2, 4), ElementsAre(5, 5, 0, 0, 0, 0, 0, 0));
  input.shortest_edge = 50;  // Too large for the input, so the picture just fits.
  EXPECT_THAT(Prepared(picture, input, 3, 2), ElementsAre(5, 5, 0, 0, 0, 0));
  input.longest_edge = 2;
  EXPECT_THAT(Prepared(picture, input, 2, 4), ElementsAre(5, 5, 0, 0, 0, 0, 0, 0));
}

TEST(PrepareTest, EveryInstructionSetAndPixelFormatGivesTheSameValues) {
  constexpr int kWidth = 53;
  constexpr int kHeight = 31;
  constexpr int kStride = kWidth * 4 + 5;
  std::mt19937 random(1);
  Picture rgb = {kWidth, kHeight};
  std::vector<uint8_t> bgra(size_t{kStride} * kHeight);
  for (uint8_t& value : bgra) value = random();
  for (int y = kHeight - 1; y >= 0; --y) {
    for (int x = 0; x < kWidth; ++x) {
      for (const int channel : {2, 1, 0}) rgb.pixels.push_back(bgra[y * kStride + x * 4 + channel]);
    }
  }
  const PictureView bottom_up = {&bgra[bgra.size() - kStride], kWidth, kHeight, -kStride, PixelFormat::kBgra};

  for (const Filter filter :
       {Filter::kOpenCvLinear, Filter::kPillowBilinear, Filter::kPillowBicubic, Filter::kTorchBicubic}) {
    for (const auto& [color, height, width] :
         {std::tuple(Color::kRgb, 47, 19), {Color::kRgb, 9, 70}, {Color::kGray, 47, 19}}) {
      const PictureRecipe input = {.color = color, .filter = filter};
      const std::vector<float> expected = Prepared(rgb, input, height, width);
      for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        EXPECT_EQ(Prepared(bottom_up, input, height, width), expected) << hwy::TargetName(target);
      }
      hwy::SetSupportedTargetsForTest(0);
    }
  }
}

}  // namespace
}  // namespace assay
