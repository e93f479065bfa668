#include "datasets/action_table.h"

#include "support/testing.h"

namespace assay {
namespace {

TEST(ActionTableTest, TakesAnyHeaderInOrderWhereTheRecipeNamesNoJoint) {
  const Tensor actions = ParseActions("joint1.pos,joint2.pos\n3,4\n", JointNames({}, 2));
  EXPECT_THAT(actions.values<float>(), testing::ElementsAre(3, 4));
}

TEST(ActionTableTest, ACommaAmongDecimalPointsGroupsThousands) {
  const Tensor actions = ParseActions("0.5,\"2,048\"\n\"-1,048,576.5\",3\n", JointNames({}, 2));
  EXPECT_THAT(actions.values<float>(), testing::ElementsAre(0.5, 2048, -1048576.5, 3));
}

TEST(ActionTableTest, ALoneZeroIsAnAction) {
  const Tensor actions = ParseActions("0\n0.5\n", JointNames({}, 1));
  EXPECT_THAT(actions.values<float>(), testing::ElementsAre(0, 0.5));
}

}  // namespace
}  // namespace assay
