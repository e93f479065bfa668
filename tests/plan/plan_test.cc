#include "plan/plan.h"

#include <algorithm>

#include "plan/memory.h"
#include "support/graph_builder.h"
#include "support/testing.h"

namespace assay {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Planning : public testing::Test, public GraphBuilder {
 protected:
  // Besides the two that turn the input into NHWC and the output back.
  int64_t CopiesBefore(ValueId last) {
    const Plan plan = MakePlan(Finish({Conv(last, 2)}));
    const auto copies = [](const Step& step) { return std::holds_alternative<CopyOp>(step.operation); };
    return std::ranges::count_if(plan.steps, copies) - 2;
  }

  ValueId Concat(const std::vector<ValueId>& parts) { return Add("Concat", parts, {{"axis", int64_t{1}}}); }

  ValueId x_ = Input({2, 4, 6, 6});
};

TEST_F(Planning, NestedConcatenationsCostNoCopy) {
  EXPECT_EQ(CopiesBefore(Concat({Concat({Conv(x_, 3), Conv(x_, 1)}), Conv(x_, 5)})), 0);
}

TEST_F(Planning, ASplitThatIsJoinedAgainCostsNoCopy) {
  const auto halves = AddWithOutputs(2, "Split", {Conv(x_, 8), List({4, 4})}, {{"axis", int64_t{1}}});
  EXPECT_EQ(CopiesBefore(Concat({halves[0], halves[1], Conv(halves[1], 4)})), 0);
}

TEST_F(Planning, AValueListedTwiceIsCopiedOnce) {
  const ValueId part = Conv(x_, 3);
  EXPECT_EQ(CopiesBefore(Concat({part, part})), 1);
}

TEST_F(Planning, AChainOfLayersNeedsRoomForTwo) {
  ValueId last = x_;
  for (int i = 0; i < 6; ++i) last = Conv(last, 4);
  EXPECT_EQ(MakePlan(Finish({last})).arena_bytes, 2 * ElementCount(ShapeOf(x_)) * 4);
}

TEST_F(Planning, EveryNodeWithoutStepsIsListed) {
  const ValueId power = Add("Pow", {Conv(Add("Atan", {x_}), 4), Scalar(1.7F)});
  EXPECT_THAT(ListUnplannable(Finish({power})),
              ElementsAre(HasSubstr("Atan 'v1'"), HasSubstr("its exponent")));
}

TEST(Arena, BuffersThatAreAliveTogetherNeverOverlap) {
  ForEachSeed(100, [](Random& random) {
    constexpr int kSteps = 20;
    Plan plan;
    std::vector<int> last_read(kSteps);
    for (int step = 0; step < kSteps; ++step) {
      const int read = random.Between(std::max(0, step - 6), step);
      plan.buffers.push_back({.size = random.Between(1, 200)});
      plan.steps.push_back({.operation = CopyOp{}, .inputs = {View{read}}, .output = {step}});
      last_read[step] = last_read[read] = step;
    }
    LayOutArena(plan);
    for (int a = 0; a < kSteps; ++a) {
      const Buffer& one = plan.buffers[a];
      EXPECT_EQ(one.position % 64, 0);
      EXPECT_LE(one.position + one.bytes(), plan.arena_bytes);
      for (int b = a + 1; b <= last_read[a]; ++b) {
        const Buffer& other = plan.buffers[b];
        EXPECT_TRUE(one.position + one.bytes() <= other.position ||
                    other.position + other.bytes() <= one.position);
      }
    }
  });
}

}  // namespace
}  // namespace assay
