// This program links no code of the gate, the lowerings, the builder or the server. That it links is half the
// test.
#include "assay/engine.h"
#include "assay/policy.h"
#include "support/testing.h"

namespace assay {
namespace {

Picture Red() {
  Picture picture = {64, 64};
  for (int pixel = 0; pixel < 64 * 64; ++pixel) picture.pixels.insert(picture.pixels.end(), {255, 0, 0});
  return picture;
}

TEST(RunOnlyTest, ADetectorRuns) {
  const Result result = Engine("tests/cli/released/format1_detector.assay").Run(Red());
  ASSERT_EQ(result.boxes.size(), 1);
  EXPECT_EQ(result.boxes[0].label, "red");
}

TEST(RunOnlyTest, APolicyStepsAndRemembers) {
  Policy policy("tests/cli/released/format1_policy.assay");
  std::vector<float> first(policy.action_size());
  std::vector<float> second(policy.action_size());
  policy.Step(Red(), first);
  policy.Step(Red(), second);
  EXPECT_NE(first, second);
}

}  // namespace
}  // namespace assay
