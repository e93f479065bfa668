#include "assay/tracker.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "assay/error.h"

namespace assay {
namespace {

using testing::ElementsAre;

Box BoxAt(float left, float score = 0.9F) { return {.score = score, .xyxy = {left, 0, left + 40, 80}}; }

Result Seeing(std::vector<Box> boxes) { return {.task = Task::kDetect, .boxes = std::move(boxes)}; }

TEST(TrackerTest, AResultGetsNumbersAndTheLatestCentres) {
  Tracker tracker({.trail = 2});
  Result result;
  for (const float left : {0.0F, 4.0F, 8.0F}) {
    result = Seeing({BoxAt(left)});
    if (left > 4) result.boxes.push_back(BoxAt(500));
    tracker.Update(result);
  }
  EXPECT_EQ(result.boxes[0].track, 1);
  EXPECT_THAT(result.boxes[0].trail, ElementsAre(Point{24, 40}, Point{28, 40}));
  EXPECT_EQ(result.boxes[1].track, kNoTrack);
  EXPECT_TRUE(result.boxes[1].trail.empty());
}

TEST(TrackerTest, OnlyWeakBoxesWithoutATrackAreDropped) {
  Tracker tracker;
  Result result = Seeing({BoxAt(0)});
  tracker.Update(result);
  result = Seeing({BoxAt(200), BoxAt(400, 0.2F), BoxAt(2, 0.15F)});
  EXPECT_THAT(tracker.Update(result), ElementsAre(kNoTrack, kNoTrack, 1));
  tracker.DropWeak(result);
  ASSERT_EQ(result.boxes.size(), 2);
  EXPECT_EQ(result.boxes[1].track, 1);
}

TEST(TrackerTest, AModelsBrokenBoxGetsNoTrackAndStopsNothing) {
  Result result = Seeing({BoxAt(NAN), {.score = 0.9F, .xyxy = {9, 9, 1, 1}}, BoxAt(0)});
  EXPECT_THAT(Tracker().Update(result), ElementsAre(kNoTrack, kNoTrack, 1));
}

TEST(TrackerTest, ArraysOfDifferentLengthsAreRefused) {
  const std::vector<std::array<float, 4>> boxes = {BoxAt(0).xyxy};
  Tracker tracker;
  EXPECT_THROW(tracker.Update(boxes, {}), Error);
  EXPECT_THROW(tracker.Update(boxes, std::vector{0.9F}, std::vector{0, 1}), Error);
  EXPECT_THAT(tracker.Update(boxes, std::vector{0.9F}), ElementsAre(1));
}

}  // namespace
}  // namespace assay
