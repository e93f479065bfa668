#include "tasks/scoring.h"

#include "recipe/recipe.h"
#include "support/testing.h"

namespace assay {
namespace {

NamedTensors Output(const Shape& shape, const std::vector<float>& values) {
  return {{"out", Tensor::From(shape, values)}};
}

Recipe BoundTo(const std::string& toml, const Shape& output) {
  return BindRecipe(ParseRecipe(toml, "r.toml"),
                    std::vector<TensorInfo>{{"in", DataType::kFloat32, {1, 3, 2, 2}}},
                    std::vector<TensorInfo>{{"out", DataType::kFloat32, output}});
}

TEST(TaskListTest, IsInTheOrderOfThePublicEnum) {
  EXPECT_EQ(NameOf(Task::kTensor), "tensor");
  EXPECT_EQ(NameOf(Task::kClassify), "classify");
  EXPECT_EQ(NameOf(Task::kDetect), "detect");
  EXPECT_EQ(NameOf(Task::kSegment), "segment");
  EXPECT_EQ(NameOf(Task::kPolicy), "policy");
}

TEST(ScoringTest, ClassesAreAsFarApartAsTheirProbabilitiesInTheWorstRow) {
  const Recipe recipe =
      BoundTo("task = 'classify'\nlabels = ['a', 'b']\noutput.values = 'probabilities'", {kOpen, 2});
  const Distance distance =
      ResultDistance(recipe, Output({2, 2}, {1, 0, 0.5F, 0.5F}), Output({2, 2}, {1, 0, 0.5F, 0.25F}));
  EXPECT_EQ(distance.value, 0.25);
  EXPECT_EQ(distance.what, "the score of 'b' is 0.25, not 0.5");
}

TEST(ScoringTest, MasksAreAsFarApartAsTheShareOfPixelsThatDiffer) {
  const Recipe recipe = BoundTo("task = 'segment'", {1, 2, 2});
  const NamedTensors right = Output({1, 2, 2}, {5, 5, -5, -5});
  const NamedTensors found = Output({1, 2, 2}, {1, -5, -5, -1});
  EXPECT_EQ(ResultDistance(recipe, right, found).value, 0.25);
  Mean drop;
  ScorerOf(&recipe)->AddDrop(recipe, right, found, drop);
  EXPECT_NEAR(drop.value(), 1.0 / 3, 1e-9);  // Dice is 2 * 1 / (2 + 1).
}

TEST(ScoringTest, SortedBoxesMayComeInAnotherOrderButNotMove) {
  const Recipe recipe = BoundTo("task = 'detect'\nhead = 'end_to_end'", {1, 2, 6});
  const NamedTensors right = Output({1, 2, 6}, {0, 0, 1, 1, 0.5F, 0, 1, 1, 2, 2, 0.5F, 1});
  EXPECT_EQ(
      ResultDistance(recipe, right, Output({1, 2, 6}, {1, 1, 2, 2, 0.5F, 1, 0, 0, 1, 1, 0.5F, 0})).value, 0);
  EXPECT_EQ(
      ResultDistance(recipe, right, Output({1, 2, 6}, {0, 0, 1, 1.5F, 0.5F, 0, 1, 1, 2, 2, 0.5F, 1})).value,
      0.25);
}

}  // namespace
}  // namespace assay
