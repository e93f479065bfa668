#include <cmath>
#include <set>

#include "assay/result.h"
#include "base/files.h"
#include "media/canvas.h"
#include "media/font.h"
#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;

constexpr Rgb kGray = {90, 90, 90};

Picture Gray(int width, int height) {
  return {width, height, PixelFormat::kGray,
          std::vector<uint8_t>(static_cast<size_t>(width) * height, kGray[0])};
}

Rgb At(Picture& picture, int x, int y) {
  const uint8_t* pixel = PixelAt(picture, x, y);
  return {pixel[0], pixel[1], pixel[2]};
}

size_t ColorsInRow(Picture& picture, int y) {
  std::set<Rgb> colors;
  for (int x = 0; x < picture.width; ++x) colors.insert(At(picture, x, y));
  return colors.size();
}

TEST(DrawTest, ABoxIsAnOutlineUnderItsLabel) {
  Picture drawn =
      DrawResult(Gray(200, 100), {.task = Task::kDetect, .boxes = {{3, "cat", 0.9F, {20, 40, 120, 90}}}});
  EXPECT_EQ(At(drawn, 20, 60), ColorOfClass(3));
  EXPECT_EQ(At(drawn, 119, 89), ColorOfClass(3));
  EXPECT_EQ(At(drawn, 60, 60), kGray);
  EXPECT_EQ(At(drawn, 120, 60), kGray);
  EXPECT_GT(ColorsInRow(drawn, 33), 10);
  EXPECT_EQ(ColorsInRow(drawn, 10), 1);
}

TEST(DrawTest, WhatDoesNotFitIsClipped) {
  const Box box = {1, std::string(5000, 'W'), 1, {-1e30F, NAN, INFINITY, 7}};
  Picture drawn = DrawResult(Gray(1, 1), {.task = Task::kDetect, .boxes = {box}});
  EXPECT_EQ(At(drawn, 0, 0), ColorOfClass(1));
}

TEST(DrawTest, ClassesGetALineEach) {
  Picture drawn =
      DrawResult(Gray(200, 100), {.task = Task::kClassify, .classes = {{0, "hen", 0.7F}, {1, "owl", 0.2F}}});
  EXPECT_GT(ColorsInRow(drawn, 7), 10);
  EXPECT_GT(ColorsInRow(drawn, 21), 10);
  EXPECT_EQ(ColorsInRow(drawn, 35), 1);
}

TEST(DrawTest, AMaskIsATintWithAnOutline) {
  const Result result = {.task = Task::kSegment, .mask = {3, 1, 2, {0, 1, 1}}};
  Picture drawn = DrawResult(Gray(3, 1), result);
  EXPECT_EQ(At(drawn, 0, 0), kGray);
  EXPECT_EQ(At(drawn, 1, 0), ColorOfClass(1));
  EXPECT_THAT(At(drawn, 2, 0), testing::Not(testing::AnyOf(kGray, ColorOfClass(1))));
  EXPECT_ERROR(DrawResult(Gray(1, 3), result), "the mask is 3 by 1 pixels, but the picture is 1 by 3");
}

TEST(DrawTest, ClassesHaveColorsOfTheirOwn) {
  std::set<Rgb> colors;
  for (int index = 0; index < 256; ++index) colors.insert(ColorOfClass(index));
  EXPECT_EQ(colors.size(), 256);
}

TEST(FontTest, ReadsUtf8) {
  Font font(20);
  EXPECT_EQ(font.Render("é", 100).width, font.Render("e", 100).width);
  EXPECT_NE(font.Render("é", 100).pixels, font.Render("e", 100).pixels);
  EXPECT_EQ(font.Render("\xE9t", 100).pixels, font.Render("\uFFFDt", 100).pixels);
}

TEST(WriteMaskTest, TwoClassesAreBlackAndWhite) {
  const TemporaryFolder folder;
  WriteMask(folder / "a.png", {2, 1, 2, {0, 1}});
  EXPECT_THAT(ReadPicture(folder / "a.png").pixels, ElementsAre(0, 0, 0, 255, 255, 255));
  EXPECT_ERROR(WriteMask(folder / "a.jpg", {2, 1, 2, {0, 1}}), "must end in .png");
  EXPECT_ERROR(WriteMask(folder / "a.png", {2, 2, 2, {0, 1}}), "holds 2 values");
}

TEST(WriteMaskTest, MoreClassesAreBytesWithAPalette) {
  const TemporaryFolder folder;
  WriteMask(folder / "a.png", {2, 1, 3, {0, 2}});
  EXPECT_EQ(ReadFile(folder / "a.png").substr(24, 2), "\x08\x03");  // The header's depth and colour type.
  Picture read = ReadPicture(folder / "a.png");
  EXPECT_EQ(At(read, 0, 0), Rgb());
  EXPECT_EQ(At(read, 1, 0), ColorOfClass(2));
}

}  // namespace
}  // namespace assay
