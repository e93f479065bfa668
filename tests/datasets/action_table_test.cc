#include "datasets/action_table.h"

#include "support/testing.h"

namespace assay {
namespace {

TEST(ActionTableTest, TakesAnyHeaderInOrderWhereTheRecipeNamesNoJoint) {
  const Tensor actions = ParseActions("joint1.pos,joint2.pos\n3,4\n", JointNames({}, 2));
  EXPECT_THAT(actions.values<float>(), testing::ElementsAre(3, 4));
}

}  // namespace
}  // namespace assay
